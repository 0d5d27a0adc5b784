package unusedvalue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// mostSteps is ten times what the largest real charts take. Past it, no advice is given.
const mostSteps = 10_000_000

// analysis is the state of one call of Find.
type analysis struct {
	// templates has every definition of a name, since which one wins depends on the subcharts that are on.
	templates map[string][]*parse.Tree
	parsed    map[string]*parse.Tree
	// entries are the files that Helm renders.
	entries []entry

	// tpl can be given any of offered, and has been given each of contexts.
	offered    map[string]bool
	contexts   value
	files      []*chart.File
	readsFiles bool

	objects int
	unknown value
	texts   map[string]value
	sites   map[site]*object

	// outputs are those of this pass. It is stale if a map has gained members meanwhile.
	outputs     map[site]value
	depth       map[*parse.Tree]int
	stale       bool
	pass, steps int
}

type entry struct {
	tree *parse.Tree
	dot  value
}

func newAnalysis() *analysis {
	a := &analysis{
		templates: map[string][]*parse.Tree{}, parsed: map[string]*parse.Tree{}, offered: map[string]bool{},
		texts: map[string]value{}, sites: map[site]*object{}, depth: map[*parse.Tree]int{}, pass: 1,
	}
	a.unknown = value{a.newObject()}
	a.unknown[0].rest = a.unknown
	return a
}

// addChart takes in a chart whose values are at k, and returns the dot of its templates.
func (a *analysis) addChart(c *chart.Chart, name, dir string, k *key) value {
	a.add(k, c.Values, false)
	a.files = append(a.files, c.Files...)
	dict := func(fields map[string]value) value {
		o := a.newObject()
		o.fields = fields
		return value{o}
	}
	subcharts := map[string]value{}
	for _, sub := range c.Dependencies() {
		for _, alias := range namesOf(c, sub) {
			a.merge(value{a.child(k, alias, "global").object}, value{a.child(k, "global").object})
			subcharts[alias] = union(subcharts[alias], a.addChart(sub, alias, path.Join(dir, "charts", alias), a.child(k, alias)))
		}
	}
	a.readDependencies(c, k)
	var rules schema
	_ = json.Unmarshal(c.Schema, &rules) // it fills in what it can
	a.testRequired(value{k.object}, rules)
	// Only the name is followed, for `include (print .Chart.Name ".labels")`.
	metadata := dict(map[string]value{"IsRoot": a.unknown})
	for field := range reflect.TypeFor[chart.Metadata]().Fields() {
		metadata[0].fields[field.Name] = a.unknown
	}
	metadata[0].fields["Name"] = a.text(name)
	dot := dict(map[string]value{
		"Values": {k.object}, "Subcharts": dict(subcharts), "Release": a.unknown, "Capabilities": a.unknown, "Files": a.unknown,
		"Chart":    metadata,
		"Template": dict(map[string]value{"BasePath": a.text(dir + "/templates"), "Name": a.unknown}),
	})
	for _, file := range c.Templates {
		tree := a.parse(string(file.Data))
		if tree == nil {
			a.read(value{k.object})
			continue
		}
		a.templates[path.Join(dir, file.Name)] = append(a.templates[path.Join(dir, file.Name)], tree)
		if !strings.HasPrefix(path.Base(file.Name), "_") {
			a.entries = append(a.entries, entry{tree, dot})
		}
	}
	return dot
}

// readDependencies notes the values that Chart.yaml itself reads.
func (a *analysis) readDependencies(c *chart.Chart, k *key) {
	read := func(from *key, path ...string) {
		v := value{from.object}
		for _, name := range path {
			v = a.field(v, name)
		}
		a.read(v)
	}
	for _, d := range c.Metadata.Dependencies {
		for condition := range strings.SplitSeq(d.Condition, ",") {
			read(k, strings.Split(strings.TrimSpace(condition), ".")...)
		}
		for _, tag := range d.Tags {
			for above := k; above != nil; above = above.parent {
				read(above, "tags", tag)
			}
		}
		name := cmp.Or(d.Alias, d.Name)
		for _, imported := range d.ImportValues {
			child := fmt.Sprint("exports.", imported)
			if entry, ok := imported.(map[string]any); ok {
				child = fmt.Sprint(entry["child"])
			}
			read(k, append([]string{name}, strings.Split(child, ".")...)...)
		}
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == d.Name }) {
			read(k, name) // a subchart that is not here could read anything
			read(k, "global")
		}
	}
}

