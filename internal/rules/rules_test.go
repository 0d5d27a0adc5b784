package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/engine"
)

func TestRulesAreListedInTheOrderThatTheyRun(t *testing.T) {
	rules := All()
	for i, rule := range rules {
		if slices.ContainsFunc(rules[:i], func(above engine.Rule) bool { return above.Name == rule.Name }) {
			t.Errorf("%s is listed twice", rule.Name)
		}
		if rule.Each != nil && rule.Across == nil && slices.ContainsFunc(rules[:i], func(above engine.Rule) bool { return above.Across != nil }) {
			t.Errorf("%s looks at one object, so it runs before the rules across objects: list it above them", rule.Name)
		}
	}
}

func TestRulesAreComplete(t *testing.T) {
	for _, rule := range All() {
		if rule.Summary == "" || rule.Doc == "" || !strings.HasPrefix(rule.Link, "https://") {
			t.Errorf("%s lacks a summary, a doc or a link", rule.Name)
		}
		if rule.Needs.Cluster || rule.Needs.Chart {
			continue // its cases are those of the plan, or of a command
		}
		if cases, _ := filepath.Glob(casesDir + rule.Name + "/*.txtar"); len(cases) == 0 {
			t.Errorf("%s has no cases", rule.Name)
		}
		input, target := []byte(rule.Example.Input), targetFor(t, rule.Example.KubeVersion)
		options := ForExample(rule.Name)
		if alone := mustApply(t, input, target, options).Told(); len(alone) == 0 || alone[0].Rule != rule.Name {
			t.Errorf("%s finds nothing in its example", rule.Name)
		}
		options.Enable, options.Disable = nil, options.Enable
		if slices.ContainsFunc(mustApply(t, input, target, options).Told(), func(f engine.Finding) bool { return f.Rule == rule.Name }) {
			t.Errorf("%s runs though it is disabled", rule.Name)
		}
	}
}

func TestAStreamNeverBecomesEmpty(t *testing.T) {
	const policy = "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata:\n  name: web\n"
	result := mustApply(t, []byte(policy), targetFor(t, "1.34"), Options{})
	if string(result.Stream) != policy || len(result.Findings) != 1 || result.Findings[0].Outcome != engine.Unfixed {
		t.Errorf("got\n%s%s", result.Stream, describe(result))
	}
}

func TestATypedListFollowsItsItems(t *testing.T) {
	const list = "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: RoleList\nitems:\n- metadata:\n    name: web\n"
	const want = "apiVersion: v1\nkind: List\nitems:\n- apiVersion: rbac.authorization.k8s.io/v1\n  kind: Role\n  metadata:\n    name: web\n"
	if result := mustApply(t, []byte(list), targetFor(t, "1.34"), Options{}); string(result.Stream) != want {
		t.Errorf("got\n%s", result.Stream)
	}
}

func TestAnAliasIntoAnEarlierDocumentIsWrittenOut(t *testing.T) {
	const stream = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata: &data\n  k: v\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\ndata: *data\n"
	result := mustApply(t, []byte(stream), targetFor(t, "1.34"), Options{})
	if want := strings.Replace(stream, " *data", "\n  k: v", 1); string(result.Stream) != want || len(result.Warnings) != 1 {
		t.Errorf("got\n%s%s", result.Stream, describe(result))
	}
}

func TestHelm4Risk(t *testing.T) {
	const helm4 = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    " + engine.Helm4SourceAnnotation + ": web/a.yaml\ndata:\n  run: "
	for stream, want := range map[string]int{
		helm4 + ">\n    tar \\\n      /data\n": 1,
		helm4 + ">+\n    tar\n\n":              1,
		helm4 + ">\n    tar\n    /data\n":      0,
		helm4 + "|\n    tar \\\n      /data\n": 0,
		strings.Replace(helm4, engine.Helm4SourceAnnotation, "other", 1) + ">\n    tar \\\n      /data\n": 0,
	} {
		if result := mustApply(t, []byte(stream), targetFor(t, "1.34"), Options{}); strings.Count(string(describe(result)), "helm-reencoding: lossy") != want {
			t.Errorf("%q: got %s", stream, describe(result))
		}
	}
}

