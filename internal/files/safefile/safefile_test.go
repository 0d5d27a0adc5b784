//go:build unix

package safefile

import (
	"cmp"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, want string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %.40q (%v), want %q", path, got, err, want)
		}
	}
}

func TestWriteReplacesTheFileBehindALink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o600), os.Chmod("file", 0o751), os.Mkdir("sub", 0o700), os.Symlink("../file", "sub/link"))
	owner := os.Getuid()
	if owner == 0 {
		owner = 999
		must(t, os.Chown("file", owner, owner))
	}
	before, err := os.Stat("file")
	must(t, err, Write("sub/link", []byte("new")))

	wantContent(t, "new", "file")
	after, err := os.Stat("file")
	must(t, err)
	if after.Mode() != 0o751 || int(after.Sys().(*syscall.Stat_t).Uid) != owner || os.SameFile(before, after) {
		t.Errorf("want a new file with the old mode and owner, got %v, %+v", after.Mode(), after.Sys())
	}
	if link, _ := os.Lstat("sub/link"); link.Mode()&fs.ModeSymlink == 0 {
		t.Error("the link became a file")
	}
}

func TestWriteKeepsHardLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o600), os.Link("file", "twin"))
	for _, content := range []string{"longer than it was", "short"} {
		must(t, Write("file", []byte(content)))
		wantContent(t, content, "file", "twin")
	}
}

func TestAFailedWriteLeavesAllAsItWas(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o600), os.WriteFile("linked", []byte("old"), 0o600), os.Link("linked", "twin"))

	// A limit on the size of files stands in for a full disk.
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	signal.Ignore(syscall.SIGXFSZ)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	large := []byte(strings.Repeat("x", 2<<20))
	errFile, errLinked := Write("file", large), Write("linked", large)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	if entries, _ := os.ReadDir("."); errFile == nil || errLinked == nil || len(entries) != 3 {
		t.Errorf("errors %v and %v, files %v", errFile, errLinked, entries)
	}
	wantContent(t, "old", "file", "linked")
}

func TestReadIsBounded(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("1234"), 0o600), syscall.Mkfifo("pipe", 0o600))
	_, err := ReadRegular("file", 4)
	must(t, err)
	for _, path := range []string{"file", "pipe"} {
		if _, err := ReadRegular(path, 3); err == nil {
			t.Errorf("%s was read", path)
		}
	}
}
