package migrate

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// fakeCluster takes each dry run, and responds with the object as it was.
type fakeCluster struct {
	snapshot.Cluster
	objects []*object.Live
	// unreadable names an object.
	unreadable string
}

func (c fakeCluster) Read(_ context.Context, r cluster.Request) (response cluster.Response) {
	if r.Name != "" && r.Name == c.unreadable {
		return cluster.Response{Rejection: &cluster.Rejection{Code: http.StatusForbidden, Message: "forbidden"}}
	}
	for _, live := range c.objects {
		if live.Kind == r.Kind && r.Verb == cluster.List {
			response.Items = append(response.Items, live.JSON)
		} else if live.Kind == r.Kind && live.Name == r.Name {
			response.Body = live.JSON
		}
	}
	return response
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	check(t, err)
	return converted
}

func parse(t *testing.T, text string) *object.Live {
	t.Helper()
	untyped, err := object.ParseLive("", "", toJSON(t, text))
	check(t, err)
	live, err := object.ParseLive(untyped.Root.Get("apiVersion").Text(), untyped.Root.Get("kind").Text(), untyped.JSON)
	check(t, err)
	return live
}

const (
	twice, once   = "env: [{name: A, value: shadowed}, {name: A, value: effective}]", "env: [{name: A, value: effective}]"
	helmSource    = "source: {repoURL: r, path: c, helm: {valueFiles: [v.yaml]}}"
	pluginSource  = "source: {repoURL: r, path: c, plugin: {name: chartshim}}"
	autoSync      = ", syncPolicy: {automated: {selfHeal: true}}"
	autoSyncApply = ", syncPolicy: {automated: {}, syncOptions: [ServerSideApply=true]}"
)

// app is an Application with one Deployment, of its own name. more are further resources.
func app(name, metadata, spec, more string) string {
	return `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: ` + name + `, namespace: argocd, ` + metadata + `}, spec: {` + spec + `},
  status: {resources: [{group: apps, version: v1, kind: Deployment, namespace: shop, name: ` + name + `}, ` + more + `]}}`
}

// synced is a workload as a client-side sync by the Application owner leaves it.
func synced(t *testing.T, kind, name, owner, spec, container string) string {
	group := map[string]string{"Deployment": "apps", "Job": "batch"}[kind]
	text := func(annotation string) string {
		return `{apiVersion: ` + group + `/v1, kind: ` + kind + `, metadata: {name: ` + name + `, namespace: shop, annotations: {
  argocd.argoproj.io/tracking-id: "` + owner + ":" + group + "/" + kind + ":shop/" + name + `", ` + annotation + `}},
  spec: {` + spec + ` template: {spec: {containers: [{name: c, ` + container + `}]}}}}`
	}
	live := text(lastApplied + ": " + string(tree.String(string(toJSON(t, text("")))).JSON()))
	return strings.Replace(live, "metadata: {", "metadata: {managedFields: [{manager: argocd-controller, operation: Update}], ", 1)
}

func planFor(t *testing.T, unreadable string, objects ...string) (*plan, error) {
	t.Helper()
	fake := fakeCluster{unreadable: unreadable}
	for _, text := range objects {
		fake.objects = append(fake.objects, parse(t, text))
	}
	target, err := capabilities.ForVersion("1.34")
	check(t, err)
	home := &Destination{Snapshot: snapshot.New(t.Context(), fake), Target: target}
	return Options{Name: "web", Namespaces: []string{"argocd"}, Home: home.Snapshot, Fix: true, Reach: func(destination string, _ bool) (*Destination, error) {
		if destination != "" {
			return nil, errors.New("no context")
		}
		return home, nil
	}}.plan()
}

func modeIn(t *testing.T, source []byte) string {
	if source == nil {
		return "withheld"
	}
	return modeOf(parse(t, string(source)).Root.Get("source"))
}