// caseInputs returns the input of every case, as a stream that another can follow.
func caseInputs(t *testing.T) [][]byte {
	t.Helper()
	paths, err := filepath.Glob(casesDir + "*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var inputs [][]byte
	for _, path := range paths {
		inputs = append(inputs, append([]byte("---\n"), readCase(t, path).files["in.yaml"]...))
	}
	return inputs
}

func TestWithNoRulesEveryByteComesBack(t *testing.T) {
	stream := slices.Concat(caseInputs(t)...)
	result := mustApply(t, stream, targetFor(t, "1.34"), Options{Disable: []string{"all"}})
	if !bytes.Equal(result.Stream, stream) || len(result.Findings) > 0 {
		t.Errorf("the stream changed, with %d findings", len(result.Findings))
	}
}

func TestMixedStreamsSettleInOneRunOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	inputs := caseInputs(t)
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		var stream []byte
		for range 6 {
			stream = append(stream, inputs[r.IntN(len(inputs))]...)
		}
		target := targetFor(t, fmt.Sprintf("1.%d", 16+r.IntN(22)))
		runtime.GOMAXPROCS(1)
		alone := mustApply(t, stream, target, Options{})
		runtime.GOMAXPROCS(4)
		if together := mustApply(t, stream, target, Options{}); !reflect.DeepEqual(alone, together) {
			t.Fatalf("seed %d: the result depends on the number of cores", seed)
		}
		if again := mustApply(t, alone.Stream, target, Options{}); !bytes.Equal(again.Stream, alone.Stream) {
			t.Fatalf("seed %d: a second run changes it:\n%s", seed, describe(again))
		}
	}
}

// CRLF keeps a stream from the quick parser, so this also shows that the shortcut hides no finding.
func TestLineEndsChangeNothingElse(t *testing.T) {
	crlf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }
	target := targetFor(t, "1.34")
	for _, input := range caseInputs(t) {
		want, got := mustApply(t, input, target, Options{}), mustApply(t, crlf(input), target, Options{})
		if !bytes.Equal(got.Stream, crlf(want.Stream)) || !slices.Equal(got.Told(), want.Told()) {
			t.Errorf("with CRLF\n%s%s\nwant\n%s%s", got.Stream, describe(got), want.Stream, describe(want))
		}
	}
}

// A large List is repaired item by item, and a small one whole.
func TestALargeListIsRepairedAsASmallOneIs(t *testing.T) {
	const ingress = `- apiVersion: extensions/v1beta1
  kind: Ingress
  metadata: {name: web}
  spec:
    backend: # stays
      serviceName: web
      servicePort: 80
# above the policy
- {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: web}}
- apiVersion: apps/v1beta2
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - name: web
          env:
          - {name: A, value: "1"}
          - {name: A, value: "2"}
`
	target := targetFor(t, "1.34")
	small := "apiVersion: v1\nkind: List\nitems:\n" + ingress + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: filler}, data: {a: FILLER}}\n"
	compact, err := yaml.YAMLToJSON([]byte(small))
	var indented bytes.Buffer
	if err = cmp.Or(err, json.Indent(&indented, compact, "", "    ")); err != nil {
		t.Fatal(err)
	}
	oneLine := strings.ReplaceAll(string(compact), "},{\"apiVersion", "}, {\"apiVersion")
	filler := strings.Repeat("x", 200<<10)
	for _, text := range []string{small, indented.String(), oneLine} {
		want := mustApply(t, []byte(text), target, Options{})
		got := mustApply(t, []byte(strings.Replace(text, "FILLER", filler, 1)), target, Options{})
		stream := strings.Replace(string(got.Stream), filler, "FILLER", 1)
		if stream != string(want.Stream) || !slices.Equal(got.Findings, want.Findings) || len(want.Findings) != 4 {
			t.Errorf("got\n%s%s\nwant\n%s%s", stream, describe(got), want.Stream, describe(want))
		}
	}
}

func TestPlainDocSpellsOutLinks(t *testing.T) {
	got := PlainDoc(engine.Rule{Doc: "See [the proxy](helm.md#the-proxy), [`patch`](#patch), [a bug](https://example.com/1) and `a[0]`.\n"})
	if got != "See the proxy (docs/helm.md#the-proxy), `patch`, a bug (https://example.com/1) and `a[0]`." {
		t.Errorf("got %s", got)
	}
}
