package cli

import (
	"bytes"
	"io"
	"os"

	"github.com/chartshim/chartshim/internal/helm/exec"
)

// helmfile reads Helm's stdout and stderr through a pipe each, and shows the second only where Helm fails.

func areSeparatePipes(stdout, stderr io.Writer) bool {
	first, second := pipeOf(stdout), pipeOf(stderr)
	return first != nil && second != nil && !os.SameFile(first, second)
}

func pipeOf(w io.Writer) os.FileInfo {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			return info
		}
	}
	return nil
}

// repeatOnStdout gathers what the process tells. flush puts that after Helm's output, unless there
// is none: an empty diff has to stay empty.
func (p *process) repeatOnStdout(helm *exec.Process) (flush func()) {
	var told bytes.Buffer
	output := &watchedWriter{to: p.stdout}
	stderr := p.stderr
	p.stderr, helm.Stdout = io.MultiWriter(stderr, &told), output
	return func() {
		if p.stderr = stderr; output.used {
			_ = p.write(told.Bytes()) // stderr has had it
		}
	}
}

// watchedWriter notes whether any byte went through it.
type watchedWriter struct {
	to   io.Writer
	used bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	w.used = w.used || n > 0
	return n, err
}