// schema is the part of values.schema.json that makes a user set a value.
type schema struct {
	Required   []string
	Properties map[string]schema
}

func (a *analysis) testRequired(v value, s schema) {
	for _, name := range s.Required {
		a.test(a.field(v, name))
	}
	for name, inner := range s.Properties {
		for _, o := range v {
			a.testRequired(o.fields[name], inner)
		}
	}
}

// namesOf returns the keys under which a chart gives values to a subchart.
func namesOf(c, sub *chart.Chart) (names []string) {
	listed := false
	for _, d := range c.Metadata.Dependencies {
		if d.Name == sub.Name() {
			names = append(names, cmp.Or(d.Alias, d.Name))
			listed = listed || chartutil.IsCompatibleRange(d.Version, sub.Metadata.Version)
		}
	}
	if !listed && !slices.Contains(names, sub.Name()) {
		names = append(names, sub.Name())
	}
	return names
}

// parse returns a text's own template, or nil, and takes in those that it defines.
func (a *analysis) parse(text string) *parse.Tree {
	own, known := a.parsed[text]
	if known {
		return own
	}
	own = parse.New("")
	own.Mode = parse.SkipFuncCheck
	defined := map[string]*parse.Tree{}
	if _, err := own.Parse(text, "", "", defined); err != nil {
		own, defined = nil, nil
	}
	delete(defined, "")
	for name, tree := range defined {
		a.templates[name], a.stale = append(a.templates[name], tree), true
	}
	a.parsed[text] = own
	return own
}

// run goes through the templates until it learns no more, and reports whether it got that far.
func (a *analysis) run() bool {
	for a.stale = true; a.stale && a.steps < mostSteps; {
		a.pass++
		a.stale, a.outputs = false, map[site]value{}
		for _, e := range a.entries {
			a.execute(e.tree, e.dot)
		}
		for done := 0; len(a.contexts) > 0 && done < len(a.outputs); {
			done = len(a.outputs)
			a.renderOffered()
		}
	}
	return a.steps < mostSteps
}

// offer notes a text that tpl could be given.
func (a *analysis) offer(text string) {
	if strings.Contains(text, "{{") || strings.Contains(text, ".Values") {
		a.offered[text] = true
	}
}

var valuesPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.Values(?:((?:\.[A-Za-z_]\w*)+)|\.?%|\.$|[ )].*}})`)
})

// renderOffered renders every text that tpl could be given, with every context that it is given.
func (a *analysis) renderOffered() {
	if a.readsFiles {
		for _, file := range a.files {
			if path.Ext(file.Name) != ".md" {
				a.offer(string(file.Data))
			}
		}
		a.files = nil
	}
	for _, text := range slices.Sorted(maps.Keys(a.offered)) {
		tree := a.parse(text)
		if tree == nil || !strings.Contains(text, "{{") {
			// It may be a piece of a template that printf puts together.
			var paths string
			for _, match := range valuesPath().FindAllStringSubmatch(text, -1) {
				paths += " .Values" + match[1]
			}
			tree = a.parse("{{list" + paths + "}}")
		}
		a.execute(tree, a.contexts)
	}
}

// execute returns what a template can print.
func (a *analysis) execute(tree *parse.Tree, dot value) value {
	s := site{tree.Root, fingerprint(dot)}
	if output, known := a.outputs[s]; known {
		return output
	}
	a.outputs[s] = a.unknown // for a template that includes itself
	const deepest = 8
	if a.depth[tree] == deepest {
		a.read(dot)
		return a.unknown
	}
	a.depth[tree]++
	a.outputs[s] = (&frame{analysis: a, variables: []variable{{"$", dot}}}).list(tree.Root, dot)
	a.depth[tree]--
	return a.outputs[s]
}

func (a *analysis) include(names, dot value) (output value) {
	for _, name := range names {
		if !name.isText {
			// It can be any template, and a template can read anything.
			a.read(names, dot)
			return a.unknown
		}
		for _, tree := range a.templates[name.text] {
			output = union(output, a.execute(tree, dot))
		}
	}
	return output
}
