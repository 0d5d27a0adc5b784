package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// caseInput returns the stream of one of the rules' cases.
func caseInput(t *testing.T, name string) string {
	t.Helper()
	archive, err := os.ReadFile(harness.Path("testdata/rules/" + name + ".txtar"))
	harness.Check(t, err)
	_, stream, _ := strings.Cut(string(archive), "-- in.yaml --\n")
	stream, _, _ = strings.Cut(stream, "\n-- ")
	return stream + "\n"
}

func TestWhatAServerTakesWithoutEffect(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	namespace := cluster.Namespace(t)
	cluster.Kubectl(t, "create", "serviceaccount", "default", "--namespace="+namespace).Run() // a Pod needs it, and it may be there
	create := func(manifest string) *harness.Cmd {
		return cluster.Kubectl(t, "create", "--namespace="+namespace, "--dry-run=server", "-f-").Stdin(manifest)
	}
	repair := func(manifest string, flags ...string) harness.Result {
		return harness.Command(t, harness.Chartshim(t), "--kube-version=1.34").With(flags...).Stdin(manifest).Succeeds()
	}

	t.Run("each warning is foretold", func(t *testing.T) {
		for document := range strings.SplitSeq(caseInput(t, "dead-field/stays-advice")+"---\n"+caseInput(t, "deprecated-api/endpoints"), "---\n") {
			warned, advised := create(document).Succeeds().Stderr, repair(document).Stderr
			if warnings := strings.Count(warned, "Warning:"); warnings == 0 || strings.Count(advised, ": advice:") < warnings {
				t.Errorf("the server says\n%schartshim says\n%s", warned, advised)
			}
		}
	})

	t.Run("dead-field", func(t *testing.T) {
		given := caseInput(t, "dead-field/enabled")
		if warned := create(given).Succeeds().Stderr; !strings.Contains(warned, "seccomp") {
			t.Errorf("the server does not warn of the annotations: %s", warned)
		}
		woken := create(repair(given, "--enable=dead-field").Stdout).With("-o=jsonpath={..seccompProfile.type} {..publishNotReadyAddresses} ").Succeeds()
		if got, want := strings.Join(strings.Fields(woken.Stdout), " "), "Unconfined true"; woken.Stderr != "" || !strings.Contains(got, "RuntimeDefault") || !strings.HasSuffix(got, want) {
			t.Errorf("the server stores %q, and says %q", got, woken.Stderr)
		}
	})

	t.Run("empty-value", func(t *testing.T) {
		given := caseInput(t, "empty-value/limits")
		create(given).Fails("cpu limit of 0", "must be equal to example.com/gpu limit")
		create(repair(given).Stdout).OK()
	})

	t.Run("trailing colon", func(t *testing.T) {
		given := strings.Replace(caseInput(t, "empty-value/limits"), "      image: web\n", "      image: web\n      args:\n        - --listen=:\n", 1)
		create(given).Fails("args")
		if got := create(repair(given).Stdout).With("-o=jsonpath={..args[0]}").OK(); got != "--listen=:" {
			t.Errorf("the argument is %q", got)
		}
	})
}
