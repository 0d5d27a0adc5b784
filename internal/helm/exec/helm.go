// Package exec runs the user's own Helm: its command line, its process, its
// plugins and its post-renderer.
package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/chartshim/chartshim/internal/manifest"
)

// ExitError is a code to exit with, where Helm has said all there is to say.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("helm exited with code %d", e.Code) }

// killedBy is the code by which a shell tells of a signal.
func killedBy(signal syscall.Signal) *ExitError { return &ExitError{128 + int(signal)} }

// Helm is the user's own Helm. Close it after its last run.
type Helm struct {
	Process
	// Major and Minor are set by ReadVersion.
	Major, Minor int
	// Limits bound what is read from Helm and from the user's pipes.
	Limits manifest.Limits

	path string
	// name, if set, is what Helm is started under.
	name string
	// userEnviron is Environ before any change, and pluginPath the HELM_PLUGINS
	// that Helm would use by itself.
	userEnviron []string
	pluginPath  string
	folder      string

	mutex   sync.Mutex
	running *os.Process
}

// Find passes over chartshim itself, which may be linked under Helm's name.
func Find(process Process) (*Helm, error) {
	var candidates []string
	if named := cmp.Or(process.Getenv(realHelmVariable), process.Getenv("HELM_BIN")); named != "" {
		if _, err := osexec.LookPath(named); err != nil {
			return nil, fmt.Errorf("HELM_BIN: %w", err)
		}
		candidates = []string{named}
	}
	for _, folder := range filepath.SplitList(process.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			candidates = append(candidates, filepath.Join(folder, "helm"))
		}
	}
	for _, candidate := range candidates {
		if path, err := osexec.LookPath(candidate); err == nil && !IsSelf(path) {
			h := &Helm{Process: process, path: path, userEnviron: process.Environ}
			return h, h.countNesting()
		}
	}
	return nil, errors.New("there is no helm on PATH: install Helm 3 or 4, or name it in HELM_BIN")
}

// countNesting ends the loop that a script named helm makes by running the wrapper.
// Some nesting is sound: a plugin may call that script too.
func (h *Helm) countNesting() error {
	const variable, limit = "HELM_CHARTSHIM_DEPTH", 8
	depth, _ := strconv.Atoi(h.Getenv(variable))
	if depth >= limit {
		return fmt.Errorf("%s runs chartshim again: name the real Helm in HELM_BIN", h.path)
	}
	h.setenv(variable, strconv.Itoa(depth+1))
	return nil
}

// IsSelf reports whether a file is this program.
func IsSelf(path string) bool {
	executable, _ := os.Executable()
	self, selfErr := os.Stat(executable)
	other, otherErr := os.Stat(path)
	return selfErr == nil && otherErr == nil && os.SameFile(self, other)
}

// ForwardSignals hands signals to Helm while it runs, and ends the context at the first.
func (h *Helm) ForwardSignals(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		for s := range signals {
			number, _ := s.(syscall.Signal)
			h.mutex.Lock()
			cancel(killedBy(number))
			if h.running != nil {
				_ = h.running.Signal(s) // fails on Windows, whose console has told Helm itself
			}
			h.mutex.Unlock()
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}

// Run runs Helm to its end. Even after a signal, that is Helm's to choose.
func (h *Helm) Run(ctx context.Context, words []string, stdout, stderr io.Writer) error {
	command := osexec.Command(h.path, words...)
	command.Args[0] = cmp.Or(h.name, h.path)
	command.Env, command.Stdin, command.Stdout, command.Stderr = h.Environ, h.Stdin, stdout, stderr
	h.mutex.Lock()
	err := context.Cause(ctx)
	if err == nil {
		err = command.Start()
		h.running = command.Process
	}
	h.mutex.Unlock()
	if err != nil {
		return err
	}
	err = command.Wait()
	if exit, ok := errors.AsType[*osexec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return killedBy(status.Signal())
		}
		return &ExitError{exit.ExitCode()}
	}
	return err
}

// Show runs Helm for the user.
func (h *Helm) Show(ctx context.Context, words []string) error {
	return h.Run(ctx, words, h.Stdout, h.Stderr)
}

// QuietError is an ExitError whose reason the user has not seen.
type QuietError struct {
	*ExitError
	Stderr []byte
}

// Ask runs Helm out of the user's sight. Helm's own failure is a *QuietError.
func (h *Helm) Ask(ctx context.Context, words ...string) ([]byte, error) {
	if h.Getenv("GOGC") == "" { // such a run holds less than the real one, so it can collect less often
		defer func(environ []string) { h.Environ = environ }(h.Environ)
		h.setenv("GOGC", "200")
	}
	var stdout, stderr bytes.Buffer
	err := h.Run(ctx, words, &stdout, &stderr)
	if exit, ok := errors.AsType[*ExitError](err); ok && ctx.Err() == nil {
		return nil, &QuietError{exit, stderr.Bytes()}
	}
	return stdout.Bytes(), cmp.Or(context.Cause(ctx), err)
}

// ReadVersion asks Helm which it is, and refuses one that is too old.
func (h *Helm) ReadVersion(ctx context.Context) error {
	if h.AtLeast(3, 9) { // it is known
		return nil
	}
	answer, err := h.Ask(ctx, "version", "--short")
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(string(answer), "v%d.%d", &h.Major, &h.Minor); err != nil || !h.AtLeast(3, 9) {
		return fmt.Errorf("%s says it is %q, but Helm 3.9 or later is needed", h.path, bytes.TrimSpace(answer))
	}
	return nil
}

// AtLeast reports whether Helm is that release or a later one.
func (h *Helm) AtLeast(major, minor int) bool {
	return h.Major > major || h.Major == major && h.Minor >= minor
}

// setenv sets a variable for each later run of Helm.
func (h *Helm) setenv(name, value string) {
	h.Environ = append(slices.Clip(h.Environ), name+"="+value)
}

// Process is the surroundings that Helm is run in.
type Process struct {
	// Environ holds NAME=value entries, as os.Environ gives them.
	Environ        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Findings is where chartshim itself tells, and Stderr where Helm does.
	Findings io.Writer
}

// Getenv returns a variable's value, or "".
func (p Process) Getenv(name string) string {
	for _, entry := range slices.Backward(p.Environ) {
		// Windows spells it Path.
		if key, value, _ := strings.Cut(entry, "="); key == name || os.PathSeparator == '\\' && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
