package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/helm/chartpath"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// document is one document of a template's output.
type document struct {
	chart *chart.Chart
	// source is the template's path, and template its text.
	source, template string
	lines            []string
}

// Helm, the server and chartshim each have their words for a fault of the output.
const (
	ofSyntax = `YAML parse error|error merging manifests|error parsing .*yaml: |not valid YAML`
	ofHead   = `(?:apiVersion|kind) not set|not a Kubernetes object|Object '(?:Kind|apiVersion)' is missing`
	ofShape  = `cannot unmarshal|expected "?(?:map|list|array)`
)

func says(message, pattern string) bool { return regexp.MustCompile(pattern).MatchString(message) }

func isOfOutput(message string) bool { return says(message, ofSyntax+"|"+ofHead+"|"+ofShape) }

// ofOutput explains output that is no YAML or no object.
func (f Failure) ofOutput() *Diagnosis {
	if f.Rendered == nil || !isOfOutput(f.Message) {
		return nil
	}
	syntax, shape := says(f.Message, ofSyntax), says(f.Message, ofShape)
	documents := f.documents()
	if named := slices.DeleteFunc(slices.Clone(documents), func(d document) bool { return !strings.Contains(f.Message, d.source) }); len(named) > 0 {
		documents = named
	}
	for _, d := range documents {
		var found *Diagnosis
		draft, err := manifest.Open(d.source, []byte(strings.Join(d.lines, "\n")+"\n"))
		if fault, ok := errors.AsType[*manifest.Error](err); ok && syntax {
			found = d.ofSyntax(fault, f.ofValues(d.source, f.Values, nil))
		} else if err == nil && draft.Root != nil {
			if found = d.ofHead(draft.Root); found == nil && shape {
				found = d.ofShape(draft.Root, f.Message)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func (f Failure) documents() (all []document) {
	next := document{chart: f.Chart}
	for text := range strings.SplitSeq("\n"+strings.ReplaceAll(string(f.Rendered()), "\r\n", "\n"), "\n---") {
		next.lines = strings.Split(strings.TrimSpace(text), "\n")
		// A value can hold such a comment too.
		if source, ok := strings.CutPrefix(next.lines[0], "# Source: "); ok {
			if template, _ := chartpath.Template(f.Chart, source); template != "" {
				next.source, next.template, next.lines = source, template, next.lines[1:]
			}
		}
		if next.source != "" {
			all = append(all, next)
		}
	}
	return all
}

// at names the line of the template in which an offset lies.
func (d document) at(offset int) string {
	return fmt.Sprintf("%s:%d", d.source, 1+strings.Count(d.template[:offset], "\n"))
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// ofSyntax names suspect, which may be nil, unless it finds a fault in the template.
func (d document) ofSyntax(fault *manifest.Error, suspect *Diagnosis) *Diagnosis {
	at := min(max(fault.Line, 1), len(d.lines)) - 1
	if at < 0 {
		return nil
	}
	found := &Diagnosis{Template: d.source, Cause: "its output is not valid YAML: " + strings.TrimPrefix(fault.Cause, "not valid YAML: "), Excerpt: d.excerpt(at),
		Fix: "correct the template or the value that makes the marked line"}
	// Spaces before such an action indent its first line alone.
	for _, m := range regexp.MustCompile(`(?m)^( +)\{\{ *[^- ].*\| *indent (\d+) *-?}}`).FindAllStringSubmatchIndex(d.template, -1) {
		width, _ := strconv.Atoi(d.template[m[4]:m[5]])
		if at > 0 && indentOf(d.lines[at]) < indentOf(d.lines[at-1]) && slices.ContainsFunc(d.lines[max(at-3, 0):at], func(line string) bool { return indentOf(line) == m[3]-m[2]+width }) {
			found.Template, found.Fix = d.at(m[0]), fmt.Sprintf("the spaces before {{ add to the first line of `indent %d` alone, so write {{- ... | nindent %[1]d }}", width)
			break
		}
	}
	if key, _, ok := strings.Cut(d.lines[at], ": "); ok && found.Template == d.source {
		unquoted := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(key, "")) + `: \{\{ *[$.][\w.$]* *}}\r?$`)
		// The line must be at fault by itself, not for its place.
		if m := unquoted.FindAllStringIndex(d.template, -1); len(m) == 1 && yaml.Unmarshal([]byte(d.lines[at]), new(any)) != nil {
			found.Template, found.Fix = d.at(m[0][0]), "the value is printed without quotes, so add `| quote` to that action, or `| toJson` if it is a map or a list"
		}
	}
	if suspect != nil && found.Template == d.source {
		found.Cause, found.Fix = found.Cause+"; "+suspect.Cause, suspect.Fix
	}
	found.Fix += "; `helm template --debug` with the same chart and values prints the output unmasked"
	return found
}

// excerpt shows the lines around one, with their indentation and the keys that the chart itself names.
func (d document) excerpt(at int) (shown []string) {
	var own strings.Builder
	chartpath.Each(d.chart, func(c *chart.Chart) {
		for _, file := range c.Templates {
			own.Write(file.Data)
		}
		defaults, _ := yaml.Marshal(c.Values) // without them, fewer keys are shown
		own.Write(append([]byte("\n"), defaults...))
	})
	known := map[string]bool{}
	for _, key := range regexp.MustCompile(`[A-Za-z][\w./-]*:`).FindAllString(own.String(), -1) {
		known[key] = true
	}
	parts := regexp.MustCompile(`^([ \t]*(?:- +)*)(\S*)(.*)`)
	for i := max(at-3, 0); i < min(at+2, len(d.lines)); i++ {
		m := parts.FindStringSubmatch(d.lines[i])
		line, rest := m[1], m[2]+m[3]
		if known[m[2]] {
			line, rest = line+m[2]+" ", m[3]
		}
		if strings.TrimSpace(rest) != "" {
			line += "(hidden)"
		}
		margin := "    "
		if i == at {
			margin = "  > "
		}
		shown = append(shown, strings.TrimRight(fmt.Sprintf("%s%3d: %s", margin, i+1, line), " "))
	}
	return shown
}

// ofHead finds the comment that an action's trimming of whitespace has joined apiVersion or kind to.
func (d document) ofHead(root *tree.Node) *Diagnosis {
	for _, key := range []string{"apiVersion", "kind"} {
		for _, line := range d.lines {
			comment, _, swallowed := strings.Cut(line, key+":")
			if !swallowed || root.Get(key) != nil || !strings.Contains(comment, "#") {
				continue
			}
			found := &Diagnosis{Template: d.source,
				Cause: "a {{- or -}} removes the line break after a # comment, so the comment swallows " + key,
				Fix:   "take the - out of the actions between the comment and " + key + ", or write the comment as {{/* ... */}}"}
			if offset := strings.Index(d.template, strings.TrimSpace(comment)); offset >= 0 && !strings.Contains(d.template, line) {
				found.Template = d.at(offset)
			} else if offset >= 0 {
				continue // the author wrote it so
			}
			return found
		}
	}
	return nil
}

// ofShape finds the field that a message names, where that holds no map or list though it must.
func (d document) ofShape(root *tree.Node, message string) *Diagnosis {
	kind := root.Get("kind").Text()
	for _, m := range schema.MisshapenFields(root, root.Get("apiVersion").Text(), kind) {
		if strings.Contains(message, m.Field()) {
			return &Diagnosis{Template: d.source, Cause: fmt.Sprintf("%s of the %s must be %s", m.Path, cmp.Or(kind, "object"), m.Shape()), Fix: m.Fix()}
		}
	}
	return nil
}
