package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// watchLevels returns a function that lists web's LEVEL entries in every state that it has been in since.
func watchLevels(t *testing.T, cluster *harness.Cluster, helm *harness.Helm) func() string {
	t.Helper()
	version := func() string {
		return helm.Kubectl("get", "deployment/web", "-o=jsonpath={.metadata.resourceVersion}").OK()
	}
	request, err := http.NewRequest(http.MethodGet,
		fmt.Sprintf("%s/apis/apps/v1/namespaces/%s/deployments?watch=true&timeoutSeconds=600&resourceVersion=%s", cluster.URL, helm.Namespace, version()), nil)
	harness.Check(t, err)
	response, err := cluster.Do(request)
	harness.Check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return func() string {
		var states []string
		for events, last, seen := json.NewDecoder(response.Body), version(), ""; seen != last; {
			var event struct {
				Object struct {
					Metadata struct{ ResourceVersion string }
					Spec     struct {
						Template struct {
							Spec struct {
								Containers []struct {
									Env []struct{ Name, Value string }
								}
							}
						}
					}
				}
			}
			harness.Check(t, events.Decode(&event))
			var levels []string
			for _, entry := range event.Object.Spec.Template.Spec.Containers[0].Env {
				if entry.Name == "LEVEL" {
					levels = append(levels, entry.Value)
				}
			}
			states, seen = append(states, strings.Join(levels, "+")), event.Object.Metadata.ResourceVersion
		}
		return strings.Join(slices.Compact(states), " ")
	}
}

func TestWrapperUpgradeNeverLosesTheVariable(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	for _, c := range []struct{ name, driver, env, level, want string }{
		{"same value", "secret", levelTwice, "debug", "debug"},
		{"new value", "configmap", levelTwice, "warn", "debug warn debug"},
		{"chart that was fixed", "secret", levelOnce, "warn", "debug warn debug"},
	} {
		t.Run(c.name, func(t *testing.T) {
			harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
				driver := "HELM_DRIVER=" + c.driver
				helm.Major3().Command("install", "app", envChart(t, levelTwice), "--labels=team=a").Env(driver).OK()
				states := watchLevels(t, cluster, helm)

				result := helm.Wrapped("upgrade", "app", envChart(t, c.env), "--set", "level="+c.level).Env(driver).Succeeds()
				wantText(t, result.Stderr, "rolls its pods", "repaired revision 1")
				wantLevels(t, helm, c.level)
				wantField(t, helm, c.driver+"/sh.helm.release.v1.app.v1", "{.metadata.labels.team}", "a")
				if stored := helm.Command("get", "manifest", "app", "--revision=1").Env(driver).OK(); strings.Count(stored, "LEVEL") != 1 {
					t.Errorf("plain Helm reads revision 1 as:\n%s", stored)
				}
				helm.Wrapped("rollback", "app").Env(driver).OK()
				if got := states(); got != c.want {
					t.Errorf("LEVEL went through %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestWrapperKeepsOtherEntriesThatWereTwice(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := appChart(t, map[string]string{
			"templates/web.yaml": webDeployment("[]") + `          ports: [{containerPort: 80}, {containerPort: 80, name: http}]
      imagePullSecrets: [{name: pull}, {name: pull}]
      hostAliases: [{ip: 127.0.0.1, hostnames: [a]}, {ip: 127.0.0.1, hostnames: [b]}]
`,
			"templates/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, finalizers: [example.com/a, example.com/a]}, secrets: [{name: s}, {name: s}]}",
		})
		helm.Major3().Command("install", "app", chart).OK()
		upgrade := helm.Wrapped("upgrade", "app", chart)
		if helm.Major == 4 {
			upgrade.With("--server-side=true") // the live patch must not make us a rival field manager
		}
		upgrade.OK()
		wantField(t, helm, "deployment/web", "{..ports[*].name} {..imagePullSecrets[*].name} {..hostAliases[*].hostnames}", `http pull ["a","b"]`)
		wantField(t, helm, "serviceaccount/web", "{.secrets[*].name} {.metadata.finalizers[*]}", "s example.com/a")
	})
}

func TestWrapperRollbackRepairsBothRevisions(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		helm.Major3().Command("upgrade", "app", chart, "--set=level=warn", "--force").OK()
		helm.Wrapped("rollback", "app", "1").OK()
		wantLevels(t, helm, "debug")
	})
}

