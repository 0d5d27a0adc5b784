package e2e

import (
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

func TestAFirstSyncLosesNoVariable(t *testing.T) {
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

			generated := generate(t, repository, "app", version).Succeeds()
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
