package histories

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	kindPVC = "PersistentVolumeClaim"
	kindCRD = "CustomResourceDefinition"
	kindSTS = "StatefulSet"
	kindPDB = "PodDisruptionBudget"

	keep      = `"helm.sh/resource-policy":"keep"`
	claimSpec = `{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}`
)

// key names an object. Names are unique within a history, whatever the namespace.
type key struct{ Kind, Name string }

func (k key) String() string { return k.Kind + "/" + k.Name }

// manifest is one object of a chart. annotations and body are JSON members.
type manifest struct {
	key
	apiVersion, namespace, annotations, body string
	// inCRDs puts it in crds/. hidden renders it only where its API is served, which it is not.
	inCRDs, hidden bool
}

func (m manifest) isHook() bool { return strings.Contains(m.annotations, "helm.sh/hook") }

func (m manifest) json() string {
	metadata := fmt.Sprintf(`"name":%q`, m.Name)
	if m.namespace != "" {
		metadata += fmt.Sprintf(`,"namespace":%q`, m.namespace)
	}
	if m.annotations != "" {
		metadata += `,"annotations":{` + m.annotations + `}`
	}
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{%s}%s}`, m.apiVersion, m.Kind, metadata, when(m.body != "", ","+m.body))
}

// file has block style at the top, since Helm reads what starts with a brace as JSON, even after a post-renderer.
func (m manifest) file() (path, text string) {
	members := decode[map[string]json.RawMessage]([]byte(m.json()))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		text += fmt.Sprintf("%s: %s\n", name, members[name])
	}
	if m.hidden {
		text = fmt.Sprintf("{{ if .Capabilities.APIVersions.Has %q }}\n%s{{ end }}\n", m.apiVersion, text)
	}
	if m.inCRDs {
		return "crds/" + m.Name + ".yaml", text
	}
	return strings.ToLower("templates/" + m.Kind + "-" + m.Name + ".yaml"), text
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// scope is a history's namespace, from which its other global names follow.
type scope string

func (s scope) group() string { return string(s) + ".example.com" }
func (s scope) crd() key      { return key{kindCRD, "widgets." + s.group()} }
func (s scope) app() key      { return key{"Namespace", string(s) + "-app"} }

// A dial is one thing in which chart versions differ. A first version takes one of its first few values.
type dial struct {
	name   string
	first  int
	values string
}

type settings map[string]string

// A part is a few objects of a chart, with what others do to them, and what a user may enable or accept for them.
type part struct {
	dials   []dial
	render  func(s scope, v settings) []manifest
	meddles []meddle
	rule    string
	accept  func(s scope) key
}

var (
	configs = part{
		dials: []dial{{"extra", 3, "1 1 kept 2 none none"}, {"frozen", 2, "ConfigMap Secret"}, {"frozenValue", 1, "MQ== Mg== Mw=="}, {"frozenKept", 3, "no no yes"}},
		render: func(_ scope, v settings) []manifest {
			all := []manifest{{key: key{v["frozen"], "frozen"}, apiVersion: "v1", annotations: when(v["frozenKept"] == "yes", keep),
				body: fmt.Sprintf(`"immutable":true,"data":{"v":%q}`, v["frozenValue"])}}
			if v["extra"] != "none" {
				all = append(all, configMap("extra", v["extra"], when(v["extra"] == "kept", keep)))
			}
			return all
		},
		meddles: []meddle{keepLive("ConfigMap", "extra"), keepLive("Secret", "frozen"), anotherRelease, ownedBy(key{"ConfigMap", "extra"}, claim("owned", ""))},
		rule:    "replace-immutable",
	}
	deployment = part{
		dials: []dial{{"env", 3, "A=1 A=1,A=2 A=1,B=1,A=2 A=2 A=3,B=2"}, {"selector", 2, "web web+tier site"}, {"replicas", 2, "1 unset 2"},
			{"image", 1, "1 2 3"}, {"service", 1, "80 81 headless none"}},
		render: renderDeployment,
		meddles: []meddle{scale(0), scale(3), keepLive("Deployment", "web"), keepLive("Service", "web"),
			ownedBy(key{"Deployment", "web"}, configMap("child", "1", ""))},
		rule: "replace-immutable",
	}
	statefulSet = part{
		dials: []dial{{"set", 1, "db db store none"}, {"template", 1, "data:1Gi data:2Gi disk:1Gi"},
			{"retention", 3, "Retain whenDeleted whenScaled"}, {"members", 2, "1 2"}},
		render:  renderStatefulSet,
		meddles: []meddle{keepLive(kindSTS, "db"), keepLive(kindPVC, "data-db-0")},
		rule:    "replace-immutable",
		accept:  func(scope) key { return key{kindPVC, "data-db-0"} },
	}
	claims = part{
		dials: []dial{{"data", 3, "plain plain kept none none"}, {"logs", 2, "none plain"}},
		render: func(_ scope, v settings) (all []manifest) {
			for _, name := range []string{"data", "logs"} {
				if v[name] != "none" {
					all = append(all, claim(name, when(v[name] == "kept", keep)))
				}
			}
			return all
		},
		meddles: []meddle{keepLive(kindPVC, "data"), userMakes(func(scope) manifest { return claim("logs", "") })},
		accept:  func(scope) key { return key{kindPVC, "data"} },
	}
	namespace = part{
		dials: []dial{{"namespace", 2, "empty filled none none"}},
		render: func(s scope, v settings) []manifest {
			all := []manifest{{key: s.app(), apiVersion: "v1"}, inApp(s, configMap("inside", "1", ""))}
			return all[:map[string]int{"empty": 1, "filled": 2}[v["namespace"]]]
		},
		meddles: []meddle{
			userMakes(func(s scope) manifest { return inApp(s, configMap("notes", "1", "")) }),
			userMakes(func(s scope) manifest { return inApp(s, claim("archive", "")) }),
		},
		accept: scope.app,
	}
	custom = part{
		dials: []dial{{"crd", 3, "crds crds templates templates none"}, {"fields", 2, "size,colour size,colour size size,colour,shape"},
			{"versions", 2, "v1 v1,v2 v1:off,v2"}, {"widget", 2, "none 1 2"}},
		render: renderCustom,
		meddles: []meddle{userMakes(func(s scope) manifest {
			return manifest{key: key{"Widget", "mine"}, apiVersion: s.group() + "/v1", body: `"spec":{"size":"7","colour":"red"}`}
		})},
		rule:   "update-crds",
		accept: scope.crd,
	}
	hooks = part{
		dials: []dial{{"hook", 4, "Secret keptSecret claim none"}, {"hookValue", 1, "MQ== Mg=="}},
		render: func(_ scope, v settings) []manifest {
			const early = `"helm.sh/hook":"pre-install,pre-upgrade,pre-rollback"`
			switch v["hook"] {
			case "none":
				return nil
			case "claim":
				return []manifest{claim("scratch", early)}
			}
			return []manifest{{key: key{"Secret", "early"}, apiVersion: "v1", annotations: early + when(v["hook"] == "keptSecret", ","+keep),
				body: fmt.Sprintf(`"data":{"v":%q}`, v["hookValue"])}}
		},
		accept: func(scope) key { return key{kindPVC, "scratch"} },
	}
	removedAPI = part{
		dials: []dial{{"budget", 2, "v1 v1beta1 hidden hidden none"}},
		render: func(_ scope, v settings) []manifest {
			if v["budget"] == "none" {
				return nil
			}
			return []manifest{{key: key{kindPDB, "web"}, apiVersion: "policy/v1" + when(v["budget"] != "v1", "beta1"), hidden: v["budget"] == "hidden",
				body: `"spec":{"minAvailable":1,"selector":{"matchLabels":{"app":"other"}}}`}}
		},
		meddles: []meddle{ageRecords},
	}

	// pool names a part twice to draw it more often.
	pool = []*part{&configs, &configs, &deployment, &deployment, &statefulSet, &statefulSet, &claims, &namespace, &custom, &custom, &custom, &hooks, &removedAPI}

	// failingHook passes every dry run: see refuseFailingHook.
	failingHook = configMap("failing-hook", "1", `"helm.sh/hook":"post-install,post-upgrade"`)
)

func configMap(name, value, annotations string) manifest {
	return manifest{key: key{"ConfigMap", name}, apiVersion: "v1", annotations: annotations, body: fmt.Sprintf(`"data":{"v":%q}`, value)}
}

func claim(name, annotations string) manifest {
	return manifest{key: key{kindPVC, name}, apiVersion: "v1", annotations: annotations, body: `"spec":` + claimSpec}
}

func inApp(s scope, m manifest) manifest {
	m.namespace = s.app().Name
	return m
}

func workload(k key, labels, spec, container string) manifest {
	return manifest{key: k, apiVersion: "apps/v1", body: fmt.Sprintf(
		`"spec":{%s"selector":{"matchLabels":{%s}},"template":{"metadata":{"labels":{%[2]s}},"spec":{"containers":[{"name":"main",%s}]}}}`, spec, labels, container)}
}

// each renders the items of a list with commas, each split at its first = or colon.
func each(list string, render func(left, right string) string) string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		left, right, _ := strings.Cut(strings.Replace(item, "=", ":", 1), ":")
		items = append(items, render(left, right))
	}
	return strings.Join(items, ",")
}

func renderDeployment(_ scope, v settings) []manifest {
	app, tier := strings.CutSuffix(v["selector"], "+tier")
	labels := fmt.Sprintf(`"app":%q`, app) + when(tier, `,"tier":"front"`)
	env := each(v["env"], func(name, value string) string { return fmt.Sprintf(`{"name":%q,"value":%q}`, name, value) })
	all := []manifest{workload(key{"Deployment", "web"}, labels, when(v["replicas"] != "unset", `"replicas":`+v["replicas"]+","),
		fmt.Sprintf(`"image":"web:%s","env":[%s]`, v["image"], env))}
	if v["service"] == "none" {
		return all
	}
	port, headless := strings.Replace(v["service"], "headless", "80", 1), when(v["service"] == "headless", `"clusterIP":"None",`)
	return append(all, manifest{key: key{"Service", "web"}, apiVersion: "v1",
		body: fmt.Sprintf(`"spec":{%s"selector":{%s},"ports":[{"name":"p%s","port":%[3]s}]}`, headless, labels, port)})
}

func renderStatefulSet(_ scope, v settings) []manifest {
	if v["set"] == "none" {
		return nil
	}
	template := each(v["template"], func(name, size string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":%s}`, name, strings.Replace(claimSpec, "1Gi", size, 1))
	})
	spec := fmt.Sprintf(`"serviceName":"db","replicas":%s,"volumeClaimTemplates":[%s],`, v["members"], template) +
		when(v["retention"] != "Retain", fmt.Sprintf(`"persistentVolumeClaimRetentionPolicy":{%q:"Delete"},`, v["retention"]))
	return []manifest{workload(key{kindSTS, v["set"]}, fmt.Sprintf(`"app":%q`, v["set"]), spec, `"image":"db:1"`)}
}

