package harness

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cmd is a program about to run. Its methods that set something return it, for chaining.
type Cmd struct {
	t   testing.TB
	cmd *exec.Cmd
}

// Result is what a program left.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 after a signal.
	Code int
}

// Command prepares a program with an empty home and none of the user's variables
// but PATH, so it can find no real cluster or settings.
func Command(t testing.TB, program string, args ...string) *Cmd {
	home := t.TempDir()
	cmd := exec.Command(program, args...)
	cmd.Dir = home
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	if directory := os.Getenv("E2E_RECORD"); directory != "" {
		cmd.Env = append(cmd.Env, "RECORD_PLANS="+filepath.Join(directory, t.Name()))
	}
	return &Cmd{t: t, cmd: cmd}
}

// With adds arguments.
func (c *Cmd) With(args ...string) *Cmd {
	c.cmd.Args = append(c.cmd.Args, args...)
	return c
}

// Env sets variables, each as NAME=value.
func (c *Cmd) Env(variables ...string) *Cmd {
	c.cmd.Env = append(c.cmd.Env, variables...)
	return c
}

// Dir sets the working folder.
func (c *Cmd) Dir(folder string) *Cmd {
	c.cmd.Dir = folder
	return c
}

// Stdin sets the input.
func (c *Cmd) Stdin(text string) *Cmd {
	c.cmd.Stdin = strings.NewReader(text)
	return c
}

// Run runs the program to its end, however that is.
func (c *Cmd) Run() Result {
	c.t.Helper()
	var stdout, stderr bytes.Buffer
	c.cmd.Stdout, c.cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := c.cmd.Run(); err != nil && !errors.As(err, &exit) {
		c.t.Fatalf("%s: %v", c, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: c.cmd.ProcessState.ExitCode()}
}

// Succeeds runs the program, which must exit 0.
func (c *Cmd) Succeeds() Result {
	c.t.Helper()
	result := c.Run()
	if result.Code != 0 {
		c.t.Fatalf("%s: exit %d\n%s%s", c, result.Code, result.Stdout, result.Stderr)
	}
	return result
}

// OK is Succeeds, returning only stdout.
func (c *Cmd) OK() string {
	c.t.Helper()
	return c.Succeeds().Stdout
}

// Fails runs the program, which must fail with each of these texts on stderr.
func (c *Cmd) Fails(texts ...string) Result {
	c.t.Helper()
	result := c.Run()
	if result.Code == 0 {
		c.t.Fatalf("%s succeeded, but should fail with %q\n%s%s", c, texts, result.Stdout, result.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(result.Stderr, text) {
			c.t.Fatalf("%s failed without %q:\n%s", c, text, result.Stderr)
		}
	}
	return result
}

// Start runs the program in the background, at most until the test ends.
func (c *Cmd) Start() *Process {
	c.t.Helper()
	process, err := start(c.cmd, c.t.TempDir())
	Check(c.t, err)
	c.t.Cleanup(process.Kill)
	return process
}

// String is the command line.
func (c *Cmd) String() string {
	return filepath.Base(c.cmd.Path) + " " + strings.Join(c.cmd.Args[1:], " ")
}
