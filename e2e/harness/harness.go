// Package harness gives tests the chartshim binary, the programs pinned in
// .ci/tools.txt, and real API servers on loopback.
//
//	cluster := harness.Shared(t, "1.34")
//	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
//		helm.Command("install", "app", chart).With(helm.PostRenderer()...).OK()
//		got := helm.Kubectl("get", "deployment/app", "-o=jsonpath={.spec.replicas}").OK()
//	})
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// scratch holds what outlives one test: the binary and the shared servers' files.
var scratch string

// Main runs a package's tests, then stops the shared servers.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "chartshim-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	defer stopShared()
	m.Run()
}

// Path returns the absolute path of a file of the repository.
func Path(relative string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", relative)
}

var buildChartshim = sync.OnceValues(func() (string, error) {
	if built := os.Getenv("E2E_CHARTSHIM"); built != "" {
		return filepath.Abs(built)
	}
	binary := filepath.Join(scratch, "chartshim")
	if output, err := exec.Command("go", "build", "-C", Path("."), "-o", binary, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building chartshim: %w\n%s", err, output)
	}
	return binary, nil
})

// Chartshim returns the binary's path. It is built once, unless E2E_CHARTSHIM names one.
func Chartshim(t testing.TB) string {
	t.Helper()
	binary, err := buildChartshim()
	Check(t, err)
	return binary
}

// Tool returns the path of a program of a tool in .ci/tools.txt, installing it
// if need be: Tool(t, "kubernetes-1.34", "kube-scheduler").
func Tool(t testing.TB, name, program string) string {
	t.Helper()
	command := exec.Command(Path(".ci/tool"), name)
	command.Stderr = os.Stderr
	folder, err := command.Output()
	if err != nil {
		t.Fatalf("installing %s: %v", name, err)
	}
	return filepath.Join(strings.TrimSpace(string(folder)), program)
}

// Files writes files, given by relative path, into a new folder, which it returns.
func Files(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return folder
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless done comes true within three minutes.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
