package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func deployed(t *testing.T, file, expression string) string {
	t.Helper()
	yq := harness.Command(t, harness.Tool(t, "yq", "yq"), "--indent=0", expression, harness.Path("deploy/argocd/"+file))
	return strings.TrimSpace(yq.OK())
}

// generate prepares plugin.yaml's command as Argo CD's plugin server runs it.
func generate(t *testing.T, repository, source, kubeVersion string) *harness.Cmd {
	t.Helper()
	return harness.Command(t, "env", strings.Fields(deployed(t, "plugin.yaml", `.spec.generate.command[]`))...).
		Dir(filepath.Join(repository, source)).
		Env(pathWithChartshim(t), "HOME=", "KUBE_VERSION="+kubeVersion, "KUBE_API_VERSIONS=v1,v1/Pod,apps/v1,apps/v1/Deployment",
			"ARGOCD_APP_NAME=team_web", "ARGOCD_APP_NAMESPACE=shop", "ARGOCD_APP_SOURCE_PATH="+source, "ARGOCD_APP_PARAMETERS=null")
}

func TestTheExampleApplicationIsAccepted(t *testing.T) {
	repository := harness.Files(t, map[string]string{
		"charts/web/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"charts/web/templates/cron.yaml": outdatedCronJob + "  successfulJobsHistoryLimit: {{ .Values.replicas }}\n  timeZone: {{ .Values.zone }}\n",
		"values/prod.yaml":               "{zone: Etc/UTC, replicas: 1, image: {tag: old}}",
	})
	output := generate(t, repository, deployed(t, "application.yaml", ".spec.source.path"), "1.34.3").
		Env("ARGOCD_APP_PARAMETERS=" + deployed(t, "application.yaml", ".spec.source.plugin.parameters | to_json(0)")).OK()

	cluster := harness.Shared(t, "1.34")
	got := cluster.Kubectl(t, "apply", "-f-", "-n", cluster.Namespace(t), "-o=jsonpath={.metadata.name} {.spec.timeZone} {.spec.successfulJobsHistoryLimit} {..image}").Stdin(output).OK()
	if want := "web Etc/UTC 3 example.com/job:1.4.2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheSidecarIsTheSameInBothForms(t *testing.T) {
	patch := deployed(t, "repo-server-patch.yaml", ".spec.template.spec | [.containers, .volumes] | to_json(0)")
	values := deployed(t, "argo-cd-values.yaml", ".repoServer | [.extraContainers, .volumes] | to_json(0)")
	if patch != values || !strings.Contains(patch, "argocd-cmp-server") {
		t.Errorf("the patch has\n%s\nand the values\n%s", patch, values)
	}
}

func TestAFirstServerSideSyncLosesNoVariable(t *testing.T) {
	t.Parallel()
	const option = "ServerSideApply=true"
	original := deploymentWith("env: [{name: MODE, value: shadowed}, {name: MODE, value: live}]", "")
	repository := harness.Files(t, map[string]string{"app/web.yaml": original})

	for version, appliesOverDuplicates := range map[string]bool{"1.24": false, "1.29": true} {
		t.Run(version, func(t *testing.T) {
			cluster := harness.Start(t, version)
			// sync applies a stream over what Argo CD synced before it had the plugin.
			sync := func(stream string, serverSide bool) *harness.Cmd {
				namespace := cluster.Namespace(t)
				apply := func() *harness.Cmd {
					return cluster.Kubectl(t, "apply", "-f-", "-n", namespace, "--field-manager=argocd-controller",
						"-o=jsonpath={.spec.template.spec.containers[0].env[*].value}")
				}
				apply().Stdin(original).OK()
				if serverSide {
					return apply().With("--server-side", "--force-conflicts").Stdin(stream)
				}
				return apply().Stdin(stream)
			}

			deduped := harness.Command(t, harness.Chartshim(t), "--kube-version", version).Stdin(original).OK()
			if left := sync(deduped, false).OK(); left != "" {
				t.Errorf("a client-side apply kept %q, so the sync option is needless", left)
			}

			generated := generate(t, repository, "app", version).Env(`ARGOCD_APP_PARAMETERS=[{"name":"dedupe-sync","string":"server-side"}]`).Succeeds()
			want := "live"
			if !appliesOverDuplicates {
				sync(deduped, true).Fails("duplicate entries for key")
				want = "shadowed live"
			}
			if strings.Contains(generated.Stdout, option) != appliesOverDuplicates || strings.Contains(generated.Stderr, "unfixed") == appliesOverDuplicates {
				t.Fatalf("generated:\n%s%s", generated.Stdout, generated.Stderr)
			}
			if got := sync(generated.Stdout, appliesOverDuplicates).OK(); got != want {
				t.Errorf("the container has %q, want %q", got, want)
			}
		})
	}
}

// The plugin has an object replaced exactly where the server takes that, and keeps its size.
func TestAReplaceIsChosenWhereItHarmsNothing(t *testing.T) {
	const (
		pod      = "{restartPolicy: %s, containers: [{name: c, image: a, env: [{name: MODE, value: shadowed}, {name: MODE, value: live}]}]}"
		selected = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: " + pod + "}"
		claims   = "volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	)
	cluster := harness.Shared(t, "1.34")
	for name, c := range map[string]struct {
		apiVersion, kind, spec, restart string
		replaced, refused               bool
	}{
		"deployment":  {"apps/v1", "Deployment", "{replicas: 3, " + selected + "}", "Always", true, false},
		"statefulset": {"apps/v1", "StatefulSet", "{replicas: 3, " + selected + ", " + claims + "}", "Always", true, false},
		"daemonset":   {"apps/v1", "DaemonSet", "{" + selected + "}", "Always", true, false},
		"cronjob":     {"batch/v1", "CronJob", "{schedule: '@daily', suspend: false, jobTemplate: {spec: {template: {spec: " + pod + "}}}}", "Never", true, false},
		"scaled":      {"apps/v1", "Deployment", "{" + selected + "}", "Always", false, false},
		"job":         {"batch/v1", "Job", "{template: {spec: " + pod + "}}", "Never", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			original := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: web}\nspec: "+c.spec+"\n", c.apiVersion, c.kind, c.restart)
			namespace := cluster.Namespace(t)
			kubectl := func(args ...string) *harness.Cmd { return cluster.Kubectl(t, args...).With("-n", namespace) }
			kubectl("apply", "-f-").Stdin(original).OK()

			generated := generate(t, harness.Files(t, map[string]string{"app/web.yaml": original}), "app", "1.34").OK()
			if strings.Contains(generated, "Replace=true") != c.replaced || strings.Contains(generated, "shadowed") == c.replaced {
				t.Fatalf("generated:\n%s", generated)
			}
			switch {
			case c.replaced:
				if got := kubectl("replace", "-f-", "-o=jsonpath={..env[*].value}").Stdin(generated).OK(); got != "live" {
					t.Errorf("the container has %q", got)
				}
			case c.refused:
				kubectl("replace", "-f-").Stdin(original).Fails("field is immutable")
			default:
				kubectl("scale", "deployment/web", "--replicas=5").OK()
				for _, sync := range [][2]string{{"apply", "5"}, {"replace", "1"}} {
					if got := kubectl(sync[0], "-f-", "-o=jsonpath={.spec.replicas}").Stdin(generated).OK(); got != sync[1] {
						t.Errorf("%s leaves %s replicas, want %s", sync[0], got, sync[1])
					}
				}
			}
		})
	}
}
