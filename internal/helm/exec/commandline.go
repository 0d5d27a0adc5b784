package exec

import (
	"slices"
	"strconv"
	"strings"
)

// Helm's flags that take a value, which may be the next word. Any other flag
// stands alone, or has its value after "=".
const (
	clusterFlags = "kubeconfig kube-context kube-token kube-as-user kube-as-group kube-apiserver kube-ca-file kube-tls-server-name"
	fetchFlags   = "repo version username password ca-file cert-file key-file keyring"
	homeFlags    = "registry-config repository-cache repository-config content-cache"
	logFlags     = "v vmodule stderrthreshold log-backtrace-at log-dir log-file log-file-max-size" // hidden from Helm's help
	valueFlags   = clusterFlags + " " + fetchFlags + " " + homeFlags + " " + logFlags + " namespace burst-limit qps color colour" +
		" values set set-file set-json set-literal set-string post-renderer post-renderer-args name-template" +
		" description labels output timeout history-max cascade filter api-versions kube-version output-dir show-only revision"
)

// fetchSwitches are fetchFlags' fellows that take no value.
const fetchSwitches = "devel verify pass-credentials pass-credentials-all plain-http insecure-skip-tls-verify"

func longName(short rune) string {
	return map[rune]string{
		'a': "api-versions", 'f': "values", 'g': "generate-name", 'h': "help", 'i': "install",
		'l': "labels", 'n': "namespace", 'o': "output", 's': "show-only", 'v': "v",
	}[short]
}

// Argument is a flag with its value, or an operand.
type Argument struct {
	// name is the flag's long name, and is empty for an operand.
	name, value string
	// words is how Helm is given it.
	words []string
}

// Flag makes a flag with a value.
func Flag(name, value string) Argument {
	return Argument{name: name, value: value, words: []string{"--" + name + "=" + value}}
}

// Operand makes an argument that is no flag.
func Operand(value string) Argument { return Argument{value: value, words: []string{value}} }

// Line is a Helm command, read as far as the wrapper needs. Its methods
// return changed copies.
type Line struct {
	// Command is the subcommand under its main name, or empty if the line is malformed.
	Command   string
	arguments []Argument
	// Doubtful is the first flag of unknown kind that is followed by what may be its value.
	Doubtful string
}

// ParseLine reads Helm's arguments. knows says whether the caller acts on a subcommand.
func ParseLine(words []string, knows func(subcommand string) bool) Line {
	var line Line
	for ended := false; len(words) > 0; {
		word := words[0]
		words = words[1:]
		var flags []Argument
		switch {
		case !ended && word == "--":
			ended, flags = true, []Argument{{name: word, words: []string{word}}}
		case ended || word == "-" || !strings.HasPrefix(word, "-"):
			if line.Doubtful == "" && len(line.arguments) > 0 && (line.Command == "" || knows(line.Command)) {
				line.Doubtful = line.arguments[len(line.arguments)-1].ifDoubtful()
			}
			if line.Command != "" {
				line.arguments = append(line.arguments, Operand(word))
			} else if line.Command = word; slices.Contains([]string{"un", "del", "delete"}, word) {
				line.Command = "uninstall"
			}
			continue
		case word == "--server-side" && (line.Command == "upgrade" || line.Command == "rollback"):
			flags = []Argument{{name: "server-side"}} // for an install it is a switch
		case strings.HasPrefix(word, "--"):
			flags = []Argument{longFlag(word)}
		default:
			flags = shortFlags(word)
		}
		if last := &flags[len(flags)-1]; last.words == nil {
			if len(words) == 0 {
				return Line{}
			}
			*last, words = Flag(last.name, words[0]), words[1:]
		}
		line.arguments = append(line.arguments, flags...)
	}
	return line
}

// longFlag reads one word. A flag whose value is the next word comes back with no words.
func longFlag(word string) Argument {
	name, value, hasValue := strings.Cut(word[2:], "=")
	switch {
	case hasValue:
		return Flag(name, value)
	case takesValue(name):
		return Argument{name: name}
	}
	return Argument{name: name, value: "true", words: []string{word}}
}

