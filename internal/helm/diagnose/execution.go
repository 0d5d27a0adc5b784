package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/chartshim/chartshim/internal/helm/chartpath"
	"github.com/chartshim/chartshim/internal/shell"
	"github.com/chartshim/chartshim/internal/suggest"
)

// step is one link in the chain of includes that an error names.
type step struct{ file, line, column, expression string }

// refused stands for the message of `required` or `fail`, for which Helm names only the outermost step.
const refused = "refused"

// stepsOf reads a template's error, in Helm 3's form or in Helm 4's.
func stepsOf(message string) (steps []step, cause string) {
	if m := regexp.MustCompile(`execution error at \((\S+):(\d+):(\d+)\)`).FindStringSubmatch(message); m != nil {
		return []step{{m[1], m[2], m[3], ""}}, refused
	}
	for _, m := range regexp.MustCompile(`(\S+):(\d+):(\d+):?\s+executing (?:"[^"]*"|\(hidden\)) at <((?s:.*?))>:\s+`).FindAllStringSubmatch(message, -1) {
		steps = append(steps, step{m[1], m[2], m[3], m[4]})
		_, cause, _ = strings.Cut(message, m[0])
	}
	return steps, cause
}

// failedStep is the innermost step of an error that is in a file of the chart.
type failedStep struct {
	Failure
	*place
	template string
	// subchart has the keys above the values of the chart that was being rendered.
	subchart []string
}

func (f Failure) ofExecution(steps []step, cause string) *Diagnosis {
	s := failedStep{Failure: f}
	_, s.subchart = chartpath.Template(f.Chart, steps[0].file)
	dot := &origin{}
	for _, step := range steps {
		text, _ := chartpath.Template(f.Chart, step.file)
		at := step.find(text, dot)
		if at == nil && s.place != nil && s.args[0].String() == "tpl" {
			return cmp.Or(s.ofTpl(), f.ofValues(s.template, f.Values, nil))
		}
		if s.place, s.template, dot = at, step.file+":"+step.line, nil; at != nil {
			dot = at.originOf(at.args[len(at.args)-1])
		}
	}
	if s.place != nil {
		if found := s.of(cause); found != nil {
			return found
		}
	}
	if says(cause, `^(?:nil pointer|can't evaluate field|wrong type for value|range can't iterate)`) {
		return f.ofValues(s.template, f.Values, nil)
	}
	return nil
}

func (s failedStep) of(cause string) *Diagnosis {
	match := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(cause) }
	if m := match(`^(?:nil pointer evaluating .*\.(\w+)|can't evaluate field (\w+) in type)`); m != nil {
		return s.ofField(m[1]+m[2], m[1] != "")
	}
	if m := match(`^(?:wrong type for value|invalid value); expected ([^;\n]+)(?:; got (.+))?`); m != nil {
		return s.ofArgument(m[1], m[2])
	}
	last := s.args[len(s.args)-1]
	switch function := s.args[0].String(); {
	case cause == refused && function == "required":
		return s.missing(s.valueOf(last), nil, "VALUE")
	case function == "len" && strings.Contains(cause, "nil"):
		return s.missing(s.valueOf(last), nil, "[]")
	case function == "index" && len(s.args) > 2 && strings.Contains(cause, "index of untyped nil"):
		return s.missing(s.valueOf(s.args[1]), nil, "{}")
	case strings.HasPrefix(cause, "range can't iterate over"):
		return s.ofArgument("[]", "a scalar")
	case function == "include" && strings.Contains(cause, "error calling include:") && strings.Contains(cause, "no template"):
		return s.diagnosis("no file of the chart or of its subcharts defines the template "+s.args[1].String(),
			"correct the name, or put the version of the library chart that defines it into charts/ with `helm dependency update`")
	case function == "tpl" && strings.Contains(cause, "error calling tpl"):
		return s.ofTpl()
	}
	return nil
}

func (s failedStep) diagnosis(cause, fix string) *Diagnosis {
	return &Diagnosis{Template: s.template, Cause: cause, Fix: fix}
}

// valueOf returns the path that the user would set an expression by, or nil if it is no value.
func (s failedStep) valueOf(node parse.Node) []string {
	switch o := s.originOf(node); {
	case o == nil || len(o.path) < 2 || o.path[0] != "Values":
		return nil
	case o.path[1] == "global":
		return o.path[1:]
	default:
		return slices.Concat(s.subchart, o.path[1:])
	}
}

