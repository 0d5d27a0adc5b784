package wrapper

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
		" description labels output timeout history-max cascade filter api-versions kube-version output-dir show-only"
)

// fetchSwitches are fetchFlags' fellows that take no value.
const fetchSwitches = "devel verify pass-credentials plain-http insecure-skip-tls-verify"

func longName(short rune) string {
	return map[rune]string{
		'a': "api-versions", 'f': "values", 'g': "generate-name", 'h': "help", 'i': "install",
		'l': "labels", 'n': "namespace", 'o': "output", 's': "show-only", 'v': "v",
	}[short]
}

// argument is a flag with its value, or an operand.
type argument struct {
	// name is the flag's long name, and is empty for an operand.
	name, value string
	// words is how Helm is given it.
	words []string
}

func flag(name, value string) argument {
	return argument{name: name, value: value, words: []string{"--" + name + "=" + value}}
}

func operand(value string) argument { return argument{value: value, words: []string{value}} }

// commandLine is a Helm command, read as far as the wrapper needs. Its methods
// return changed copies.
type commandLine struct {
	// command is the subcommand under its main name, or empty if the line is malformed.
	command   string
	arguments []argument
	// doubtful is the first flag of unknown kind that is followed by what may be its value.
	doubtful string
}

func parseCommandLine(words []string) commandLine {
	var line commandLine
	for ended := false; len(words) > 0; {
		word := words[0]
		words = words[1:]
		var flags []argument
		switch {
		case !ended && word == "--":
			ended, flags = true, []argument{{name: word, words: []string{word}}}
		case ended || word == "-" || !strings.HasPrefix(word, "-"):
			if line.doubtful == "" && len(line.arguments) > 0 && (line.command == "" || isWrapped(line.command)) {
				line.doubtful = line.arguments[len(line.arguments)-1].ifDoubtful()
			}
			if line.command != "" {
				line.arguments = append(line.arguments, operand(word))
			} else if line.command = word; slices.Contains([]string{"un", "del", "delete"}, word) {
				line.command = "uninstall"
			}
			continue
		case word == "--server-side" && (line.command == "upgrade" || line.command == "rollback"):
			flags = []argument{{name: "server-side"}} // for an install it is a switch
		case strings.HasPrefix(word, "--"):
			flags = []argument{longFlag(word)}
		default:
			flags = shortFlags(word)
		}
		if last := &flags[len(flags)-1]; last.words == nil {
			if len(words) == 0 {
				return commandLine{}
			}
			*last, words = flag(last.name, words[0]), words[1:]
		}
		line.arguments = append(line.arguments, flags...)
	}
	return line
}

// longFlag reads one word. A flag whose value is the next word comes back with no words.
func longFlag(word string) argument {
	name, value, hasValue := strings.Cut(word[2:], "=")
	switch {
	case hasValue:
		return flag(name, value)
	case takesValue(name):
		return argument{name: name}
	}
	return argument{name: name, value: "true", words: []string{word}}
}

// shortFlags is longFlag for such words as -i, -nprod, -n=prod and -in.
func shortFlags(word string) []argument {
	var flags []argument
	for i, short := range word[1:] {
		name := longName(short)
		if name == "" {
			return []argument{{name: word, words: []string{word}}}
		}
		rest := word[i+2:]
		if rest != "" && (takesValue(name) || rest[0] == '=') {
			return append(flags, flag(name, strings.TrimPrefix(rest, "=")))
		}
		flags = append(flags, longFlag("--"+name))
	}
	return flags
}

func takesValue(name string) bool { return slices.Contains(strings.Fields(valueFlags), name) }

func (l commandLine) words() []string {
	words := []string{l.command}
	for _, a := range l.arguments {
		words = append(words, a.words...)
	}
	return words
}

// values returns each value that a flag was given.
func (l commandLine) values(name string) []string {
	var values []string
	for _, a := range l.arguments {
		if a.name == name {
			values = append(values, a.value)
		}
	}
	return values
}

func (l commandLine) operands() []string { return l.values("") }

// value returns the value in force for a flag, or else the fallback.
func (l commandLine) value(name, fallback string) string {
	if values := l.values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return fallback
}

// on reports whether one of these switches is on.
func (l commandLine) on(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		on, _ := strconv.ParseBool(l.value(name, ""))
		return on
	})
}

// dryRun takes a value that it does not know for a dry run, since Helm will refuse it.
func (l commandLine) dryRun() bool {
	mode := l.value("dry-run", "")
	on, err := strconv.ParseBool(mode)
	return on || err != nil && mode != "" && mode != "none"
}

// with puts arguments first, where no other word can take them for its value.
func (l commandLine) with(arguments ...argument) commandLine {
	l.arguments = slices.Concat(arguments, l.arguments)
	return l
}

// without drops the flags in a space-separated list.
func (l commandLine) without(names string) commandLine {
	l.arguments = slices.DeleteFunc(slices.Clone(l.arguments), isAmong(names))
	return l
}

// only returns the flags in a space-separated list.
func (l commandLine) only(names string) []argument {
	wanted := isAmong(names)
	return slices.DeleteFunc(slices.Clone(l.arguments), func(a argument) bool { return !wanted(a) })
}

func isAmong(names string) func(argument) bool {
	list := strings.Fields(names)
	return func(a argument) bool { return slices.Contains(list, a.name) }
}

// chart returns the chart that install, upgrade or template is given.
func (l commandLine) chart() string {
	operands := l.operands()
	return operands[len(operands)-1]
}

// withChart names a file in place of the chart, and so drops the flags that fetch one.
func (l commandLine) withChart(file string) commandLine {
	l = l.without("repo verify")
	for i, a := range slices.Backward(l.arguments) {
		if a.name == "" {
			l.arguments[i] = operand(file)
			break
		}
	}
	return l
}

// ifDoubtful returns a flag's word if it is not known whether it takes a value.
func (a argument) ifDoubtful() string {
	const switches = fetchSwitches + " " + insecureFlag + " -- help install generate-name wait wait-for-jobs atomic debug dry-run force create-namespace"
	if a.name == "" || strings.Contains(a.words[0], "=") || isAmong(switches)(a) {
		return ""
	}
	return a.words[0]
}