// shortFlags is longFlag for such words as -i, -nprod, -n=prod and -in.
func shortFlags(word string) []Argument {
	var flags []Argument
	for i, short := range word[1:] {
		name := longName(short)
		if name == "" {
			return []Argument{{name: word, words: []string{word}}}
		}
		rest := word[i+2:]
		if len(rest) > 1 && rest[0] == '=' { // to Helm, a bare -n= has the value "="
			return append(flags, Flag(name, rest[1:]))
		}
		if rest != "" && takesValue(name) {
			return append(flags, Flag(name, rest))
		}
		flags = append(flags, longFlag("--"+name))
	}
	return flags
}

func takesValue(name string) bool { return slices.Contains(strings.Fields(valueFlags), name) }

// Words is the line as Helm is given it.
func (l Line) Words() []string {
	words := []string{l.Command}
	for _, a := range l.arguments {
		words = append(words, a.words...)
	}
	return words
}

// Values returns each value that a flag was given.
func (l Line) Values(name string) []string {
	var values []string
	for _, a := range l.arguments {
		if a.name == name {
			values = append(values, a.value)
		}
	}
	return values
}

// Operands returns the arguments that are no flags.
func (l Line) Operands() []string { return l.Values("") }

// Value returns the effective value of a flag, or else the fallback.
func (l Line) Value(name, fallback string) string {
	if values := l.Values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return fallback
}

// On reports whether one of these switches is on.
func (l Line) On(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		on, _ := strconv.ParseBool(l.Value(name, ""))
		return on
	})
}

// IsDryRun takes a value that it does not know for a dry run, since Helm will refuse it.
func (l Line) IsDryRun() bool {
	mode := l.Value("dry-run", "")
	on, err := strconv.ParseBool(mode)
	return on || err != nil && mode != "" && mode != "none"
}

// With puts arguments first, where no other word can take them for its value.
func (l Line) With(arguments ...Argument) Line {
	l.arguments = slices.Concat(arguments, l.arguments)
	return l
}

// Without drops the flags in a space-separated list.
func (l Line) Without(names string) Line {
	l.arguments = slices.DeleteFunc(slices.Clone(l.arguments), isAmong(names))
	return l
}

// Only returns the flags in a space-separated list.
func (l Line) Only(names string) []Argument {
	wanted := isAmong(names)
	return slices.DeleteFunc(slices.Clone(l.arguments), func(a Argument) bool { return !wanted(a) })
}

func isAmong(names string) func(Argument) bool {
	list := strings.Fields(names)
	return func(a Argument) bool { return slices.Contains(list, a.name) }
}

// Chart returns the chart that install, upgrade or template is given.
func (l Line) Chart() string {
	operands := l.Operands()
	return operands[len(operands)-1]
}

// WithChart names a file in place of the chart, and so drops the flags that fetch one.
func (l Line) WithChart(file string) Line {
	l = l.Without("repo verify")
	for i, a := range slices.Backward(l.arguments) {
		if a.name == "" {
			l.arguments[i] = Operand(file)
			break
		}
	}
	return l
}

// Named gives an install that has Helm make up a name the one that it made up.
func (l Line) Named(name string) Line {
	return l.Without("generate-name name-template").With(Operand(name))
}

// ifDoubtful returns a flag's word if it is not known whether it takes a value.
func (a Argument) ifDoubtful() string {
	const switches = fetchSwitches + " " + insecureFlag + " -- help install generate-name wait wait-for-jobs atomic debug dry-run force create-namespace"
	if a.name == "" || strings.Contains(a.words[0], "=") || isAmong(switches)(a) {
		return ""
	}
	return a.words[0]
}

// OnlyChoosesCluster reports whether each flag is one that chooses the cluster or the namespace.
func (l Line) OnlyChoosesCluster() bool {
	return len(l.Only(clusterFlags+" namespace "+insecureFlag))+len(l.Operands()) == len(l.arguments)
}
