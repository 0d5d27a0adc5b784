// Package wrapper is `chartshim helm`. It runs the user's own Helm, and does
// around it what a post-renderer cannot: it shows charts a version that they can
// read, repairs stored releases, and reaches crds/ and Helm 3's hooks.
package wrapper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/transforms"
)

// Settings are chartshim's own options, and its ways to tell the user.
type Settings struct {
	Options         transforms.Options
	KeepKubeVersion bool
	// FromCluster and Offline give `helm template` a target. Offline returns nil if none is set.
	FromCluster bool
	Offline     func(context.Context) (*capabilities.Target, error)

	// Fails reports whether a finding is to stop the run.
	Fails func(transforms.Finding) bool
	// Report shows a result, and returns an error if a finding Fails.
	Report func(*capabilities.Target, *transforms.Result) error
	// Note says what the wrapper itself has done.
	Note func(string)
}

// subcommand is one that needs the wrapper.
type subcommand struct {
	minOperands, maxOperands int
	run                      func(*session, context.Context) error
}

func subcommandOf(name string) (subcommand, bool) {
	const many = 1 << 30
	sub, ok := map[string]subcommand{
		"install":      {1, 2, (*session).deploy},
		"upgrade":      {2, 2, (*session).deploy},
		"template":     {1, 2, (*session).template},
		"rollback":     {1, 2, (*session).rollback},
		"uninstall":    {1, many, (*session).uninstall},
		"test":         {1, 1, (*session).test},
		restoreCommand: {0, many, (*session).restore},
	}[name]
	return sub, ok
}

func isWrapped(name string) bool {
	_, ok := subcommandOf(name)
	return ok
}

// Run runs a Helm command line. It calls load only for a subcommand that needs
// the wrapper. Where Helm fails, the error is an *ExitError.
func Run(ctx context.Context, args []string, process Process, load func() (Settings, error)) error {
	if len(args) > 0 {
		if file, ok := strings.CutPrefix(args[len(args)-1], callbackFlag); ok {
			return callBack(file, process)
		}
	}
	helm, err := findHelm(process)
	if err != nil {
		return err
	}
	ctx, stop := helm.forwardSignals(ctx)
	defer stop()

	line := parseCommandLine(args)
	sub, wrapped := subcommandOf(line.command)
	operands := len(line.operands())
	if line.doubtful != "" && (wrapped && operands > sub.maxOperands || !wrapped && operands > 0 && isWrapped(line.operands()[0])) {
		// A later Helm may take this line, which must not run unrepaired.
		return fmt.Errorf("cannot tell Helm's arguments from its flags: if %s takes a value, write %[1]s=VALUE", line.doubtful)
	}
	if !wrapped || line.on("help") && line.command != restoreCommand || operands < sub.minOperands || operands > sub.maxOperands {
		return helm.show(ctx, args)
	}

	s := &session{helm: helm, line: line, userEnviron: process.Environ}
	if s.Settings, err = load(); err != nil {
		return err
	}
	defer s.close()
	if err = s.spoolInputs(ctx); err == nil {
		err = sub.run(s, ctx)
	}
	if failure, ok := errors.AsType[*quietError](err); ok {
		_, _ = process.Stderr.Write(failure.stderr) // there is nowhere else to tell
		return failure.ExitError
	}
	if _, fromHelm := errors.AsType[*ExitError](err); err != nil && !fromHelm && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// session is one wrapped command.
type session struct {
	Settings
	helm *helm
	// line is the user's, as adjusted so far.
	line        commandLine
	userEnviron []string

	// These are set by connect.
	client    *cluster.Client
	target    *capabilities.Target
	namespace string

	// pluginPath is the HELM_PLUGINS that Helm would use by itself.
	pluginPath string
	folder     string
	cleanups   []func() error
}

func (s *session) close() {
	for _, cleanup := range s.cleanups {
		_ = cleanup() // they only close listeners
	}
	if s.folder != "" {
		if err := os.RemoveAll(s.folder); err != nil {
			s.Note(fmt.Sprintf("a temporary folder is left: %v", err))
		}
	}
}

// tempDir makes a folder that only this user can read, and that close removes.
func (s *session) tempDir() (string, error) {
	if s.folder == "" {
		base, err := filepath.Abs(os.TempDir())
		if err != nil {
			return "", err
		}
		if s.folder, err = os.MkdirTemp(base, "chartshim-"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(s.folder, "")
}

func (s *session) tempFile(name string, data []byte) (string, error) {
	folder, err := s.tempDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, name)
	return path, os.WriteFile(path, data, 0o600)
}
