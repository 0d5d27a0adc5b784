package unusedvalue

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// value is all that an expression can be, on any branch, in the order of the ids. Nil is nothing.
type value []*object

// object is a known string, a key of the values, a dict or list that a template made, or the unknown.
type object struct {
	id     int
	isText bool
	text   string
	key    *key

	fields map[string]value
	// items are those of a list whose order is known, and rest the members with no known place.
	items []value
	rest  value
	// merged are the maps whose members it has gained.
	merged value
	// readIn is the last pass that read it whole.
	readIn int
}

func union(values ...value) value {
	var only value
	for _, v := range values {
		if len(only) == 0 {
			only = v
		} else if len(v) > 0 && !slices.Equal(only, v) {
			all := slices.Concat(values...)
			slices.SortFunc(all, func(a, b *object) int { return cmp.Compare(a.id, b.id) })
			return slices.Compact(all)
		}
	}
	return only
}

func fingerprint(values ...value) string {
	var ids []byte
	for _, v := range values {
		for _, o := range v {
			ids = binary.AppendUvarint(ids, uint64(o.id))
		}
		ids = append(ids, 0)
	}
	return string(ids)
}

func (a *analysis) newObject() *object {
	a.objects++
	return &object{id: a.objects, fields: map[string]value{}}
}

// site is a place in a template, with what went into it.
type site struct {
	node   parse.Node
	inputs string
}

// made gives the same object for the same place and inputs, so that loops and passes come to an end.
func (a *analysis) made(at parse.Node, inputs []value, fill func(*object)) value {
	s := site{at, fingerprint(inputs...)}
	if a.sites[s] == nil {
		a.sites[s] = a.newObject()
		fill(a.sites[s])
	}
	return value{a.sites[s]}
}

// Strings are followed for the sake of computed keys and template names, which are few and short.
const mostTexts, longestText = 64, 256

func (a *analysis) text(text string) value {
	if a.texts[text] == nil {
		a.offer(text)
		if len(text) > longestText {
			return a.unknown
		}
		a.objects++
		a.texts[text] = value{{id: a.objects, isText: true, text: text}}
	}
	return a.texts[text]
}

// fold calls f for each choice of strings from args. The result is unknown if any of them is.
func (a *analysis) fold(args []value, f func([]string) value) (result value) {
	choices := [][]string{nil}
	for _, arg := range args {
		if len(choices)*len(arg) > mostTexts || slices.ContainsFunc(arg, func(o *object) bool { return !o.isText }) {
			a.read(args...)
			return a.unknown
		}
		var longer [][]string
		for _, choice := range choices {
			for _, o := range arg {
				longer = append(longer, append(slices.Clip(choice), o.text))
			}
		}
		choices = longer
	}
	for _, choice := range choices {
		result = union(result, f(choice))
	}
	return result
}

func (a *analysis) concat(parts ...value) value {
	return a.fold(parts, func(texts []string) value { return a.text(strings.Join(texts, "")) })
}

// withMerged adds the maps that were merged into those of v.
func (a *analysis) withMerged(v value) value {
	for a.steps < mostSteps {
		parts := []value{v}
		for _, o := range v {
			parts = append(parts, o.merged)
		}
		all := a.gather(parts)
		if len(all) == len(v) {
			return v
		}
		v = all
	}
	return nil
}

// gather is union for parts that can be many and large, so it counts them as steps.
func (a *analysis) gather(parts []value) value {
	for _, part := range parts {
		a.steps += len(part)
	}
	return union(parts...)
}

func (a *analysis) field(v value, name string) value {
	if name == "Files" {
		a.readsFiles = true
	}
	var parts []value
	for _, o := range a.withMerged(v) {
		parts = append(append(parts, o.fields[name], o.rest), o.items...)
		if o.key == nil {
			continue
		}
		if o.key.asked[name] = true; o.fields[name] == nil {
			parts = append(parts, a.unknown)
		}
		// The methods of Helm's type Values.
		if slices.Contains([]string{"AsMap", "YAML", "Table", "PathValue"}, name) {
			a.read(value{o})
		}
	}
	return a.gather(parts)
}

// members returns all that the maps and lists of v hold.
func (a *analysis) members(v value) value {
	var parts []value
	for _, o := range a.withMerged(v) {
		parts = slices.AppendSeq(append(append(parts, o.rest), o.items...), maps.Values(o.fields))
		if o.key != nil {
			parts = append(parts, a.unknown)
		}
	}
	return a.gather(parts)
}

// index looks up each of a path of keys in turn. A key that is not known can be any.
func (a *analysis) index(v value, path ...value) value {
	a.read(path...)
	for _, names := range path {
		var found value
		for _, name := range names {
			if !name.isText {
				found = a.members(v)
				break
			}
			found = union(found, a.field(v, name.text))
		}
		v = found
	}
	return v
}

// merge gives each map of into the members of from, for all who hold that map.
func (a *analysis) merge(into, from value) {
	for _, o := range into {
		if o == a.unknown[0] {
			a.read(from)
		} else if merged := a.gather([]value{o.merged, from}); !o.isText && len(merged) > len(o.merged) {
			o.merged, a.stale = merged, true
		}
	}
}

// test notes that it matters whether the values are there, or empty.
func (a *analysis) test(values ...value) {
	for _, o := range a.withMerged(union(values...)) {
		if o.key != nil {
			o.key.tested = true
		}
	}
}

// read notes that all within the values matters.
func (a *analysis) read(values ...value) {
	for _, v := range values {
		for _, o := range v {
			if o.isText || o.readIn == a.pass {
				continue
			}
			if o.readIn = a.pass; o.key != nil {
				if o.key.whole = true; o.key.parent == nil {
					a.steps = mostSteps // no advice is left to give
				}
				a.offer(o.key.name)
				a.offer(o.key.text)
			}
			a.read(o.merged, a.members(value{o}))
		}
	}
}
