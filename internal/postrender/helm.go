package postrender

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	"github.com/chartshim/chartshim/internal/plan"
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
func (h *Helm) Previews() bool { return h.line.Command == "template" }

// become gives this process Helm's variables and directory, by which its kubeconfig and its login are found.
func (h *Helm) become(ctx context.Context, isParent bool) error {
	if isParent { // they are this process's already
		return nil
	}
	environ, environErr := h.process.EnvironWithContext(ctx)
	directory, directoryErr := h.process.CwdWithContext(ctx)
	if err := errors.Join(environErr, directoryErr); err != nil {
		return fmt.Errorf("Helm's variables are out of sight: %w", err)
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
		return nil, errors.New("Helm's kubeconfig is a pipe, which it has read to the end")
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

// learn has Helm render the chart again, in a dry run, for what a post-renderer is not shown. It reports whether that worked.
func (h *Helm) learn(ctx context.Context, in *plan.Input, wanted action.Repairs) bool {
	if h.executable == "" || h.line.ReadsOnce("values set-file ca-file cert-file key-file keyring") || in.Release.Name == "" {
		return false
	}
	program, err := exec.Find(exec.Process{Environ: append(os.Environ(), "HELM_BIN="+h.executable), Stdout: io.Discard, Stderr: io.Discard})
	if err != nil {
		return false
	}
	defer program.Close()
	line := h.line.Without("post-renderer post-renderer-args dependency-update")
	if line.Command == "template" {
		line = cli.AsUpgrade(line)
	}
	helm, err := cli.New(ctx, program, line)
	if err != nil {
		return false
	}
	rendered, err := helm.Render(ctx, cli.Setting{
		Target: in.Target, Options: in.Options, Namespace: in.Release.Namespace, KeepKubeVersion: true,
		Upgrading: in.On(in.History).Operation == action.Upgrade, Ahead: func(*action.Rendered) {},
	})
	if err == nil {
		_, err = helm.Prepare(ctx, rendered, action.Repairs{Original: true, StoredAPIs: wanted.StoredAPIs})
	}
	if err != nil {
		return false
	}
	in.Chart.Original, in.Chart.Hidden, in.Chart.Hooks = rendered.Original, rendered.Hidden, rendered.Hooks
	for _, hook := range rendered.Hooks {
		in.Chart.FixedHooks = append(in.Chart.FixedHooks, hook.Manifest)
	}
	return true
}