func TestWrapperAtomicUpgradeFallsBackWhole(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		// With no controllers, both the upgrade and its rollback time out once they are applied.
		helm.Wrapped("upgrade", "app", chart, "--set=level=warn", "--atomic", "--timeout", "1s").Fails("rolling back")
		wantLevels(t, helm, "debug")
	})
}

func TestWrapperWritesNothingUnlessItGoesAhead(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		before := objectVersions(helm)

		for _, dry := range []string{"--dry-run", "--dry-run=client", "--dry-run=server"} {
			said := helm.Wrapped("upgrade", dry, "app", chart).Succeeds().Stderr
			if wantText(t, said, "would dedupe", "would repair"); strings.Contains(said, "did not ask the server") == (dry == "--dry-run=server") {
				t.Errorf("%s says\n%s", dry, said)
			}
		}
		helm.Wrapped("rollback", "app", "1", "--dry-run").OK()
		helm.Wrapped("upgrade", "app", envChart(t, `{{ fail "bad values" }}`)).Fails("bad values")
		if result := helm.Wrapped("upgrade", "app", chart).Env("CHARTSHIM_FAIL_ON=fixed").Fails("duplicate-env", "--fail-on"); result.Code != 1 {
			t.Errorf("exit %d at --fail-on", result.Code)
		}
		if after := objectVersions(helm); after != before {
			t.Fatalf("from %s\nto   %s", before, after)
		}

		label := fmt.Sprintf("%s label -n %s secret/sh.helm.release.v1.app.v1 --overwrite", harness.Tool(t, "kubectl", "kubectl"), helm.Namespace)
		helm.Wrapped("upgrade", "app", chart).Env(helmDoing(t, helm, "*--dry-run*) "+label+" touched=yes >&2 ;;")).Fails("changed by someone else")
		stuck := helm.Command("upgrade", "app", chart, "--wait").Start()
		harness.Eventually(t, "a pending revision", func() bool { return helm.Command("status", "app", "--revision=2").Run().Code == 0 })
		stuck.Kill()
		helm.Wrapped("upgrade", "app", chart).Fails("pending-upgrade", "rollback app 1")
		wantLevels(t, helm, "info debug")

		// A rollback is how a stuck release is freed, under plain Helm too.
		helm.Wrapped("rollback", "app", "1").OK()
		wantLevels(t, helm, "debug")
	})
}

func TestKillAfterTheRepairLeavesAWorkingRelease(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	for _, c := range []struct{ name, killed, left, rerun string }{
		{"same chart", levelTwice, "info debug", levelTwice},
		{"chart that was fixed", levelOnce, "debug", levelOnce},
		{"rerun with another chart", levelTwice, "info debug", levelOnce},
	} {
		t.Run(c.name, func(t *testing.T) {
			harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
				helm.Major3().Command("install", "app", envChart(t, levelTwice)).OK()
				original := helm.Command("get", "manifest", "app").OK()

				chart, dies := envChart(t, c.killed), helmDoing(t, helm, "*--dry-run*) ;;\nupgrade*) kill -KILL $PPID; exit 1 ;;")
				helm.Wrapped("upgrade", "app", chart, "--set=level=warn").Env(dies, "TMPDIR="+t.TempDir()).Fails("repaired revision 1")
				wantText(t, helm.Command("status", "app").OK(), "STATUS: deployed", "REVISION: 1")
				wantLevels(t, helm, c.left)
				if c.rerun == c.killed {
					helm.Command("upgrade", "app", chart).OK()
					wantLevels(t, helm, c.left)
				}

				helm.Wrapped("upgrade", "app", envChart(t, c.rerun), "--set=level=warn").OK()
				wantLevels(t, helm, "warn")

				// The command in docs/formats.md.
				backup := helm.Kubectl("get", "secret", "chartshim.original.v1.app.v1", "-o", "jsonpath={.data.release}").OK()
				wantText(t, helm.Program("sh", "-c", "base64 -d | base64 -d | gunzip").Stdin(backup).OK(), "value: info")
				helm.Wrapped("restore-original", "app", "1").OK()
				if restored := helm.Command("get", "manifest", "app", "--revision=1").OK(); restored != original {
					t.Errorf("restored:\n%s\nwant:\n%s", restored, original)
				}
				wantText(t, helm.Command("status", "app", "--revision=1").OK(), "STATUS: superseded")
			})
		})
	}
}

