package e2e

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// deploymentWith is a Deployment with further fields, in flow style, in its container and its pod spec.
func deploymentWith(container, pod string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: example.com/web, ` + container + `}], ` + pod + "}\n"
}

func twice(entry string) string { return "[" + entry + ", " + entry + "]" }

func TestDuplicatesAreMended(t *testing.T) {
	const (
		pod       = ".spec.template.spec"
		container = pod + ".containers[0]"
		admission = "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: twice}\n"
		claim     = "resourceClaims: [{name: gpu, resourceClaimName: gpu}]"
	)
	cluster := harness.Shared(t, "1.34")
	namespace := cluster.Namespace(t)
	for name, c := range map[string]struct {
		manifest string
		// created says that a plain create takes the duplicate.
		created    bool
		path, want string
	}{
		"env": {
			deploymentWith(`env: [{name: A, value: old}, {name: B, value: $(A)}, {name: A, value: new}]`, ""),
			true, container + ".env[*].value", "old new",
		},
		"container port": {
			deploymentWith(`ports: [{containerPort: 80, hostPort: 8080}, {name: http, containerPort: 80, protocol: TCP}]`, ""),
			true, container + ".ports[*]['name','hostPort']", "http 8080",
		},
		"port name": {deploymentWith("ports: "+twice("{name: http, containerPort: 80}"), ""), false, container + ".ports[*].name", "http"},
		"volume":    {deploymentWith("", "volumes: "+twice("{name: tmp, emptyDir: {}}")), false, pod + ".volumes[*].name", "tmp"},
		"mount": {
			deploymentWith("volumeMounts: "+twice("{name: tmp, mountPath: /tmp}"), "volumes: [{name: tmp, emptyDir: {}}]"),
			false, container + ".volumeMounts[*].name", "tmp",
		},
		"device": {
			deploymentWith("volumeDevices: "+twice("{name: disk, devicePath: /dev/a}"), "volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}]"),
			false, container + ".volumeDevices[*].name", "disk",
		},
		"container":   {deploymentWith("}, {name: web, image: example.com/web", ""), false, pod + ".containers[*].name", "web"},
		"init":        {deploymentWith("", "initContainers: "+twice("{name: wait, image: wait}")), false, pod + ".initContainers[*].name", "wait"},
		"pull secret": {deploymentWith("", "imagePullSecrets: "+twice("{name: registry}")), true, pod + ".imagePullSecrets[*].name", "registry"},
		"host alias": {
			deploymentWith("", "hostAliases: [{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]"),
			true, pod + ".hostAliases[*].hostnames", `["a","b"]`,
		},
		"topology": {
			deploymentWith("", "topologySpreadConstraints: "+twice("{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}")),
			false, pod + ".topologySpreadConstraints[*].topologyKey", "zone",
		},
		"gate":            {deploymentWith("", "schedulingGates: "+twice("{name: wait}")), false, pod + ".schedulingGates[*].name", "wait"},
		"pod claim":       {deploymentWith("", "resourceClaims: "+twice("{name: gpu, resourceClaimName: gpu}")), false, pod + ".resourceClaims[*].name", "gpu"},
		"container claim": {deploymentWith("resources: {claims: "+twice("{name: gpu}")+"}", claim), false, container + ".resources.claims[*].name", "gpu"},
		"service port": {
			"apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{name: http, port: 80}, {name: http, port: 80, targetPort: 80}]}",
			false, ".spec.ports[*].port", "80",
		},
		"account secret": {"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\nsecrets: " + twice("{name: token}"), true, ".secrets[*].name", "token"},
		"finalizer":      {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, finalizers: " + twice("a.io/b") + "}", true, ".metadata.finalizers[*]", "a.io/b"},
		"owner": {
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, ownerReferences: " + twice("{apiVersion: v1, kind: Pod, name: web, uid: u}") + "}",
			true, ".metadata.ownerReferences[*].uid", "u",
		},
		"webhook": {
			admission + "kind: ValidatingWebhookConfiguration\nwebhooks: " +
				twice(`{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1/"}, matchConditions: `+twice(`{name: all, expression: "true"}`)+"}"),
			false, ".webhooks[*].matchConditions[*].name", "all",
		},
		"policy condition": {
			admission + `kind: ValidatingAdmissionPolicy
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
  validations: [{expression: "true"}]
  matchConditions: ` + twice(`{name: all, expression: "true"}`),
			false, ".spec.matchConditions[*].name", "all",
		},
		"validation action": {
			admission + "kind: ValidatingAdmissionPolicyBinding\nspec: {policyName: none, validationActions: [Warn, Warn]}",
			false, ".spec.validationActions[*]", "Warn",
		},
		"lifecycle mode": {
			"apiVersion: storage.k8s.io/v1\nkind: CSIDriver\nmetadata: {name: twice}\nspec: {volumeLifecycleModes: [Ephemeral, Ephemeral]}",
			true, ".spec.volumeLifecycleModes[*]", "Ephemeral",
		},
		"endpoint address": {
			"apiVersion: discovery.k8s.io/v1\nkind: EndpointSlice\nmetadata: {name: web}\naddressType: IPv4\nendpoints: [{addresses: [192.0.2.1, 192.0.2.1]}]",
			true, ".endpoints[*].addresses[*]", "192.0.2.1",
		},
		"flow schema": {
			`apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: twice}
spec:
  priorityLevelConfiguration: {name: catch-all}
  rules: [{subjects: [{kind: Group, group: {name: web}}], nonResourceRules: [{verbs: [get, get], nonResourceURLs: [/healthz]}]}]`,
			true, ".spec.rules[*].nonResourceRules[*].verbs[*]", "get",
		},
	} {
		t.Run(name, func(t *testing.T) {
			send := func(manifest string, verb ...string) *harness.Cmd {
				return cluster.Kubectl(t, verb...).With("-n", namespace, "--dry-run=server", "-f-", "-o=jsonpath={"+c.path+"}").Stdin(manifest)
			}
			send(c.manifest, "apply", "--server-side").Fails("duplicate entries for key")
			if result := send(c.manifest, "create").Run(); (result.Code == 0) != c.created {
				t.Errorf("a plain create of the duplicate exited %d: %s", result.Code, result.Stderr)
			}
			mended := harness.Command(t, harness.Chartshim(t), "--kube-version=1.34", "--fail-on=lossy").Stdin(c.manifest).OK()
			for _, verb := range [][]string{{"create"}, {"apply", "--server-side"}} {
				if got := strings.TrimSpace(send(mended, verb...).OK()); got != c.want {
					t.Errorf("%s stored %q, want %q", verb, got, c.want)
				}
			}
		})
	}
}

func TestWhatIsNoDuplicateStays(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	manifest := deploymentWith(
		"envFrom: "+twice("{secretRef: {name: a}}")+", ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}], "+
			"volumeMounts: [{name: tmp, mountPath: /a}, {name: tmp, mountPath: /b}]",
		"volumes: [{name: tmp, emptyDir: {}}], tolerations: "+twice("{key: a, operator: Exists}"),
	) + "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\nimagePullSecrets: " + twice("{name: registry}") + "\n"
	cluster.Kubectl(t, "apply", "--server-side", "--dry-run=server", "-n", cluster.Namespace(t), "-f-").Stdin(manifest).OK()
	if got := harness.Command(t, harness.Chartshim(t), "--kube-version=1.34", "--fail-on=fixed").Stdin(manifest).OK(); got != manifest {
		t.Errorf("the stream changed:\n%s", got)
	}
}
