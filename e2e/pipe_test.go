package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// Only a real process gets the signal with which Go would otherwise end it.
func TestClosedPipeIsExit2(t *testing.T) {
	reader, writer, err := os.Pipe()
	harness.Check(t, err)
	defer writer.Close()
	harness.Check(t, reader.Close())

	var stderr strings.Builder
	filter := exec.Command(harness.Chartshim(t), "--kube-version", "1.34")
	filter.Env = []string{}
	filter.Stdin = strings.NewReader("apiVersion: v1\nkind: Namespace\nmetadata: {name: web}\n")
	filter.Stdout, filter.Stderr = writer, &stderr
	if err := filter.Run(); filter.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), "cannot write the output") {
		t.Errorf("got %v: %s", err, &stderr)
	}
}