func TestWrapperLeavesTheDuplicatesOfAnExistingJob(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := appChart(t, map[string]string{"values.yaml": "level: debug", "templates/web.yaml": webDeployment(levelTwice), "templates/job.yaml": `
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: seed, image: example.com/seed:1.0, env: [{name: LEVEL, value: a}, {name: LEVEL, value: b}]}]}}}
`})
		helm.Major3().Command("install", "app", chart).OK()
		wantText(t, helm.Wrapped("upgrade", "app", chart, "--set=level=warn").Succeeds().Stderr, "its duplicates are kept")
		wantField(t, helm, "job/seed", levelPath, "a b")
		wantLevels(t, helm, "warn")
	})
}

func TestWrapperRefusesToLoseWhatItCannotMerge(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		const kept = "{name: b, containerPort: 80, hostPort: 82}"
		withPorts := func(ports string) string { return envChart(t, "[]\n          ports: ["+ports+"]") }
		for _, way := range [][]string{{"--force"}, nil} {
			helm.Major3().Command("upgrade", "--install", "--force", "app", withPorts("{name: a, containerPort: 80, hostPort: 81}, "+kept)).OK()
			helm.Wrapped("upgrade", "app", withPorts(kept)).Fails("ports 80", "--force")
			upgrade, want := helm.Wrapped, "82"
			if way == nil { // what the refusal is for
				upgrade, want = helm.Command, ""
			}
			upgrade("upgrade", "app", withPorts(kept)).With(way...).OK()
			if got := helm.Kubectl("get", "deployment/web", "-ojsonpath={..hostPort}").OK(); got != want {
				t.Errorf("with %q the host ports are %q, want %q", way, got, want)
			}
		}
	})
}

func TestWrapperLetsThroughAPatchThatSendsTheSurvivorAgain(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		const fallback = `[{name: LEVEL, value: info}, {name: LEVEL, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]`
		helm.Major3().Command("install", "app", envChart(t, fallback)).OK()
		helm.Wrapped("upgrade", "app", envChart(t, levelOnce)).OK()
		wantLevels(t, helm, "debug")
		if left := helm.Kubectl("get", "deployment/web", "-ojsonpath={..valueFrom}").OK(); left != "" {
			t.Errorf("the dropped entry left %s", left)
		}
	})
}

// Only Helm knows that it will refuse the whole manifest over a kind that it cannot find.
func TestWrapperWritesNothingWhereOnlyHelmRefuses(t *testing.T) {
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		helm.Major3().Command("install", "app", envChart(t, levelTwice)).OK()
		chart := appChart(t, map[string]string{
			"values.yaml": "level: debug", "templates/web.yaml": webDeployment(levelOnce),
			"templates/unknown.yaml": "{apiVersion: absent.example.com/v1, kind: Widget, metadata: {name: web}}",
		})
		helm.Wrapped("upgrade", "app", chart).Fails("no matches for kind")
		wantLevels(t, helm, "info debug")
	})
}

func TestWrapperLeavesDuplicatesThatTheChartKeeps(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		helm.Major3().Command("install", "app", envChart(t, levelTwice)).OK()
		exempt := appChart(t, map[string]string{"values.yaml": "level: debug", "templates/web.yaml": strings.Replace(webDeployment(levelTwice),
			"{name: web}", "{name: web, annotations: {chartshim/skip: duplicate-env}}", 1)})
		helm.Wrapped("upgrade", "app", exempt).OK()
		wantLevels(t, helm, "info debug")
	})
}

