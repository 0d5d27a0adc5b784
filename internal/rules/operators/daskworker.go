package operators

import (
	"path"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// daskWorker is a container's command line, read as `dask worker` would.
type daskWorker struct {
	container *tree.Node
	// words are command and args together, and start is the first after the program's.
	words []string
	start int
	// address is the first positional argument, if there is one.
	address          *tree.Node
	hasSchedulerFile bool
}

// readDaskWorker reports whether a container runs a worker directly. With no
// command, the entrypoint is taken to run its args, as that of Dask's images does.
func readDaskWorker(container *tree.Node) (daskWorker, bool) {
	nodes := append(container.Get("command").Items(), container.Get("args").Items()...)
	w := daskWorker{container: container, words: append(container.Get("command").Texts(), container.Get("args").Texts()...)}
	w.start = daskProgramLength(w.words)
	if args := container.Get("args"); w.start == 0 || args != nil && !args.IsList() {
		return w, false
	}
	for i := w.start; i < len(w.words); i++ {
		switch word := w.words[i]; {
		case strings.HasPrefix(word, "-"):
			w.hasSchedulerFile = w.hasSchedulerFile || word == "--scheduler-file" || strings.HasPrefix(word, "--scheduler-file=")
			if takesValue(word) && i+1 < len(w.words) && !strings.HasPrefix(w.words[i+1], "--") {
				i++
			}
		case w.address == nil:
			w.address = nodes[i]
		}
	}
	return w, true
}

// daskProgramLength is how many words name the worker program, or 0 for any other.
func daskProgramLength(words []string) int {
	if len(words) == 0 {
		return 0
	}
	program := path.Base(words[0])
	if strings.TrimRight(program, "0123456789.") == "python" {
		program = "python"
	}
	for _, form := range [][]string{
		{"dask-worker"},
		{"dask", "worker"},
		{"python", "-m", "dask", "worker"},
		{"python", "-m", "distributed.cli.dask_worker"},
	} {
		if program == form[0] && len(words) >= len(form) && slices.Equal(words[1:len(form)], form[1:]) {
			return len(form)
		}
	}
	return 0
}

// takesValue knows the worker's switches, past and present. Every other option has a value.
func takesValue(option string) bool {
	switches := []string{"--", "--dashboard", "--nanny", "--lifetime-restart", "--reconnect", "--bokeh"}
	return !strings.Contains(option, "=") && !strings.HasPrefix(option, "--no-") && !slices.Contains(switches, option)
}

func (w daskWorker) mentions(text string) bool {
	return slices.ContainsFunc(w.words, func(word string) bool { return strings.Contains(word, text) })
}

// setAddress puts a new address first, where no option can take it for its value.
func (w daskWorker) setAddress(address string) {
	if w.address != nil {
		w.address.SetText(address)
		return
	}
	list, at := w.container.Get("command"), w.start
	if args := w.container.Get("args"); args != nil && at >= list.Len() {
		list, at = args, at-list.Len()
	}
	list.SetItems(slices.Insert(list.Items(), at, tree.String(address)))
}
