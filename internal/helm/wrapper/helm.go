package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// ExitError is a code to exit with, where Helm has said all there is to say.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("helm exited with code %d", e.Code) }

// killedBy is the code by which a shell tells of a signal.
func killedBy(signal syscall.Signal) *ExitError { return &ExitError{128 + int(signal)} }

// helm is the user's own Helm.
type helm struct {
	Process
	path         string
	major, minor int

	mutex   sync.Mutex
	running *os.Process
}

// findHelm passes over chartshim itself, which may be linked under Helm's name.
func findHelm(process Process) (*helm, error) {
	var candidates []string
	if named := process.getenv("HELM_BIN"); named != "" {
		if _, err := exec.LookPath(named); err != nil {
			return nil, fmt.Errorf("HELM_BIN: %w", err)
		}
		candidates = []string{named}
	}
	for _, folder := range filepath.SplitList(process.getenv("PATH")) {
		if filepath.IsAbs(folder) {
			candidates = append(candidates, filepath.Join(folder, "helm"))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && !isSelf(path) {
			h := &helm{Process: process, path: path}
			return h, h.countNesting()
		}
	}
	return nil, errors.New("there is no helm on PATH: install Helm 3 or 4, or name it in HELM_BIN")
}

// countNesting ends the loop that a script named helm makes by running the wrapper.
// Some nesting is sound: a plugin may call that script too.
func (h *helm) countNesting() error {
	const variable, limit = "HELM_CHARTSHIM_DEPTH", 8
	depth, _ := strconv.Atoi(h.getenv(variable))
	if depth >= limit {
		return fmt.Errorf("%s runs chartshim again: name the real Helm in HELM_BIN", h.path)
	}
	h.setenv(variable, strconv.Itoa(depth+1))
	return nil
}

func isSelf(path string) bool {
	executable, _ := os.Executable()
	self, selfErr := os.Stat(executable)
	other, otherErr := os.Stat(path)
	return selfErr == nil && otherErr == nil && os.SameFile(self, other)
}

// forwardSignals hands signals to Helm while it runs, and ends the context at the first.
func (h *helm) forwardSignals(parent context.Context) (ctx context.Context, stop func()) {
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

// run runs Helm to its end. Even after a signal, that is Helm's to choose.
func (h *helm) run(ctx context.Context, words []string, stdout, stderr io.Writer) error {
	command := exec.Command(h.path, words...)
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
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return killedBy(status.Signal())
		}
		return &ExitError{exit.ExitCode()}
	}
	return err
}

// show runs Helm for the user.
func (h *helm) show(ctx context.Context, words []string) error {
	return h.run(ctx, words, h.Stdout, h.Stderr)
}

// quietError is an ExitError whose reason the user has not seen.
type quietError struct {
	*ExitError
	stderr []byte
}

// ask runs Helm out of the user's sight. Helm's own failure is a *quietError.
func (h *helm) ask(ctx context.Context, words ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	err := h.run(ctx, words, &stdout, &stderr)
	if exit, ok := errors.AsType[*ExitError](err); ok && ctx.Err() == nil {
		return nil, &quietError{exit, stderr.Bytes()}
	}
	return stdout.Bytes(), cmp.Or(context.Cause(ctx), err)
}

func (h *helm) readVersion(ctx context.Context) error {
	answer, err := h.ask(ctx, "version", "--short")
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(string(answer), "v%d.%d", &h.major, &h.minor); err != nil || !h.atLeast(3, 9) {
		return fmt.Errorf("%s says it is %q, but Helm 3.9 or later is needed", h.path, bytes.TrimSpace(answer))
	}
	return nil
}

func (h *helm) atLeast(major, minor int) bool {
	return h.major > major || h.major == major && h.minor >= minor
}

// setenv sets a variable for each later run of Helm.
func (h *helm) setenv(name, value string) {
	h.Environ = append(slices.Clip(h.Environ), name+"="+value)
}

// Process is the surroundings that Helm is run in.
type Process struct {
	// Environ holds NAME=value entries, as os.Environ gives them.
	Environ        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

func (p Process) getenv(name string) string {
	for _, entry := range slices.Backward(p.Environ) {
		// Windows spells it Path.
		if key, value, _ := strings.Cut(entry, "="); key == name || os.PathSeparator == '\\' && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
