package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// argoRig is an Application with one Deployment, which kubectl syncs under the names of Argo CD's managers.
type argoRig struct {
	t         *testing.T
	cluster   *harness.Cluster
	namespace string
}

const argoEnv = "{name: A, value: shadowed}, {name: A, value: effective}"

func newArgoRig(t *testing.T, cluster *harness.Cluster, spec string) argoRig {
	r := argoRig{t, cluster, cluster.Namespace(t)}
	r.kubectl("create", "-f-").Stdin(`---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: prod}, spec: {source: {path: app, helm: {}}, ` + spec + `},
  status: {resources: [{group: apps, version: v1, kind: Deployment, namespace: ` + r.namespace + `, name: web}]}}`).OK()
	return r
}

func (r argoRig) kubectl(args ...string) *harness.Cmd {
	return r.cluster.Kubectl(r.t, "-n", r.namespace).With(args...)
}

// sync sends the chart as it is, or through the plugin in a mode.
func (r argoRig) sync(mode, env string, args ...string) {
	text := `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {argocd.argoproj.io/tracking-id: "prod:apps/Deployment:` + r.namespace + `/web"}},
  spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, env: [` + env + `]}]}}}}`
	if mode != "" {
		text = generate(r.t, harness.Files(r.t, map[string]string{"app/web.yaml": text}), "app", "1.34").
			Env(`ARGOCD_APP_PARAMETERS=[{"name":"dedupe-sync","string":"` + mode + `"}]`).OK()
	}
	r.kubectl(args[0], "-f-", "--field-manager=argocd-controller").With(args[1:]...).Stdin(text).OK()
}

func (r argoRig) migrate(args ...string) *harness.Cmd {
	return r.cluster.Command(r.t, harness.Chartshim(r.t), "argocd", "migrate", r.namespace+"/prod").With(args...)
}

func (r argoRig) get(path string) string {
	return r.kubectl("get", "deployment/web", "-o=jsonpath="+path).OK()
}

func (r argoRig) addEnvAsAnother(name string) {
	r.kubectl("patch", "deployment/web", "--field-manager=injector", "--type=json",
		`-p=[{"op":"add","path":"/spec/template/spec/containers/0/env/-","value":{"name":"`+name+`","value":"theirs"}}]`).OK()
}

// fixThrough runs --fix, and lets intercept answer in the server's place. Its number counts the real writes from 1, and is 0 for other requests.
func (r argoRig) fixThrough(intercept func(write int32, request *http.Request) (status int)) *harness.Cmd {
	var writes atomic.Int32
	return r.migrate("--fix").Env(r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		var write int32
		if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
			write = writes.Add(1)
		}
		if status := intercept(write, request); status != 0 {
			http.Error(w, "intercepted", status)
		} else {
			next.ServeHTTP(w, request)
		}
	}))
}

func startWithApplications(t *testing.T, version string) *harness.Cluster {
	cluster := harness.Start(t, version)
	cluster.Kubectl(t, "create", "-f-").Stdin(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: applications.argoproj.io}, spec: {group: argoproj.io, scope: Namespaced,
  names: {kind: Application, plural: applications}, versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`).OK()
	harness.Eventually(t, "the CRD", func() bool { return cluster.Kubectl(t, "get", "applications").Run().Code == 0 })
	return cluster
}

func TestArgoCDMigrate(t *testing.T) {
	t.Parallel()
	const values, version, none = "{..env[*].value}", "{.metadata.resourceVersion}", "string: none"
	cluster := startWithApplications(t, "1.34")
	clientSide, serverSide := []string{"apply"}, []string{"apply", "--server-side", "--force-conflicts"}
	for name, c := range map[string]struct {
		cluster  *harness.Cluster
		replaced bool
		sync     []string
		writes   int32
	}{
		"client-side": {cluster, false, clientSide, 1}, "server-side": {cluster, false, serverSide, 2},
		"replaced, then client-side": {cluster, true, clientSide, 1}, "replaced, then server-side": {cluster, true, serverSide, 1},
		"server-side, where duplicates cost an object its managers": {startWithApplications(t, "1.24"), false, serverSide, 2},
	} {
		t.Run(name, func(t *testing.T) {
			spec := ""
			if len(c.sync) > 1 {
				spec = "syncPolicy: {automated: {}, syncOptions: [ServerSideApply=true]}"
			}
			r := newArgoRig(t, c.cluster, spec)
			if r.sync("", argoEnv+", {name: B, value: b}", "apply"); c.replaced {
				r.sync("auto", argoEnv+", {name: B, value: b}, {name: C, value: c}", "replace", "--field-manager=argocd-application-controller")
			}
			r.addEnvAsAnother("X")
			before := r.get(version)
			if source := r.migrate().OK(); strings.Contains(source, none) || !strings.Contains(source, "name: chartshim") || r.get(version) != before {
				t.Fatalf("without --fix it wrote, or printed\n%s", source)
			}
			// Each run is stopped after one write, so the next starts between two.
			for range c.writes - 1 {
				stopped := r.fixThrough(func(write int32, _ *http.Request) int { return map[bool]int{true: http.StatusForbidden}[write > 1] }).Fails("do not sync")
				if wantText(t, stopped.Stdout, ""); strings.Contains(r.migrate().OK(), none) {
					t.Fatal("it overlooks the write that is left")
				}
			}
			fixed := r.migrate("--fix").Succeeds()
			if !strings.Contains(fixed.Stdout, none) || strings.Contains(fixed.Stderr, "effective") || strings.Contains(r.get("{.metadata.annotations}"), "Replace") {
				t.Fatalf("%+v\n%s", fixed, r.get("{.metadata.annotations}"))
			}
			before = r.get(version)
			wantText(t, r.migrate("--fix").OK(), fixed.Stdout)
			wantText(t, r.get(version), before)

			r.sync("none", argoEnv, c.sync...)
			wantText(t, r.get(values+" {.spec.replicas}"), "effective theirs 2")
			r.sync("none", "{name: D, value: d}", c.sync...)
			if got := r.get(values); got != "d theirs" && got != "theirs d" {
				t.Errorf("after the chart has dropped A: %s", got)
			}
		})
	}

	t.Run("refusals, a failed read and a race", func(t *testing.T) {
		r := newArgoRig(t, cluster, "syncPolicy: {automated: {}}")
		r.sync("", argoEnv, "apply")
		before := r.get(version)
		r.migrate("--fix").Fails("nothing was changed", "first commit")
		r.kubectl("patch", "application/prod", "--type=merge", `-p={"spec":{"syncPolicy":null,"destination":{"name":"far"}}}`).OK()
		r.migrate("--fix").Fails("--destination-context")
		unread := r.fixThrough(func(_ int32, request *http.Request) int {
			return map[bool]int{true: http.StatusForbidden}[strings.HasSuffix(request.URL.Path, "/deployments/web")]
		})
		r.kubectl("patch", "application/prod", "--type=merge", `-p={"spec":{"destination":null}}`).OK()
		wantText(t, unread.Fails("cannot read Deployment/web").Stdout, "")
		wantText(t, r.get(version), before)

		r.fixThrough(func(write int32, _ *http.Request) int {
			if write == 1 {
				r.addEnvAsAnother("A")
			}
			return 0
		}).Fails("someone else has changed it")
		wantText(t, r.get(values), "shadowed effective theirs")

		r.kubectl("patch", "application/prod", "--type=merge", `-p={"spec":{"destination":{"name":"far"}}}`).OK()
		r.migrate("--fix", "--destination-context=e2e").OK()
		wantText(t, r.get(values), "effective theirs")
	})
}
