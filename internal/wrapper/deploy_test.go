package wrapper

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli/fake"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
)

const (
	claim    = "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"
	settings = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  a: b\n  a: c\n"
)

var errStopped = errors.New("a finding stops the run")

// clusterWithClaim has the release web, with a PVC. It fails the test on any write.
func clusterWithClaim(t *testing.T, status string) (kubeconfig string) {
	t.Helper()
	record := base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, fmt.Appendf(nil, `{"manifest":%q}`, claim)))
	answers := map[string]string{
		"/version": `{"gitVersion":"v1.34.3","major":"1","minor":"34"}`, "/api": `{"versions":["v1"]}`, "/apis": `{}`,
		"/api/v1":                                                `{"groupVersion":"v1","resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true},{"name":"persistentvolumeclaims","kind":"PersistentVolumeClaim","namespaced":true}]}`,
		"/api/v1/namespaces/default/secrets":                     `{"items":[{"metadata":{"labels":{"version":"1","status":"` + status + `"}},"data":{"release":"` + record + `"}}]}`,
		"/api/v1/namespaces/default/configmaps":                  `{"items":[]}`,
		"/api/v1/namespaces/default/persistentvolumeclaims":      `{"items":[]}`,
		"/api/v1/namespaces/default/persistentvolumeclaims/data": `{"metadata":{"name":"data","namespace":"default","uid":"1"}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch answer, known := answers[r.URL.Path]; {
		case r.URL.Query().Get("labelSelector") == "owner=chartshim-replaced,name=web":
			fmt.Fprint(w, `{}`)
		case r.Method != http.MethodGet && !r.URL.Query().Has("dryRun"):
			t.Errorf("it wrote: %s %s", r.Method, r.URL.Path)
		case r.Method == http.MethodPost:
			_, _ = io.Copy(w, r.Body)
		case known:
			fmt.Fprint(w, answer)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	text := `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "` + server.URL + `"}}]}`
	if err := os.WriteFile(kubeconfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return kubeconfig
}

func TestHelmRunsOnlyOnceThePlanIsApproved(t *testing.T) {
	for name, c := range map[string]struct {
		helm                 fake.Helm
		status               string
		planOnly             bool
		calls, fails, stored string
	}{
		"a sound upgrade":         {helm: fake.Helm{Stream: claim + settings}, calls: "render run", stored: "data:\n  a: c\n"},
		"a plan":                  {helm: fake.Helm{Stream: claim + settings}, planOnly: true, calls: "render"},
		"a loss":                  {helm: fake.Helm{Stream: settings}, calls: "render", fails: errStopped.Error()},
		"a pending release":       {helm: fake.Helm{Stream: claim}, status: "pending-upgrade", fails: errStopped.Error()},
		"a render that has moved": {helm: fake.Helm{Stream: claim + settings, Again: settings}, calls: "render run", fails: "no longer renders PersistentVolumeClaim/data"},
		"a plan of no revision":   {helm: fake.Helm{Command: action.Action{Operation: action.Rollback, Revision: 7}}, planOnly: true, fails: "no such revision"},
	} {
		t.Run(name, func(t *testing.T) {
			helm := &c.helm
			helm.Command.Operation, helm.Command.Release = cmp.Or(helm.Command.Operation, action.Upgrade), object.Release{Name: "web"}
			stops := func(f engine.Finding) bool { return f.Stops }
			s := &session{
				program: &exec.Helm{}, helm: helm, getenv: func(string) string { return "" }, told: map[engine.Finding]bool{},
				line: exec.ParseLine([]string{"upgrade", "web", "c", "--kubeconfig", clusterWithClaim(t, cmp.Or(c.status, "deployed"))}, isWrapped),
				Settings: Settings{
					PlanOnly: c.planOnly, Planned: func(*plan.Plan) {}, Starting: func() {}, Progress: func(string) {}, Concerns: func(string) {}, Note: func(string) {}, Fails: stops,
					Report: func(_ *capabilities.Target, result *engine.Result) error {
						return map[bool]error{true: errStopped}[slices.ContainsFunc(result.Findings, stops)]
					},
				},
			}
			err := s.deploy(t.Context())
			if (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
				t.Errorf("got %v, want %q", err, c.fails)
			}
			if calls := strings.Join(helm.Calls, " "); calls != c.calls || !strings.HasSuffix(helm.Applied, c.stored) || c.stored == "" && helm.Applied != "" {
				t.Errorf("Helm was asked to %s, and applied %q", calls, helm.Applied)
			}
		})
	}
}

func TestPlanRunsNoOtherCommand(t *testing.T) {
	for _, line := range []string{"", "list", "repo add a b", "template web c", "upgrade web", "rollback web 1 2", "uninstall --help web", "test web"} {
		if err := Plan(t.Context(), strings.Fields(line), exec.Process{}, nil); err == nil || !strings.Contains(err.Error(), "plan takes a whole Helm command") {
			t.Errorf("%q: %v", line, err)
		}
	}
}
