package rules

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

var update = flag.Bool("update", false, "write out.yaml and findings into the cases")

const casesDir = "../../testdata/rules/"

// TestCases runs testdata/rules/RULE/NAME.txtar. Each holds in.yaml and, optionally,
// options: JSON of Options, KubeVersion, APIVersions, Complete and Partial; and
// crds.yaml, the CRDs that the target has. What must come of it is in findings
// and, unless the stream stays as it is, out.yaml.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob(casesDir + "*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), casesDir), ".txtar"), func(t *testing.T) {
			c := readCase(t, path)
			result := c.run(t, c.files["in.yaml"])
			got := []txtar.File{{Name: "out.yaml", Data: result.Stream}, {Name: "findings", Data: describe(result)}}
			if bytes.Equal(result.Stream, c.files["in.yaml"]) {
				got[0].Data = nil
			}
			if *update {
				c.store(t, got)
			}
			for _, file := range got {
				if want := c.files[file.Name]; !bytes.Equal(file.Data, want) {
					t.Errorf("%s is\n%s\nwant\n%s", file.Name, file.Data, want)
				}
			}
			if again := c.run(t, result.Stream); !bytes.Equal(again.Stream, result.Stream) {
				t.Errorf("a second run changes it to\n%s", again.Stream)
			}
		})
	}
}

type testCase struct {
	path    string
	archive *txtar.Archive
	files   map[string][]byte
	target  *capabilities.Target
	options Options
	policy  engine.Policy
}

func readCase(t *testing.T, path string) *testCase {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := &testCase{path: path, archive: archive, files: map[string][]byte{}}
	for _, file := range archive.Files {
		c.files[file.Name] = file.Data
	}
	settings := struct {
		Options
		KubeVersion string
		APIVersions []string
		Complete    bool
		Partial     bool
	}{KubeVersion: "1.34"}
	if text := c.files["options"]; text != nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&settings); err != nil {
			t.Fatal(err)
		}
	}
	c.target, c.options, c.policy.Partial = targetFor(t, settings.KubeVersion), settings.Options, settings.Partial
	c.target = targetcrds.With(c.target.WithAPIVersions(settings.APIVersions...), string(c.files["crds.yaml"]))
	if settings.Complete {
		c.target = targetcrds.AsComplete(c.target)
	}
	return c
}

func (c *testCase) store(t *testing.T, results []txtar.File) {
	t.Helper()
	inputs := []txtar.File{{Name: "options", Data: c.files["options"]}, {Name: "crds.yaml", Data: c.files["crds.yaml"]}, {Name: "in.yaml", Data: c.files["in.yaml"]}}
	c.archive.Files = nil
	for _, file := range append(inputs, results...) {
		if c.files[file.Name] = file.Data; len(file.Data) > 0 {
			c.archive.Files = append(c.archive.Files, file)
		}
	}
	if err := os.WriteFile(c.path, txtar.Format(c.archive), 0o600); err != nil {
		t.Fatal(err)
	}
}

func describe(result *engine.Result) []byte {
	var text []byte
	for _, f := range result.Findings {
		text = fmt.Appendf(text, "%d: %s/%s: %s: %s: %s\n", f.Line, f.Kind, f.Name, f.Rule, f.Outcome, f.Message)
	}
	for _, warning := range result.Warnings {
		text = fmt.Appendf(text, "warning: %s\n", warning)
	}
	return text
}

func targetFor(t testing.TB, kubeVersion string) *capabilities.Target {
	t.Helper()
	target, err := capabilities.ForVersion(kubeVersion)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func mustApply(t testing.TB, stream []byte, target *capabilities.Target, options Options) *engine.Result {
	t.Helper()
	result, err := apply(stream, target, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func apply(stream []byte, target *capabilities.Target, options Options) (*engine.Result, error) {
	return options.Engine(target).Repair(engine.Policy{}, engine.File{Text: stream})
}

func (c *testCase) run(t *testing.T, stream []byte) *engine.Result {
	t.Helper()
	if err := c.options.Validate(); err != nil {
		t.Fatal(err)
	}
	result, err := c.options.Engine(c.target).Repair(c.policy, engine.File{Text: stream})
	if err != nil {
		t.Fatal(err)
	}
	return result
}