func TestTheOrderLosesNoValue(t *testing.T) {
	const ofSet = "ownerReferences: [{kind: ApplicationSet, name: all}]"
	scaled, fixed, clean := synced(t, "Deployment", "web", "web", "", twice), synced(t, "Deployment", "web", "web", "replicas: 2,", twice), synced(t, "Deployment", "web", "web", "", once)
	job, listsJob := synced(t, "Job", "init", "web", "", twice), "{group: batch, version: v1, kind: Job, namespace: shop, name: init}"
	for name, c := range map[string]struct {
		objects []string
		// modes are those of the source before and after the ops.
		modes, refusal, says string
		ops                  int
	}{
		"nothing to repair": {objects: []string{app("web", "", helmSource+autoSync, ""), clean}, modes: "none none"},
		"never synced":      {objects: []string{app("web", "", helmSource, "")}, modes: "none none"},
		"manual sync":       {objects: []string{app("web", "", helmSource, ""), scaled}, modes: "auto none", ops: 1, says: "Do not sync"},
		"auto-sync disabled": {
			objects: []string{app("web", "", helmSource+", syncPolicy: {automated: {enabled: false}}", ""), scaled}, modes: "auto none", ops: 1, says: "rolls its pods",
		},
		"status lists nothing": {
			objects: []string{strings.Replace(app("web", "", helmSource, ""), "resources", "other", 1), scaled}, modes: "auto none", ops: 1,
		},
		"native auto-sync": {objects: []string{app("web", "", helmSource+autoSync, ""), fixed}, modes: "auto none", ops: 1, refusal: "first commit the printed source"},
		"native auto-sync of what the plugin would not replace": {
			objects: []string{app("web", "", helmSource+autoSync, ""), scaled}, modes: "auto none", ops: 1, refusal: "env A of Deployment/web would lose its value; first turn auto-sync off",
		},
		"the plugin leaves them": {objects: []string{app("web", "", pluginSource+autoSync, ""), scaled}, modes: "auto none", ops: 1, refusal: "first turn auto-sync off"},
		"the plugin replaces it": {objects: []string{app("web", "", pluginSource+autoSync, ""), fixed}, modes: "auto none", ops: 1, says: "once more with --fix"},
		"an autoscaler keeps the plugin from that": {
			objects: []string{app("web", "", pluginSource+autoSync, "{group: autoscaling, version: v2, kind: HorizontalPodAutoscaler, namespace: shop, name: h}"), fixed,
				"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: shop}, spec: {scaleTargetRef: {kind: Deployment, name: web}}}"},
			modes: "auto none", ops: 1, refusal: "first turn auto-sync off",
		},
		"server-side auto-sync": {objects: []string{app("web", "", helmSource+autoSyncApply, ""), scaled}, modes: "server-side none", ops: 1},
		"a sync is running": {
			objects: []string{strings.Replace(app("web", "", helmSource, ""), "status:", "operation: {sync: {}}, status:", 1), scaled}, modes: "auto none", ops: 1, refusal: "let it end",
		},
		"none was committed too soon": {
			objects: []string{app("web", "", "source: {plugin: {name: chartshim, parameters: [{name: dedupe-sync, string: none}]}}"+autoSync, ""), scaled}, modes: "auto none", ops: 1,
		},
		"only the annotation has them": {
			objects: []string{app("web", "", helmSource, ""), strings.Replace(scaled, twice, once, 1)}, modes: "auto none", ops: 1, says: "rolls no pod",
		},
		"even the default would delete a volume mount": {
			objects: []string{app("web", "", helmSource, ""), strings.Replace(synced(t, "Deployment", "web", "web", "", "volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v}]"), "{name: v, mountPath: /v}, ", "", 1)},
			modes:   "withheld none", ops: 1, says: "would delete a repeated entry of Deployment/web",
		},
		"another Application's object": {objects: []string{app("web", "", helmSource, ""), synced(t, "Deployment", "web", "other", "", twice)}, modes: "auto auto", says: "tracking mark"},
		"a Job":                        {objects: []string{app("web", "", helmSource, listsJob), scaled, job}, modes: "auto auto", ops: 1, refusal: "cannot be finished", says: "delete it"},
		"a hook": {
			objects: []string{app("web", "", helmSource, listsJob), clean, strings.Replace(job, "annotations: {", "annotations: {helm.sh/hook: pre-install,", 1)}, modes: "none none",
		},
		"a source that stays": {
			objects: []string{app("web", "", "source: {helm: {valueFiles: [$values/v.yaml]}}", ""), fixed}, modes: "native native", ops: 1, refusal: "cannot be finished", says: "$values",
		},
		"a sibling has them": {
			objects: []string{app("web", ofSet, helmSource, ""), scaled, app("eu", ofSet, helmSource, ""), synced(t, "Deployment", "eu", "eu", "", twice)},
			modes:   "auto auto", ops: 1, says: "share the source: eu. Do not sync",
		},
		"a sibling is out of reach": {
			objects: []string{app("web", ofSet, helmSource, ""), clean, app("eu", ofSet, helmSource+", destination: {name: eu}", "")}, modes: "auto auto", says: "eu was not checked",
		},
		"a stranger has them": {
			objects: []string{app("web", ofSet, helmSource, ""), clean, app("eu", "", helmSource, ""), synced(t, "Deployment", "eu", "eu", "", twice)}, modes: "none none", says: "ApplicationSet all",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := planFor(t, "", c.objects...)
			check(t, err)
			if got := modeIn(t, p.before) + " " + modeIn(t, p.after); got != c.modes || len(p.ops) != c.ops {
				t.Errorf("modes %s and %d ops, want %s and %d", got, len(p.ops), c.modes, c.ops)
			}
			if (p.refusal == "") != (c.refusal == "") || !strings.Contains(p.refusal, c.refusal) {
				t.Errorf("refusal %q, want %q", p.refusal, c.refusal)
			}
			said := list(p.warnings) + list(p.obstacles) + p.refusal + p.next
			for _, op := range p.ops {
				said += op.String()
			}
			if !strings.Contains(said, c.says) || strings.Contains(said, "effective") {
				t.Errorf("it says %q, want %q and no value", said, c.says)
			}
		})
	}
}