// ofField explains a field of something that is missing, or else that is no map.
func (s failedStep) ofField(field string, isMissing bool) *Diagnosis {
	if n, ok := s.node.(*parse.FieldNode); ok && !s.scope["."].isTop() && s.scope["$"].isTop() &&
		slices.Contains([]string{"Values", "Release", "Chart", "Capabilities", "Files", "Template"}, n.Ident[0]) {
		return s.diagnosis(fmt.Sprintf("within `with` or `range`, the dot is no longer the top, so it has no .%s", n.Ident[0]),
			fmt.Sprintf("write $%s in the template", n))
	}
	path := s.valueOf(s.node)
	// A name can repeat along the path. Only the expression's own fields can have failed, and the first does so first.
	for i := max(len(path)-strings.Count(s.node.String(), "."), len(s.subchart), 1); i < len(path); i++ {
		switch {
		case path[i] != field:
		case isMissing && s.tested:
			return s.missing(path[:i], path[i:], "false")
		case isMissing:
			return s.missing(path[:i], path[i:], "VALUE")
		default:
			return s.misshapen(path[:i], "a map, since the template reads "+chartpath.Dotted(path), flag("--set", path, "VALUE"))
		}
	}
	return nil
}

// ofArgument explains a value of the wrong type, in Go's words. got is empty if there was none.
func (s failedStep) ofArgument(want, got string) *Diagnosis {
	// Go names the argument that it took last, which is not the one that is piped in.
	path := s.valueOf(s.node)
	if _, piped := s.args[len(s.args)-1].(*parse.PipeNode); piped && s.node != s.args[len(s.args)-1] {
		switch s.node.(type) {
		case *parse.IdentifierNode, *parse.StringNode, *parse.NumberNode:
			path = s.valueOf(s.args[len(s.args)-1])
		default:
			return nil // it could be either
		}
	}
	_, hasMap := chartpath.Default(s.Chart, path).(map[string]any)
	isMap, isMissing := strings.HasPrefix(want, "map") || want == "chartutil.Values" || want == "common.Values", got == "" || got == "interface {}"
	switch {
	case path == nil:
	case isMap && isMissing:
		return s.missing(path, nil, "{}")
	case isMap, want == "[]" && hasMap:
		return s.misshapen(path, "a map", flag("--set", append(path, "KEY"), "VALUE"))
	case want == "[]":
		return s.misshapen(path, "a list", flag("--set", path, "{VALUE,VALUE}"))
	case want == "string" && isMissing:
		return s.missing(path, nil, "VALUE")
	case want == "string":
		return s.misshapen(path, "a string", flag("--set-string", path, "VALUE")+", or quote it in a values file")
	case want == "bool" && isMissing:
		return s.missing(path, nil, "false")
	case want == "bool":
		return s.misshapen(path, "a boolean", flag("--set", path, "true")+", or write true or false without quotes")
	}
	return nil
}

// missing explains a value that is not set. The template reads the keys below it, and gets by with example.
func (s failedStep) missing(path, below []string, example string) *Diagnosis {
	if path == nil {
		return nil
	}
	own, whole := chartpath.Default(s.Chart, path), slices.Concat(path, below)
	hasDefault := own != nil && own != ""
	if hasDefault && s.ReuseValues {
		return hiddenDefault(s.template, path)
	}
	cause, fix := chartpath.Dotted(path)+" is not set", "pass "+flag("--set", whole, example)
	if len(below) > 0 {
		cause = fmt.Sprintf("the template reads %s, but %s", chartpath.Dotted(whole), cause)
	}
	if example == "{}" || example == "[]" {
		fix = "pass " + flag("--set-json", whole, example)
	}
	if hasDefault {
		return s.diagnosis(cause+", since a null or an empty key in your values removes the chart's default", "take that key out of your values, or "+fix)
	}
	return s.diagnosis(cause+", and the chart has no default for it", fix)
}

func (s failedStep) misshapen(path []string, want, form string) *Diagnosis {
	own, _ := chartpath.Default(s.Chart, path).(map[string]any)
	fix := fmt.Sprintf("in place of the value that %s has now, pass %s", chartpath.Dotted(path), form)
	if len(own) > 0 {
		fix += "; the chart's keys there are " + suggest.Some(slices.Sorted(maps.Keys(own)), ", ")
	}
	return s.diagnosis(chartpath.Dotted(path)+" must be "+want, fix)
}

// ofTpl can say no more than which value failed, since the template in it is part of the value.
func (s failedStep) ofTpl() *Diagnosis {
	if len(s.args) > 1 && strings.Contains(s.args[1].String(), ".Files.") {
		return nil // the text is the chart's own
	}
	subject := "a value"
	if len(s.args) > 1 && s.valueOf(s.args[1]) != nil {
		subject = chartpath.Dotted(s.valueOf(s.args[1]))
	}
	return s.diagnosis("the chart renders "+subject+" as a template, and that fails", `correct the template in the value; if its {{ is meant as text, write {{ "{{" }}`)
}

func flag(name string, path []string, value string) string {
	return name + " " + shell.Quote(chartpath.Dotted(path)+"="+value)
}
