//go:build unix

package wrapper

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/helm/exec"
)

var errLoaded = errors.New("the settings were loaded")

// runWith runs a line with a shell script for Helm, behind a link to this program under the same name.
func runWith(t *testing.T, script, line string) (stdout string, err error) {
	t.Helper()
	self, _ := os.Executable()
	first, second := t.TempDir(), t.TempDir()
	if err := errors.Join(os.Symlink(self, filepath.Join(first, "helm")),
		os.WriteFile(filepath.Join(second, "helm"), []byte("#!/bin/sh\n"+script), 0o700)); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	process := exec.Process{Environ: []string{"PATH=" + first + ":" + second}, Stdin: strings.NewReader("typed\n"), Stdout: &output}
	err = Run(t.Context(), strings.Fields(line), process, func() (Settings, error) { return Settings{}, errLoaded })
	return output.String(), err
}

func TestOtherCommandsRunUntouched(t *testing.T) {
	for _, line := range []string{
		"", "-n prod list -a", "--debug diff revision web 1 2", "diff version", "help install", "install web ./c -h", "upgrade web", "upgrade --wait a b c", "install web ./c --set",
	} {
		got, err := runWith(t, `read input; echo "$input: $*"`, line)
		if want := "typed: " + line + "\n"; got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestCommandsThatChangeAReleaseNeverRunUntouched(t *testing.T) {
	for line, want := range map[string]string{
		"--debug install web ./c":           errLoaded.Error(),
		"-n list del web":                   errLoaded.Error(),
		"upgrade --new-flag value web ./c":  "write --new-flag=VALUE",
		"--new-flag value upgrade web ./c":  "write --new-flag=VALUE",
		"upgrade --new-flag=value web ./c":  errLoaded.Error(),
		"rollback web --help=false 2 -nfoo": errLoaded.Error(),
	} {
		if output, err := runWith(t, "echo ran", line); output != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", line, output, err, want)
		}
	}
}

func TestHelmsEndPassesThrough(t *testing.T) {
	for script, want := range map[string]int{"exit 7": 7, "kill -TERM $$": 143} {
		_, err := runWith(t, script, "list")
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Code != want {
			t.Errorf("%s: got %v, want code %d", script, err, want)
		}
	}
}

// As with a script named helm that runs `chartshim helm`.
func TestAHelmThatRunsTheWrapperIsNoEndlessLoop(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "helm"), []byte("#!/bin/sh\nexec /usr/bin/env"), 0o700); err != nil {
		t.Fatal(err)
	}
	environ := []string{"PATH=" + folder}
	for range 20 {
		var output strings.Builder
		if err := Run(t.Context(), []string{"list"}, exec.Process{Environ: environ, Stdout: &output}, nil); err != nil {
			if !strings.Contains(err.Error(), "HELM_BIN") {
				t.Fatal(err)
			}
			return
		}
		environ = strings.Split(strings.TrimSpace(output.String()), "\n")
	}
	t.Error("it never stopped")
}