func TestAnUnreadObjectIsNotAbsent(t *testing.T) {
	more := "{group: apps, version: v1, kind: StatefulSet, namespace: shop, name: db}, {version: v1, kind: Secret, namespace: shop, name: key}"
	for unreadable, want := range map[string]string{"db": "cannot read StatefulSet/db", "web": "cannot read Application argocd/web", "key": "no error"} {
		_, err := planFor(t, unreadable, app("web", "", helmSource, more))
		if got := cmp.Or(err, errors.New("no error")).Error(); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", unreadable, got, want)
		}
	}
}

func TestTheTrackingMark(t *testing.T) {
	const label = "labels: {app.kubernetes.io/instance: web}"
	mark := func(text string) string { return "annotations: {" + trackingAnnotation + ": '" + text + "'}" }
	a := &application{parse(t, "{metadata: {name: web, namespace: argocd}, status: {controllerNamespace: argocd}}"), []string{"app.kubernetes.io/instance"}}
	for metadata, want := range map[string]bool{
		mark("web:apps/Deployment:shop/web"):      true,
		mark("web:apps/Deployment:shop/original"): false,
		mark("web:apps/Deployment:other/web"):     false,
		mark("team_web:apps/Deployment:shop/web"): false,
		label: true,
		label + "," + mark("other:apps/Deployment:shop/web"): false,
		label + ", managedFields: [{manager: helm}]":         false,
		"": false,
	} {
		if got := a.tracks(parse(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, "+metadata+"}}")); got != want {
			t.Errorf("%s: got %v", metadata, got)
		}
	}
}

func TestTheSource(t *testing.T) {
	const values = "{repoURL: r.git, targetRevision: HEAD, ref: values}"
	for _, c := range []struct{ spec, want, says string }{
		{
			spec: "source: {chart: c, repoURL: r, helm: {version: v3, passCredentials: true, valuesObject: {a: '1', b: hunter2}, parameters: [{name: p, value: '010', forceString: true}]}}",
			want: `source: {chart: c, repoURL: r, plugin: {name: chartshim, parameters: [{name: values, string: "a: \"1\"\nb: hunter2\n"}, {name: set-string, map: {p: '010'}}]}}`,
			says: "passCredentials",
		},
		{spec: "source: {path: p}", want: "source: {path: p, plugin: {name: chartshim}}"},
		{spec: "source: {path: p, directory: {recurse: true, jsonnet: {}}}", want: "source: {path: p, plugin: {name: chartshim, parameters: [{name: recurse, string: 'true'}]}}"},
		{
			spec: "sources: [{repoURL: r, path: c, helm: {valueFiles: [$values/prod.yaml]}}, " + values + "]",
			want: "sources: [{repoURL: r, path: c, plugin: {name: chartshim, parameters: [{name: values-files, array: [/prod.yaml]}]}}, " + values + "]",
		},
		{spec: "sources: [{repoURL: r, path: c, targetRevision: v1, helm: {valueFiles: [a, $values/prod.yaml]}}, " + values + "]", says: "sources[0].helm.valueFiles[1] cannot"},
		{spec: "source: {helm: {valueFiles: ['https://me:hunter2@example.com/v.yaml']}}", says: "no URL"},
		{spec: "source: {helm: {novel: hunter2}}", says: "source.helm.novel"},
		{spec: "source: {directory: {exclude: x}}", says: "directory.exclude"},
		{spec: "source: {kustomize: {}}", says: "only charts and plain manifests"},
	} {
		converted, err := (&application{Live: parse(t, "{spec: {"+c.spec+"}}")}).convert()
		check(t, err)
		got, err := converted.text("auto")
		check(t, err)
		if want := cmp.Or(c.want, c.spec); !tree.Equal(parse(t, string(got)).Root, parse(t, want).Root) {
			t.Errorf("got\n%swant %s", got, want)
		}
		if said := list(converted.obstacles) + list(converted.warnings); !strings.Contains(said, c.says) || strings.Contains(said, "hunter2") || (said == "") != (c.says == "") {
			t.Errorf("%s: it says %q, want %q and no value", c.spec, said, c.says)
		}
	}
}