func TestWrapperRollsNoPodsOfWhatTheChartDrops(t *testing.T) {
	t.Parallel()
	helm := harness.NewHelm(t, 3, harness.Shared(t, "1.34"))
	helm.Command("install", "app", envChart(t, levelTwice)).OK()
	helm.Kubectl("annotate", "deployment/web", "helm.sh/resource-policy=keep").OK()
	helm.Wrapped("upgrade", "app", appChart(t, nil)).OK()
	wantLevels(t, helm, "info debug")
}

func TestWrapperDedupesWhatHelmAdopts(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		deploy := func(command string) *harness.Cmd {
			wrapped := helm.Wrapped(command, "app", chart, "--set=level=warn")
			if helm.Major == 4 {
				wrapped.With("--server-side=false")
			}
			return wrapped
		}
		stream := helm.Command("template", chart).OK()
		helm.Kubectl("create", "-f", "-").Stdin(stream).OK()
		deploy("install").Fails("invalid ownership metadata")
		wantLevels(t, helm, "info debug")
		deploy("install").With("--take-ownership").OK()
		wantLevels(t, helm, "warn")

		// Helm takes back by itself what has its marks.
		helm.Command("upgrade", "app", appChart(t, nil)).OK()
		helm.Kubectl("create", "-f", "-").Stdin(stream).OK()
		helm.Kubectl("annotate", "deployment/web", "meta.helm.sh/release-name=app", "meta.helm.sh/release-namespace="+helm.Namespace).OK()
		helm.Kubectl("label", "deployment/web", "app.kubernetes.io/managed-by=Helm").OK()
		deploy("upgrade").OK()
		wantLevels(t, helm, "warn")
	})
}

