package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestTheAdvisedLevelIsTheStrictestThatAdmitsThePod(t *testing.T) {
	t.Parallel()
	const (
		policy = "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: strict}\n" +
			"spec: {allowPrivilegeEscalation: false, requiredDropCapabilities: [ALL], runAsUser: {rule: MustRunAsNonRoot}}\n---\n"
		hardened = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, " +
			"containers: [{name: c, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}\n"
		metadata, spec, ofPod, container, ofContainer = "metadata: {", "spec: {", "spec: {securityContext: {", "containers: [{", "a, securityContext: {"
	)
	with := func(place, field string) string { return strings.Replace(hardened, place, place+field+", ", 1) }
	swap := func(old, by string) string { return strings.Replace(hardened, old, by, 1) }

	cluster := harness.Shared(t, "1.34")
	levels, namespaces := []string{"restricted", "baseline", "privileged"}, map[string]string{}
	for _, level := range levels {
		namespaces[level] = cluster.Namespace(t)
		cluster.Kubectl(t, "label", "namespace", namespaces[level], "pod-security.kubernetes.io/enforce="+level).OK()
	}
	for _, pod := range []string{
		hardened,
		swap("runAsNonRoot: true", "runAsUser: 1"),
		swap("seccompProfile: {type: RuntimeDefault}", "fsGroup: 1"),
		swap("RuntimeDefault", "Unconfined"),
		swap("allowPrivilegeEscalation: false", "runAsGroup: 1"),
		swap("allowPrivilegeEscalation: false", "privileged: true"),
		swap("[ALL]", "[all]"),
		with("capabilities: {", "add: [NET_BIND_SERVICE]"),
		with("capabilities: {", "add: [CHOWN]"),
		with("capabilities: {", "add: [NET_RAW]"),
		with(metadata, "annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}"),
		with(spec, "hostNetwork: true"),
		with(spec, "hostIPC: true"),
		with(spec, "initContainers: [{name: i, image: a}]"),
		with(spec, "volumes: [{name: a}, {name: b, secret: {secretName: b}}]"),
		with(spec, "volumes: [{name: a, nfs: {server: a, path: /}}]"),
		with(spec, "volumes: [{name: a, hostPath: {path: /}}]"),
		with(ofPod, "runAsUser: 0"),
		with(ofPod, "sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]"),
		with(ofPod, "sysctls: [{name: net.core.somaxconn, value: '1'}]"),
		with(ofPod, "seLinuxOptions: {type: container_t, level: s0}"),
		with(ofPod, "seLinuxOptions: {user: root}"),
		with(container, "ports: [{containerPort: 80, hostPort: 0}]"),
		with(container, "ports: [{containerPort: 80, hostPort: 80}]"),
		with(container, "livenessProbe: {httpGet: {host: localhost, port: 80}}"),
		with(container, "lifecycle: {preStop: {httpGet: {host: localhost, port: 80}}}"),
		with(ofContainer, "runAsNonRoot: false"),
		with(ofContainer, "appArmorProfile: {type: Unconfined}"),
		with(ofContainer, "seLinuxOptions: {type: spc_t}"),
	} {
		findings := harness.Command(t, harness.Chartshim(t), "--kube-version", "1.34").Stdin(policy + pod).Succeeds().Stderr
		advised := regexp.MustCompile(`enforce=\w+`).FindString(findings)
		for _, level := range levels {
			create := cluster.Kubectl(t, "create", "--dry-run=server", "-f-", "-n", namespaces[level]).Stdin(pod)
			if advised == "enforce="+level {
				create.OK()
				break
			}
			create.Fails("violates PodSecurity")
		}
	}
}
