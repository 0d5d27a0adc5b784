// Package argv reads and edits the flags of the programs that a container runs,
// however they are split over command and args, or written in a shell script.
//
// mvdan.cc/sh would save 90 lines for 0.2% more allocations at start-up, but it reads
// nothing from a syntax error on, and a manifest's script need not be valid shell
// until the kubelet has expanded it: $$(hostname) is not.
package argv

import (
	"path"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// word is one argument.
type word struct {
	// text is without a shell's quoting, and has its variables as $(NAME).
	text string
	// item is the entry of command or args that holds the word.
	item *tree.Node
	// inScript says that item is a script, and the word is from start to end in it.
	inScript   bool
	start, end int
}

// Line is one program with its arguments.
type Line struct {
	// Program is the base name of what runs, past wrappers such as tini. It is
	// empty where that is the image's entrypoint.
	Program string
	// Open is true where variables supply whole arguments, so Flags may lack some.
	Open  bool
	Flags []*Flag

	container *tree.Node
	words     []word
	edits     []edit
}

// Lines returns what a container runs: one program, or each of its script's.
func Lines(container *tree.Node) []*Line {
	var words []word
	for _, item := range slices.Concat(container.Get("command").Items(), container.Get("args").Items()) {
		words = append(words, word{text: item.Text(), item: item})
	}
	if container.Get("command").Len() == 0 {
		// An entrypoint is the program, or a wrapper with flags of its own.
		first := slices.IndexFunc(words, func(w word) bool { return !isFlag(w.text) || !strings.Contains(w.text, "=") })
		if first < 0 || isFlag(words[first].text) || isComputed(words[first].text) {
			return []*Line{newLine(container, "", words)}
		}
		words = words[first:]
	}
	program, words := unwrap(words)
	script, positional, ok := shellScript(program, words)
	if !ok {
		return []*Line{newLine(container, program, words)}
	}
	var lines []*Line
	for _, command := range splitScript(script, positional) {
		if program, words := unwrap(command); program != "" {
			lines = append(lines, newLine(container, program, words))
		}
	}
	return lines
}

// wrappers run the program that follows them, as do these words of the shell.
var wrappers = []string{
	"go-runner", "tini", "tini-static", "dumb-init", "catatonit", "env", "nohup", "setsid", "busybox", "hyperkube",
	"exec", "if", "then", "elif", "else", "while", "until", "do", "!", "{",
}

func unwrap(words []word) (program string, arguments []word) {
	previous := ""
	for i, w := range words {
		name := path.Base(w.text)
		switch {
		case previous == "hyperkube" && name == "scheduler":
			return "kube-scheduler", words[i+1:]
		case !slices.Contains(wrappers, name) && !strings.HasPrefix(w.text, "-") && !strings.Contains(w.text, "="):
			return name, words[i+1:]
		}
		previous = name
	}
	return "", nil
}

// Wrapped returns what the line would run if its program were a wrapper: the
// first operand that isProgram knows, with the arguments after it. Else it is nil.
func (l *Line) Wrapped(isProgram func(name string) bool) *Line {
	isValue := false
	for i, w := range l.words {
		if name := path.Base(w.text); isProgram(name) && !isValue && !strings.Contains(w.text, "=") {
			return newLine(l.container, name, l.words[i+1:])
		}
		isValue = isFlag(w.text) && !strings.Contains(w.text, "=")
	}
	return nil
}

// shellScript finds the script of `sh -c SCRIPT NAME ARGS...`, and its ARGS.
func shellScript(program string, words []word) (script *tree.Node, positional []word, ok bool) {
	if !slices.Contains([]string{"sh", "bash", "ash", "dash", "ksh", "zsh"}, program) {
		return nil, nil, false
	}
	takesScript, isOptionName := false, false
	for i, w := range words {
		switch {
		case isOptionName:
			isOptionName = false
		case strings.HasPrefix(w.text, "--"):
		case strings.HasPrefix(w.text, "-"):
			takesScript = takesScript || strings.Contains(w.text, "c")
			isOptionName = strings.HasSuffix(w.text, "o") // as in -o pipefail
		case takesScript:
			return w.item, words[min(i+2, len(words)):], true
		}
	}
	return nil, nil, false
}

func newLine(container *tree.Node, program string, words []word) *Line {
	l := &Line{Program: program, container: container, words: words}
	for i := 0; i < len(words) && words[i].text != "--"; i++ {
		w := words[i]
		name, value, joined := strings.Cut(w.text, "=")
		if !isFlag(name) || isComputed(name) {
			l.Open = l.Open || isComputed(name)
			continue
		}
		f := &Flag{Name: strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"), line: l, spelt: name, words: []word{w}, value: value}
		// These programs take no operands, so a word after a flag is its value.
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1].text, "-") && (!isComputed(words[i+1].text) || !isSwitch(f.Name)) {
			i++
			f.words, f.value = append(f.words, words[i]), words[i].text
		} else if !joined {
			f.value = "true"
		}
		l.Flags = append(l.Flags, f)
	}
	return l
}

func isFlag(text string) bool { return strings.HasPrefix(text, "-") && strings.Trim(text, "-") != "" }

func isComputed(text string) bool { return strings.Contains(text, "$(") }

// isSwitch knows the booleans that Kubernetes components share, after which a
// variable is more flags, not a value.
func isSwitch(name string) bool {
	return slices.Contains([]string{
		"leader-elect", "logtostderr", "alsologtostderr", "add-dir-header", "skip-headers", "skip-log-headers", "one-output",
		"experimental-logging-sanitization", "use-legacy-policy-config", "profiling", "contention-profiling",
	}, name)
}

// Flag returns the last flag of a name, which is the one that counts, or nil.
func (l *Line) Flag(name string) *Flag {
	for _, f := range slices.Backward(l.Flags) {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// All returns every flag of a name.
func (l *Line) All(name string) []*Flag {
	return slices.DeleteFunc(slices.Clone(l.Flags), func(f *Flag) bool { return f.Name != name })
}
