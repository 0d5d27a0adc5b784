package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

const (
	header     = "apiVersion: chartshim/v1\nkind: Config\n"
	schemaPath = "../../docs/config.schema.json"

	everything = header + `kubeVersion: 1.30
apiVersions: [example.com/v1/Widget]
keepKubeVersion: yes
ignoreKubeVersion: true
helmVersion: 4
podSecurity: baseline
enable:
  - stale-body
disable: all, api-version
components:
  kube-scheduler: 1.20
failOn: lossy
accept: [stale-body, {rule: removed-kind, kind: PodSecurityPolicy, name: web-*}]
keepFirstEnv: [NO, PATH]
renames:
  - {kind: Widget, from: example.com/v1beta1, to: example.com/v1}
podSpecs:
  - {group: example.com, kind: Widget, path: "spec.pools[].*.spec"}
patches:
  - {target: {kind: Pod, labelSelector: a=b}, patch: "spec: {}", options: {allowNameChange: true}, release: web, optional: true}
images:
  - {name: web, newTag: 1.10, chart: shop}
  - {prefix: docker.io, newPrefix: mirror.example.com}
`
)

func TestParse(t *testing.T) {
	want := &Config{
		KubeVersion: "1.30", APIVersions: []string{"example.com/v1/Widget"}, KeepKubeVersion: true,
		IgnoreKubeVersion: true, HelmVersion: 4, PodSecurity: "baseline",
		Enable: []string{"stale-body"}, Disable: []string{"all", "api-version"},
		Components: map[string]string{"kube-scheduler": "1.20"}, FailOn: "lossy", KeepFirstEnv: []string{"NO", "PATH"},
		Accept:   []report.Acceptance{{Rule: "stale-body"}, {Rule: "removed-kind", Kind: "PodSecurityPolicy", Name: "web-*"}},
		Renames:  apis.Renames{{Kind: "Widget", From: "example.com/v1beta1", To: "example.com/v1"}},
		PodSpecs: []podspecs.Path{{Group: "example.com", Kind: "Widget", Path: "spec.pools[].*.spec"}},
	}
	for _, text := range []string{everything, "\ufeff" + strings.ReplaceAll(everything, "\n", "\r\n"), "%YAML 1.2\n--- # ours\n" + everything + "...\n"} {
		place := func(word string) string {
			above, _, _ := strings.Cut(text, word)
			return fmt.Sprintf("c.yaml:%d", 1+strings.Count(above, "\n"))
		}
		want.Patches = []patches.Patch{{
			Target: &patches.Target{Kind: "Pod", LabelSelector: "a=b"}, Patch: "spec: {}", AllowNameChange: true,
			Scope: patches.Scope{Release: "web", Optional: true, Place: place("{target")},
		}}
		want.Images = []patches.Image{
			{Name: "web", NewTag: "1.10", Scope: patches.Scope{Chart: "shop", Place: place("newTag")}},
			{Prefix: "docker.io", NewPrefix: "mirror.example.com", Scope: patches.Scope{Place: place("{prefix")}},
		}
		if got, err := Parse("c.yaml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestCapabilitiesPathIsRelativeToTheFile(t *testing.T) {
	got, err := Parse("ci/c.yaml", []byte(header+"capabilities: clusters/prod.yaml\nenable:\n"))
	if err != nil || got.Capabilities != filepath.FromSlash("ci/clusters/prod.yaml") {
		t.Errorf("got %+v, %v", got, err)
	}
}

// Both the parser and the schema refuse these.
var misshapen = map[string]string{
	"kubeVersion: 1.34\n":                                    "c.yaml:1: a config file starts with",
	"apiVersion: chartshim/v2\nkind: Config\n":               `c.yaml:1: apiVersion is "chartshim/v2"`,
	"apiVersion: chartshim/v1\nkind: Capabilities\n":         `c.yaml:2: kind is "Capabilities"`,
	header + "fail-on: lossy\n":                              `c.yaml:3: unknown key "fail-on"; did you mean "failOn"?`,
	header + "report: /tmp/x\n":                              "only a flag or a variable",
	header + "fromCluster: true\n":                           "only a flag or a variable",
	header + "crds: a.yaml\n":                                "only a flag or a variable",
	header + "helmVersion: 2\n":                              `c.yaml:3: helmVersion: "2" is neither 3 nor 4`,
	header + "podSecurity: strict\n":                         "c.yaml:3: podSecurity: ",
	header + "failOn: losy\n":                                `did you mean "lossy"?`,
	header + "accept: [removed-knd]\n":                       `c.yaml:3: accept: unknown rule "removed-knd"`,
	header + "accept:\n- {kind: Pod}\n":                      `c.yaml:4: accept: "rule" is missing`,
	header + "patches:\n- target: {kind: Pod}\n":             "c.yaml:4: patches: an entry has either a patch or a path",
	header + "patches:\n- patch: [{op: remove}]\n":           "c.yaml:4: patches: patch: expected text",
	header + "patches:\n- path: a\n  target: {knd: Pod}\n":   `c.yaml:5: patches: target: unknown key "knd"`,
	header + "images:\n- {prefix: a}\n":                      "c.yaml:4: images: prefix and newPrefix go together",
	header + "images:\n- {newTag: a}\n":                      "needs a name or a prefix",
	header + "keepKubeVersion: 2\n":                          "c.yaml:3: keepKubeVersion: expected true or false",
	header + "kubeVersion: [1.34]\n":                         "expected a single value",
	header + "disable:\n- all\n- api-vrsion\n":               `c.yaml:5: disable: unknown rule "api-vrsion"; did you mean "api-version"?`,
	header + "enable: {api-version: true}\n":                 "expected a list",
	header + "components:\n  scheduler: 1.27\n":              `c.yaml:4: components: unknown component "scheduler"`,
	header + "renames:\n- kind: A\n  form: a/v1\n":           `c.yaml:5: renames: unknown key "form"; did you mean "from"?`,
	header + "renames:\n- {kind: A, from: a/v1}\n":           `c.yaml:4: renames: "to" is missing`,
	header + "renames: [{kind: A, from: v1, to: a/v1}]":      "is not group/version",
	header + "podSpecs: [{group: a/v1, kind: A, path: b}]":   "give only the group",
	header + "podSpecs: [{group: a, kind: A, path: 'b[0]'}]": "is not a path",
}

func TestRefusals(t *testing.T) {
	all := map[string]string{
		header + "failOn: lossy\nfailOn: never\n":                                              `c.yaml:4: the key "failOn" is repeated`,
		header + "patches: [{path: 'https://example.com/a.yaml'}]":                             "never fetched",
		header + "patches: [{patch: '[{op: remove, path: /a}]'}]":                              "a JSON patch needs a target",
		header + "patches: [{patch: 'spec: {}'}]":                                              "needs the apiVersion, kind and metadata.name",
		header + "patches: [{target: {}, patch: '[{op: set, path: /a}]'}]":                     "operation 1 of the patch needs an op",
		header + "patches: [{target: {}, patch: '[{op: add, path: /a}]'}]":                     `needs a "value"`,
		header + "patches:\n- {target: {}, patch: 'a: b: c'}":                                  "c.yaml:4: patches: the patch:1: not valid YAML",
		header + "patches: [{target: {name: '('}, patch: 'a: b'}]":                             "target: error parsing regexp",
		header + "patches: [{target: {labelSelector: '=='}, patch: 'a: b'}]":                   "is not a selector",
		header + "images: [{name: web}]":                                                       "needs a newName",
		header + "kubeVersion: latest\n":                                                       "c.yaml:3: kubeVersion: ",
		header + "apiVersions: [example.com]\n":                                                "is not group/version",
		header + "---\n" + header:                                                              "a second document",
		header + "renames: [{kind: A, from: a/v1, to: a/v2}, {kind: A, from: a/v1, to: a/v3}]": "clashes",
	}
	maps.Copy(all, misshapen)
	for text, want := range all {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestSchemaJudgesAsTheParserDoes(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		return schema.Validate(value)
	}
	// Editors read YAML 1.2, in which NO is a string.
	if err := validate(strings.Replace(everything, "NO", `"NO"`, 1)); err != nil {
		t.Error(err)
	}
	for text := range misshapen {
		if validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

func TestSchemaHasTheParsersNames(t *testing.T) {
	type shape struct {
		Properties, Definitions map[string]*shape
		Items                   *shape
		Enum                    []json.RawMessage
	}
	var schema shape
	data, err := os.ReadFile(schemaPath)
	if err != nil || json.Unmarshal(data, &schema) != nil {
		t.Fatal("cannot read the schema:", err)
	}
	same := func(got, want []string) {
		t.Helper()
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the schema has %v, the parser %v", got, want)
		}
	}
	for s, known := range map[*shape]fields{
		&schema:                            new(reader).fileFields(),
		schema.Properties["accept"].Items:  acceptFields(new(report.Acceptance)),
		schema.Properties["patches"].Items: new(reader).patchFields(new(patches.Patch)),
		schema.Properties["patches"].Items.Properties["target"]: targetFields(new(patches.Target)),
		schema.Properties["images"].Items:                       imageFields(new(patches.Image)),
		schema.Properties["renames"].Items:                      renameFields(new(apis.Rename)),
		schema.Properties["podSpecs"].Items:                     podSpecFields(new(podspecs.Path)),
	} {
		same(slices.Collect(maps.Keys(s.Properties)), slices.Collect(maps.Keys(known)))
	}
	words := func(s *shape) (all []string) {
		for _, word := range s.Enum {
			all = append(all, strings.Trim(string(word), `"`))
		}
		return all
	}
	same(words(schema.Properties["failOn"]), append(report.Thresholds(), "null"))
}