// A live patch would make Helm 4's server-side apply conflict with it.
func TestWrapperDedupesACustomResourceThroughHelm(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	cluster.Kubectl(t, "apply", "-f", "-").Stdin(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: runners.helm.example.com}
spec:
  group: helm.example.com
  scope: Namespaced
  names: {kind: Runner, plural: runners}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`).OK()
	cluster.Kubectl(t, "wait", "--for=condition=Established", "crd/runners.helm.example.com").OK()
	chart := appChart(t, map[string]string{
		"values.yaml":           "level: debug",
		"templates/runner.yaml": "apiVersion: helm.example.com/v1\nkind: Runner\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: web, env: " + levelTwice + "}]}}}",
		".chartshim.yaml":       "{apiVersion: chartshim/v1, kind: Config, podSpecs: [{group: helm.example.com, kind: Runner, path: spec.template.spec}]}",
	})
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		helm.Command("install", "app", chart).OK()
		for _, level := range []string{"debug", "warn"} {
			helm.Wrapped("upgrade", "app", chart, "--set=level="+level).Dir(chart).OK()
			wantField(t, helm, "runner/web", levelPath, level)
		}
		helm.Wrapped("rollback", "app", "1").Dir(chart).OK()
		wantField(t, helm, "runner/web", levelPath, "debug")
	})
}

const ingressByCapability = `{{- $new := .Values.newIngress }}
apiVersion: {{ if $new }}networking.k8s.io/v1{{ else }}extensions/v1beta1{{ end }}
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: {{ .Values.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {{ if $new }}{service: {name: web, port: {number: 80}}}{{ else }}{serviceName: web, servicePort: 80}{{ end }}
`

const podSecurityPolicy = `apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: {{ .Release.Namespace }}-main
spec: {runAsUser: {rule: RunAsAny}, seLinux: {rule: RunAsAny}, fsGroup: {rule: RunAsAny}, supplementalGroups: {rule: RunAsAny}}
`

func TestReleasesSurviveAClusterUpgrade(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, "1.21")
	chart := appChart(t, map[string]string{
		"values.yaml":            "host: one.example.com\n",
		"templates/ingress.yaml": ingressByCapability,
		"templates/tidy.yaml":    oldCronJob,
		"templates/psp.yaml":     podSecurityPolicy,
		"templates/hooks.yaml": oldRoleHook("on-rollback", "pre-rollback") + "---\n" + oldRoleHook("on-delete", "post-delete") + "---\n" +
			oldRoleHook("on-test", "test") + "---\n" + strings.Replace(podSecurityPolicy, "main", "hook\n  annotations: {helm.sh/hook: 'pre-delete,pre-upgrade'}", 1),
	})
	uidOf := func(helm *harness.Helm) string {
		return helm.Kubectl("get", "ingress/web", "-o=jsonpath={.metadata.uid}").OK()
	}
	wantIngress := func(t *testing.T, helm *harness.Helm, host, uid string) {
		t.Helper()
		wantField(t, helm, "ingress/web", "{.spec.rules[0].host} {.metadata.uid}", host+" "+uid)
	}

	t.Run("an Ingress moves while both groups are served", func(t *testing.T) {
		harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
			helm.Major3().Command("install", "app", chart).OK()
			uid := uidOf(helm)
			helm.Wrapped("upgrade", "app", chart, "--set=newIngress=true,host=two.example.com").OK()
			wantIngress(t, helm, "two.example.com", uid)
			helm.Wrapped("upgrade", "app", chart, "--set=newIngress=false,host=three.example.com").OK()
			wantIngress(t, helm, "three.example.com", uid)
			helm.Wrapped("rollback", "app", "1").OK()
			wantIngress(t, helm, "one.example.com", uid)
		})
	})

	type release struct {
		upgraded, abandoned *harness.Helm
		uid                 string
	}
	var releases []release
	for _, major := range []int{3, 4} {
		r := release{upgraded: harness.NewHelm(t, major, cluster), abandoned: harness.NewHelm(t, major, cluster)}
		r.upgraded.Command("install", "app", chart).OK()
		r.upgraded.Command("upgrade", "app", chart, "--set=host=two.example.com").OK()
		r.abandoned.Command("install", "app", chart).OK()
		r.uid = uidOf(r.upgraded)
		releases = append(releases, r)
	}
	cluster.Upgrade(t, "1.34")

	for _, r := range releases {
		helm := r.upgraded
		helm.Command("upgrade", "app", chart).With(helm.PostRenderer("--kube-version=1.34")...).Fails("chartshim helm upgrade")
		before := objectVersions(helm)
		wantText(t, helm.Wrapped("upgrade", "app", chart, "--dry-run=server").OK(), "apiVersion: batch/v1\n")
		if after := objectVersions(helm); after != before {
			t.Fatalf("a dry run went from %s\nto %s", before, after)
		}

		helm.Wrapped("upgrade", "app", chart, "--set=host=three.example.com").OK()
		wantIngress(t, helm, "three.example.com", r.uid)
		helm.Wrapped("rollback", "app", "1").OK()
		wantIngress(t, helm, "one.example.com", r.uid)
		helm.Kubectl("get", "role/on-rollback").OK()
		for revision := range 4 {
			wantText(t, helm.Command("get", "all", "app", fmt.Sprint("--revision=", revision+1)).OK(), "apiVersion: batch/v1\n")
		}

		r.abandoned.Wrapped("test", "app").OK()
		r.abandoned.Kubectl("get", "role/on-test").OK()
		for _, helm := range []*harness.Helm{r.upgraded, r.abandoned} {
			helm.Wrapped("del", "app").OK()
			helm.Kubectl("get", "role/on-delete").OK()
			if left := helm.Kubectl("get", "ingresses,cronjobs,secrets", "-o=name").OK(); left != "" {
				t.Errorf("Helm %d left %s", helm.Major, left)
			}
		}
	}
}

// Before 1.29, a server tries no apply on an object with duplicates, and keeps no managers for it.
func TestDuplicatesMoveToServerSideApplyOnAnOldServer(t *testing.T) {
	t.Parallel()
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.24"))
	chart := envChart(t, levelTwice)
	helm.Major3().Command("install", "app", chart).OK()
	for _, level := range []string{"warn", "error"} {
		helm.Wrapped("upgrade", "app", chart, "--server-side=true", "--set=level="+level).OK()
		wantLevels(t, helm, level)
	}
}
