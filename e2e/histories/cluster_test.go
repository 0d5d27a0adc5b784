package histories

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chartshim/chartshim/e2e/harness"
)

type api struct {
	t      *testing.T
	url    string
	client *http.Client
}

// send takes a PATCH as a merge patch.
func (a api) send(method, path, body string) (code int, answer []byte) {
	request, err := http.NewRequest(method, a.url+path, strings.NewReader(body))
	harness.Check(a.t, err)
	request.Header.Set("User-Agent", "someone")
	request.Header.Set("Content-Type", "application/"+when(method == http.MethodPatch, "merge-patch+")+"json")
	response, err := a.client.Do(request)
	harness.Check(a.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	harness.Check(a.t, err)
	return response.StatusCode, answer
}

func plural(kind string) string { return strings.ToLower(kind) + "s" }

// collection is a path. A custom resource needs its apiVersion.
func (s scope) collection(kind, apiVersion, namespace string) string {
	apiVersion = cmp.Or(map[string]string{"Deployment": "apps/v1", kindSTS: "apps/v1", kindPDB: "policy/v1", kindCRD: "apiextensions.k8s.io/v1"}[kind], apiVersion, "v1")
	return "/api" + when(apiVersion != "v1", "s") + "/" + apiVersion +
		when(kind != kindCRD && kind != "Namespace", "/namespaces/"+cmp.Or(namespace, string(s))) + "/" + plural(kind)
}

func (s scope) path(k key) string { return s.collection(k.Kind, "", "") + "/" + k.Name }

// decode gives the zero value for JSON of another shape.
func decode[T any](text []byte) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

// fields maps the path of each scalar to its JSON. A list's items go by name, so the last duplicate wins, as in a pod.
type fields map[string]string

func (f fields) add(path string, value json.RawMessage) fields {
	switch value[0] {
	case '{':
		for name, member := range decode[map[string]json.RawMessage](value) {
			if path != "" || !slices.Contains([]string{"apiVersion", "kind", "status"}, name) {
				f.add(path+"."+name, member)
			}
		}
	case '[':
		for i, item := range decode[[]json.RawMessage](value) {
			f.add(path+"["+cmp.Or(decode[struct{ Name string }](item).Name, strconv.Itoa(i))+"]", item)
		}
	default:
		f[path] = string(value)
	}
	return f
}

// contentOf leaves out what servers and controllers write.
func contentOf(object []byte) fields {
	content := fields{}.add("", object)
	maps.DeleteFunc(content, func(path, _ string) bool {
		return strings.HasPrefix(path, ".metadata.") && !strings.HasPrefix(path, ".metadata.labels.") && !strings.HasPrefix(path, ".metadata.annotations.") ||
			strings.Contains(path, "deployment.kubernetes.io/")
	})
	return content
}

type owner struct {
	key
	UID string
}

type object struct {
	Metadata struct {
		Name, Namespace, UID, DeletionTimestamp string
		Generation                              int
		Annotations                             map[string]string
		OwnerReferences                         []owner
		ManagedFields                           []struct{ Manager, APIVersion string }
	}
	Type string
	Data map[string]string
	Spec struct {
		Replicas int
		Template struct {
			Spec struct {
				Containers []struct{ Env []struct{ Name string } }
			}
		}
		VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
		Versions             []struct {
			Name   string
			Served bool
		}
	}
	Status  struct{ ObservedGeneration, Replicas, ReadyReplicas int }
	content fields
}

// state is what a history has in the cluster, less what is on its way out.
type state map[key]*object

func (r *run) list(into state, kind, apiVersion, query string, namespaces ...string) {
	for _, namespace := range namespaces {
		var answer []byte
		harness.Eventually(r.t, "a list of "+plural(kind), func() bool {
			var code int
			code, answer = r.send(http.MethodGet, r.collection(kind, apiVersion, namespace)+query, "")
			return code == http.StatusOK || code == http.StatusNotFound
		})
		for _, item := range decode[struct{ Items []json.RawMessage }](answer).Items {
			o := decode[*object](item)
			o.content = contentOf(item)
			into[key{kind, o.Metadata.Name}] = o
		}
	}
}

// read also says whether a controller is still at work. A namespace takes seconds to go, which only a further step must wait for.
func (r *run) read(goesOn bool) (s state, deleting, rolling bool) {
	s = state{}
	for _, k := range []key{r.crd(), r.app()} {
		r.list(s, k.Kind, "", "?fieldSelector=metadata.name%3D"+k.Name, "")
	}
	// StatefulSets come before claims, so that a set that is ready has its claims.
	for _, kind := range r.kinds {
		r.list(s, kind, "", "", "")
	}
	for _, kind := range []string{"ConfigMap", kindPVC} {
		r.list(s, kind, "", "", strings.Fields(string(r.scope)+when(s[r.app()] != nil, " "+r.app().Name))...)
	}
	if crd := s[r.crd()]; crd != nil {
		r.list(s, "Widget", r.group()+"/"+crd.Spec.Versions[len(crd.Spec.Versions)-1].Name, "", "")
	}
	for count := -1; count != len(s); {
		count = len(s)
		for k, o := range s {
			inApp := o.Metadata.Namespace == r.app().Name
			// No state holds pods, and a pod owns a claim only to take it along.
			if o.Metadata.DeletionTimestamp != "" || k.Kind == "Widget" && s[r.crd()] == nil || inApp && s[r.app()] == nil ||
				slices.ContainsFunc(o.Metadata.OwnerReferences, func(by owner) bool { return s[by.key] == nil || s[by.key].Metadata.UID != by.UID }) {
				delete(s, k)
				deleting = deleting || goesOn || !inApp && k != r.app()
			}
			rolling = rolling || k.Kind == kindSTS && (o.Status.ObservedGeneration != o.Metadata.Generation || o.Status.Replicas != o.Spec.Replicas || o.Status.ReadyReplicas != o.Spec.Replicas)
		}
	}
	return s, deleting, rolling
}

// settled reads the state once the controllers have done their part, so that no step is blamed for an earlier one.
// A rollout or a deletion can be stuck for good.
func (r *run) settled(goesOn bool) state {
	for start := time.Now(); ; time.Sleep(20*time.Millisecond + time.Since(start)/5) {
		s, deleting, rolling := r.read(goesOn)
		if waited := time.Since(start); (!rolling || waited > 10*time.Second) && (!deleting || waited > time.Minute) {
			return s
		}
	}
}

// unpack reads gzip under layers of base64.
func unpack(text string, layers int) []byte {
	data := []byte(text)
	for range layers {
		data, _ = base64.StdEncoding.DecodeString(string(data))
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	data, _ = io.ReadAll(reader)
	return data
}

type record struct {
	Version  int
	Manifest string
	Chart    struct{ Metadata struct{ Version string } }
}

func (r record) chart() int {
	index, _ := strconv.Atoi(strings.TrimPrefix(r.Chart.Metadata.Version, "1.0."))
	return index
}

func (r record) key() key { return key{"Secret", fmt.Sprint("sh.helm.release.v1.web.v", r.Version)} }

// records are the release's revisions, oldest first.
func (s state) records() (all []record) {
	for k, o := range s {
		if strings.HasPrefix(k.Name, "sh.helm.release.v1.web.") {
			all = append(all, decode[record](unpack(o.Data["release"], 2)))
		}
	}
	slices.SortFunc(all, func(a, b record) int { return a.Version - b.Version })
	return all
}

// halfReplaced names the copies that a killed run left, and their objects.
func (s state) halfReplaced() (keys []key) {
	for k, o := range s {
		if o.Type == "chartshim/replaced.v1" {
			keys = append(keys, k, decode[key](unpack(o.Data["replaced"], 1)))
		}
	}
	return keys
}

// refuseFailingHook makes a hook fail at once, in a way that no dry run shows.
func (a api) refuseFailingHook() {
	const group = "/apis/admissionregistration.k8s.io/v1/"
	a.send(http.MethodPost, group+"validatingadmissionpolicies", `{"metadata":{"name":"hook"},"spec":{"validations":[{"expression":"request.dryRun","message":"this hook fails"}],
		"matchConstraints":{"resourceRules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["configmaps"],"resourceNames":["`+failingHook.Name+`"]}]}}}`)
	a.send(http.MethodPost, group+"validatingadmissionpolicybindings", `{"metadata":{"name":"hook"},"spec":{"policyName":"hook","validationActions":["Deny"]}}`)
	harness.Eventually(a.t, "the policy", func() bool {
		code, _ := a.send(http.MethodPost, "/api/v1/namespaces/default/configmaps", failingHook.json())
		return code == http.StatusUnprocessableEntity
	})
}
