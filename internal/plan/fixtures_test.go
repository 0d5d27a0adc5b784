package plan_test

import (
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/diff"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/fixture"
)

var update = flag.Bool("update", false, "write each fixture's plan as it is now")

// eachFixture visits those that were recorded from the end-to-end tests. Each directory has the cases of one rule.
func eachFixture(t *testing.T, visit func(t *testing.T, path string, f *fixture.Fixture)) {
	t.Helper()
	paths, _ := filepath.Glob("../../testdata/plans/*/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+strings.TrimSuffix(filepath.Base(path), ".json"), func(t *testing.T) {
			t.Parallel()
			f := new(fixture.Fixture)
			text, err := os.ReadFile(path)
			if err == nil {
				err = json.Unmarshal(text, f)
			}
			if err != nil {
				t.Fatal(err)
			}
			visit(t, path, f)
		})
	}
}

func build(t *testing.T, f *fixture.Fixture) *plan.Plan {
	t.Helper()
	built, err := f.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func TestRecordedPlans(t *testing.T) {
	eachFixture(t, func(t *testing.T, path string, f *fixture.Fixture) {
		switch got := fixture.Describe(build(t, f), f.Input); {
		case slices.Equal(got, f.Want):
		case *update:
			f.Want = got
			if err := os.WriteFile(path, f.Marshal(), 0o600); err != nil {
				t.Fatal(err)
			}
		default:
			t.Errorf("the plan differs:\n%s", diff.Whole(strings.Join(f.Want, "\n"), strings.Join(got, "\n")))
		}
	})
}

// Unknown is not absent: with each read failing in turn, a stop for a loss may change its words, but the run must still stop.
func TestAFailedReadLiftsNoLoss(t *testing.T) {
	isLoss := func(f engine.Finding) bool {
		return f.Stops && (f.Rule == "data-loss" || f.Rule == "destructive-hook") && slices.Contains([]string{"PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"}, f.Kind)
	}
	eachFixture(t, func(t *testing.T, _ string, f *fixture.Fixture) {
		if f.Input.Operation != action.Upgrade || f.Input.Atomic || f.Input.CleanupOnFail || len(f.Input.History) == 0 || !slices.ContainsFunc(build(t, f).Findings, isLoss) {
			return
		}
		f.Lenient = true
		for key, response := range maps.Clone(f.Responses) {
			if !strings.HasPrefix(key, "get ") && !strings.HasPrefix(key, "list ") && !strings.HasPrefix(key, "list-metadata ") {
				continue
			}
			f.Responses[key] = cluster.Response{Resource: response.Resource, ClusterScoped: response.ClusterScoped, Rejection: cluster.RejectionOf(errors.New("the server is down"))}
			if built := build(t, f); !slices.ContainsFunc(built.Findings, func(f engine.Finding) bool { return f.Stops }) {
				t.Errorf("where %q fails, the run goes on:\n%s", key, strings.Join(fixture.Describe(built, f.Input), "\n"))
			}
			f.Responses[key] = response
		}
	})
}
