package rules

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

func TestConversionsFollowARecordedCluster(t *testing.T) {
	autoscaler := func(resource string) string {
		return `{apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, metadata: {name: a},
 spec: {metrics: [{type: Resource, resource: {name: ` + resource + `, targetAverageUtilization: 60}}]}}` + "\n"
	}
	const widget = "{apiVersion: example.com/v1beta1, kind: Widget, metadata: {name: a}}\n"
	for _, test := range []struct {
		name, served, input string
		outcome             engine.Outcome
		want                string
	}{
		{"only CPU fits v1", "autoscaling/v1 autoscaling/v2beta2", autoscaler("cpu"), engine.Fixed, "{targetCPUUtilizationPercentage: 60}"},
		{"memory takes the beta", "autoscaling/v1 autoscaling/v2beta2", autoscaler("memory"), engine.Fixed, "autoscaling/v2beta2"},
		{"memory does not fit v1", "autoscaling/v1", autoscaler("memory"), engine.Unfixed, autoscaler("memory")},
		{"a beta that is on stays", "autoscaling/v2 autoscaling/v2beta1", autoscaler("cpu"), "", autoscaler("cpu")},
		{"a renamed version that is on stays", "example.com/v1beta1/Widget", widget, "", widget},
		{"a renamed version that is gone moves", "example.com/v1/Widget", widget, engine.Fixed, "example.com/v1,"},
	} {
		t.Run(test.name, func(t *testing.T) {
			target, err := capabilities.New("1.22", strings.Fields(test.served))
			if err != nil {
				t.Fatal(err)
			}
			result := mustApply(t, []byte(test.input), target, Options{Renames: apis.Renames{{Kind: "Widget", From: "example.com/v1beta1", To: "example.com/v1"}}})
			var outcome engine.Outcome
			for _, finding := range result.Findings {
				outcome += finding.Outcome
			}
			if outcome != test.outcome || !strings.Contains(string(result.Stream), test.want) {
				t.Errorf("got\n%s%swant %q and %s", result.Stream, describe(result), test.outcome, test.want)
			}
		})
	}
}

// This is no case in testdata, since each of those has to be accepted by a server.
func TestAnIngressKeepsItsPlaceholders(t *testing.T) {
	const input = `apiVersion: extensions/v1beta1
kind: Ingress
metadata:
  name: web
spec:
  tls:
    - secretName: ${APP}-tls
  rules:
    - http:
        paths:
          - path: ${BASE_PATH}
            backend: {serviceName: web, servicePort: 80}
`
	got := string(mustApply(t, []byte(input), targetFor(t, "1.34"), Options{}).Stream)
	for _, want := range []string{"networking.k8s.io/v1\n", "secretName: ${APP}-tls\n", "path: ${BASE_PATH}\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

// When the lifetimes are regenerated, this names the conversions that a new release needs.
func TestEveryRemovedAPIHasAConversion(t *testing.T) {
	// Reviews are requests, which no server stores.
	exempt := func(kind string) bool { return strings.HasSuffix(kind, "Review") }
	for minor := lifecycle.Oldest; minor <= lifecycle.Newest; minor++ {
		target := targetFor(t, fmt.Sprint("1.", minor))
		for earlier := lifecycle.Oldest; earlier < minor; earlier++ {
			for _, entry := range lifecycle.Defaults(earlier) {
				apiVersion, kind := path.Dir(entry), path.Base(entry)
				if _, builtIn := lifecycle.Served(apiVersion, kind); !builtIn || exempt(kind) || target.Serves(apiVersion, kind) {
					continue
				}
				hasSuccessor := slices.ContainsFunc(lifecycle.Versions(kind), func(version string) bool { return target.Serves(version, kind) })
				if hasSuccessor && convert.Successor(kind, apiVersion, target) == "" {
					t.Errorf("1.%d: nothing converts %s", minor, entry)
				}
			}
		}
	}
}

// Whatever is put wherever in an old object, the run succeeds and a second changes nothing.
func TestConversionsSurviveMalformedObjects(t *testing.T) {
	const mutationsPerObject = 5
	random := rand.New(rand.NewPCG(1, 2))
	oddities := []string{"null", `""`, "text", "0", "true", "{}", "[]", "[null]", "[{}]", "{type: object}"}
	for _, rule := range []string{"api-version", "stale-body", "removed-kind"} {
		files, err := filepath.Glob(casesDir + rule + "/*.txtar")
		if err != nil || len(files) == 0 {
			t.Fatalf("no cases: %v", err)
		}
		for _, file := range files {
			c := readCase(t, file)
			c.options.Disable, c.options.Enable = []string{engine.AllRules}, []string{"api-version", "stale-body", "removed-kind"}
			for text := range strings.SplitSeq(string(c.files["in.yaml"]), "\n---\n") {
				if strings.Contains(text, "kind: List\n") {
					continue // an item that is no object is an error
				}
				for range mutationsPerObject {
					document := yaml.MustParse(text)
					var nodes []*tree.Node
					for key, value := range (*tree.Node)(document.YNode()).Fields() {
						if key != "apiVersion" && key != "kind" {
							value.Walk(func(n *tree.Node) { nodes = append(nodes, n) })
						}
					}
					*nodes[random.IntN(len(nodes))] = tree.Node(*yaml.MustParse("a: " + oddities[random.IntN(len(oddities))]).YNode().Content[1])
					checkSettles(t, c, document.MustString())
				}
			}
		}
	}
}

func checkSettles(t *testing.T, c *testCase, input string) {
	t.Helper()
	first, err := apply([]byte(input), c.target, c.options)
	if err != nil {
		t.Errorf("%v, for\n%s", err, input)
		return
	}
	if second := mustApply(t, first.Stream, c.target, c.options); !bytes.Equal(second.Stream, first.Stream) {
		t.Errorf("a second run changes\n%s\nto\n%s", first.Stream, second.Stream)
	}
}