func renderCustom(s scope, v settings) []manifest {
	if v["crd"] == "none" {
		return nil
	}
	stored := v["versions"][len(v["versions"])-2:]
	fields := each(v["fields"], func(name, _ string) string { return fmt.Sprintf(`%q:{"type":"string"}`, name) })
	versions := each(v["versions"], func(name, off string) string {
		return fmt.Sprintf(`{"name":%q,"served":%t,"storage":%t,"schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":{"type":"object","properties":{%s}}}}}}`,
			name, off == "", name == stored, fields)
	})
	all := []manifest{{key: s.crd(), apiVersion: "apiextensions.k8s.io/v1", inCRDs: v["crd"] == "crds", body: fmt.Sprintf(
		`"spec":{"group":%q,"scope":"Namespaced","names":{"kind":"Widget","plural":"widgets"},"versions":[%s]}`, s.group(), versions)}}
	// Helm cannot install a CRD of the templates along with its objects.
	if v["widget"] == "none" || v["crd"] == "templates" && v["version"] == "0" {
		return all
	}
	spec := each(v["fields"], func(name, _ string) string { return fmt.Sprintf(`%q:%q`, name, v["widget"]) })
	return append(all, manifest{key: key{"Widget", "web"}, apiVersion: s.group() + "/" + stored, body: `"spec":{` + spec + `}`})
}
