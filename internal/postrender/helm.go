package postrender

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// action reads Helm's line. helm-diff renders with `template`, and has to get the stream of the upgrade.
func (h *Helm) action() action.Action {
	a := cli.ActionOf(h.line, h.major, 0)
	if h.line.Command == "template" {
		a.Operation, a.Install, a.Replace, a.CreateNamespace, a.DryRun = action.Upgrade, true, false, true, action.ServerDryRun
		a.Release.Name = cmp.Or(a.Release.Name, "release-name")
	}
	return a
}

// Previews reports whether Helm deploys nothing of the stream, and is not meant to fail where a deployment would.
func (h *Helm) Previews() bool {
	return h.line.Command == "template" && cli.NeedsCluster(h.line, h.major)
}

// become gives this process Helm's variables and directory, by which its kubeconfig and its login are found.
func (h *Helm) become(ctx context.Context, isParent bool) error {
	if isParent { // they are this process's already
		return nil
	}
	environ, environErr := h.process.EnvironWithContext(ctx)
	directory, directoryErr := h.process.CwdWithContext(ctx)
	if err := errors.Join(environErr, directoryErr); err != nil {
		return fmt.Errorf("the variables of Helm are out of sight: %w", err)
	}
	os.Clearenv()
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // Helm could not read one with no name either
	}
	if home, err := os.UserHomeDir(); err == nil {
		clientcmd.RecommendedHomeFile = filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
	}
	return os.Chdir(directory)
}

// loginLimit is long enough for a person with a second factor. Helm itself would wait for ever.
const loginLimit = 2 * time.Minute

// connect asks Helm's own cluster, and never another.
func (h *Helm) connect(ctx context.Context) (*Cluster, error) {
	if h.line.ReadsOnce("kubeconfig kube-ca-file") || slices.ContainsFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), exec.ReadsOnce) {
		return nil, errors.New("the kubeconfig is a pipe, which Helm has read to the end")
	}
	connection, err := cluster.Load(exec.ClusterOptions(h.line, os.Getenv))
	if err != nil {
		return nil, err
	}
	if connection.Config.ExecProvider == nil {
		return discover(ctx, connection)
	}
	// Stdin was the stream. client-go hands a credential plugin these two.
	if keyboard, screen := openTerminal(); keyboard != nil && screen != nil {
		defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
		os.Stdin, os.Stderr = keyboard, screen
	} else if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil { // or Helm would wait for one that hangs, which holds its pipe
		defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
		os.Stderr = null
	}
	var found *Cluster
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = discover(ctx, connection)
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-time.After(loginLimit):
		return nil, fmt.Errorf("the login took more than %s", loginLimit)
	}
}
