package rules

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// schedulerStream is a scheduler whose config is in a Secret, with a role of its own.
func schedulerStream(tag, config, rules string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Secret
metadata: {name: config}
data: {config.yaml: %s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sched}
spec:
  template:
    spec:
      containers:
        - name: main
          image: registry.k8s.io/kube-scheduler:%s
          command: [kube-scheduler, --config=/etc/config.yaml]
          volumeMounts: [{name: config, mountPath: /etc}]
      volumes: [{name: config, secret: {secretName: config}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sched}
rules: [%s]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sched}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sched}
subjects: [{kind: ServiceAccount, name: default, namespace: hub}]
`, base64.StdEncoding.EncodeToString([]byte(config)), tag, rules)
}

func schedulerConfigOf(version, body string) string {
	return "apiVersion: kubescheduler.config.k8s.io/" + version + "\nkind: KubeSchedulerConfiguration\n" + body
}

const everyRight = `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`

func TestSoundSchedulerIsKeptWhateverTheTarget(t *testing.T) {
	for tag, config := range map[string]string{
		"v1.17.5":  schedulerConfigOf("v1alpha1", "schedulerName: a\nleaderElection: {resourceLock: configmaps, lockObjectName: a}\n"),
		"v1.22.4":  schedulerConfigOf("v1beta1", "profiles: [{plugins: {score: {enabled: [{name: NodeResourcesMostAllocated}]}}}]\n"),
		"v1.23.10": schedulerConfigOf("v1beta2", "leaderElection: {resourceLock: endpoints}\n"),
		"v1.26.7":  schedulerConfigOf("v1", "leaderElection: {resourceLock: endpointsleases}\n"),
		"v1.30.3":  schedulerConfigOf("v1", "profiles: [{plugins: {filter: {enabled: [{name: EBSLimits}]}}}]\n"),
	} {
		stream := schedulerStream(tag, config, everyRight)
		for minor := lifecycle.Oldest; minor <= lifecycle.Newest; minor++ {
			if result := mustApply(t, stream, targetFor(t, fmt.Sprint("1.", minor)), Options{}); !bytes.Equal(result.Stream, stream) {
				t.Errorf("%s on 1.%d was changed: %s", tag, minor, describe(result))
			}
		}
	}
}

// One pass must leave nothing to repair, for any binary, and tell nothing of the Secret.
func TestEveryReleaseSettlesAndKeepsSecrets(t *testing.T) {
	config := schedulerConfigOf("v1alpha1", `schedulerName: canary
healthzBindAddress: canary:80
leaderElection: {resourceLock: endpoints, lockObjectName: canary, lockObjectNamespace: canary}
plugins:
  filter: {enabled: [{name: NodeLabel}, {name: canary}, {name: EBSLimits}]}
  score: {enabled: [{name: NodeResourcesMostAllocated}, {name: DefaultPodTopologySpread}]}
pluginConfig: [{name: NodeLabel, args: {presentLabels: [canary]}}]
`)
	for minor := lifecycle.Oldest; minor <= lifecycle.Newest; minor++ {
		version := fmt.Sprint("1.", minor)
		for _, config := range []string{config, config + "algorithmSource: {provider: canary}\n", config + "a: [canary\n", schedulerConfigOf("canary", "")} {
			first := mustApply(t, schedulerStream(version, config, ""), targetFor(t, version), Options{})
			if text := describe(first); len(text) == 0 || bytes.Contains(text, []byte("canary")) {
				t.Errorf("%s: findings should be there, and hold no value:\n%s", version, text)
			}
			if second := mustApply(t, first.Stream, targetFor(t, version), Options{}); !bytes.Equal(second.Stream, first.Stream) {
				t.Errorf("%s: a second run still repairs:\n%s", version, describe(second))
			}
		}
	}
}

func TestPodsRollOnlyWithTheConfig(t *testing.T) {
	checksum := func(version, body string) string {
		stream := schedulerStream("v1.34.3", schedulerConfigOf(version, body), "")
		result := mustApply(t, stream, targetFor(t, "1.34"), Options{})
		if !strings.Contains(string(describe(result)), "scheduler-rbac: fixed") {
			t.Fatalf("the role was not repaired:\n%s", describe(result))
		}
		return string(regexp.MustCompile("chartshim/config-checksum.*").Find(result.Stream))
	}
	converted := checksum("v1beta3", "leaderElection: {resourceLock: leases}\n")
	if relocked := checksum("v1", "leaderElection: {resourceLock: endpoints}\n"); converted == "" || relocked != converted {
		t.Errorf("the same repaired config has the checksums %q and %q", converted, relocked)
	}
	if checksum("v1beta3", "parallelism: 2\n") == converted {
		t.Error("another config has the same checksum")
	}
	if got := checksum("v1", ""); got != "" {
		t.Errorf("a config that did not change got %q", got)
	}
}
