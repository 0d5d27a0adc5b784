package manifest

import (
	"slices"
	"sort"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// step is one entry of a collection that is being written.
type step struct {
	// key is nil for an item. value is nil for an entry that is gone, of which
	// only the comments above it stay.
	key, value *tree.Node
	// from is the entry whose text it starts from, if any.
	from *entry
	// below is how many of the collection's entries it must follow, since it
	// may override them.
	below int
}

// plan pairs the entries of want with those of written, which may be nil.
func (w *writer) plan(want *tree.Node, written *yaml.Node) []step {
	var entries []entry
	if written != nil {
		entries = w.entriesOf(written)
	}
	both := take(&w.steps, want.Len()+len(entries))
	// rest is what becomes of each entry that no step starts from.
	steps, rest := both[:want.Len()], both[want.Len():]
	for i := range steps {
		steps[i].value = (*tree.Node)(want.Content[(i+1)*stride(want.YAML())-1])
		if want.IsMap() {
			steps[i].key = (*tree.Node)(want.Content[2*i])
		}
	}
	for i := range entries {
		rest[i].from = &entries[i]
	}
	switch {
	case !want.IsMap():
		pairByPlace(steps, rest, entries, nil)
	case w.draft.overrides:
		steps = w.pairOverriding(steps, rest, entries, w.merges(want, entries))
	default:
		pairByPlace(steps, rest, entries, nil)
		pairByName(steps, rest, entries)
	}

	plan := take(&w.steps, len(steps)+len(rest))[:0]
	next := 0
	// appendRest passes the entries up to a count, and those left over that follow them.
	appendRest := func(count int) {
		for ; next < len(rest) && (next < count || rest[next].from != nil); next++ {
			if rest[next].from != nil {
				plan = append(plan, rest[next])
			}
		}
	}
	for _, s := range steps {
		appendRest(s.below)
		if s.from == nil {
			s.from = w.entryOf(s.lead(), s.key != nil)
		} else if next < len(entries) && s.from == &entries[next] {
			next++
		}
		plan = append(plan, s)
	}
	appendRest(len(rest))
	return plan
}

// lead is the node by which a step is recognized.
func (s step) lead() *tree.Node {
	if s.key != nil {
		return s.key
	}
	return s.value
}

func (e *entry) leadNode() *yaml.Node {
	if e.key != nil {
		return e.key
	}
	return e.value
}

// pairByPlace gives each step the entry in which it was written, unless that is overridden.
func pairByPlace(steps, rest []step, entries []entry, overridden func(int) bool) {
	for i := range steps {
		j, found := sort.Find(len(entries), func(j int) int { return steps[i].lead().Column - entries[j].leadNode().Column })
		if found && rest[j].from != nil && (overridden == nil || !overridden(j)) {
			steps[i].from, steps[i].below, rest[j].from = rest[j].from, j, nil
		}
	}
}

// pairByName gives each new field the entry of its name. It comes after pairByPlace,
// so that a renamed field is found.
func pairByName(steps, rest []step, entries []entry) {
	places := map[string]int{}
	for i := range steps {
		s := &steps[i]
		if s.from != nil && keyName(s.from.key) == s.key.Value {
			continue
		}
		for j := len(places); j < len(entries); j++ {
			places[keyName(entries[j].key)] = j
		}
		j, found := places[s.key.Value]
		if s.below = max(s.below, j); found && s.from == nil {
			s.from, rest[j].from = rest[j].from, nil
		}
	}
}

// pairOverriding pairs by place and by name where a name may be given twice. It
// drops the steps that a merge key still provides, and keeps merge keys and
// overridden entries as they were written.
func (w *writer) pairOverriding(steps, rest []step, entries []entry, merges map[*entry]*tree.Node) []step {
	type provider struct {
		index  int
		merged *tree.Node
	}
	names := make([]string, len(rest))
	last := make(map[string]provider, len(rest))
	lastWritten := make(map[string]int, len(rest)) // the offset of the key
	for i, r := range rest {
		names[i] = keyName(r.from.key)
		if !isMerge(r.from.key) {
			last[names[i]], lastWritten[names[i]] = provider{index: i}, offset(r.from.key)
		} else if value := merges[r.from]; value != nil {
			rest[i].key, rest[i].value = (*tree.Node)(r.from.key), value
			fields, _ := mergedFields(value)
			for j := 0; j < len(fields); j += 2 {
				last[fields[j].Value] = provider{i, (*tree.Node)(fields[j+1])}
			}
		}
	}
	pairByPlace(steps, rest, entries, func(i int) bool { return isMerge(entries[i].key) || last[names[i]].index != i })

	stays := make(map[string]bool, len(steps))
	kept := steps[:0]
	for _, s := range steps {
		p, found := last[s.key.Value]
		s.below = max(s.below, p.index)
		switch {
		case !found:
		case s.from != nil:
			stays[s.key.Value] = keyName(s.from.key) == s.key.Value
		case p.merged == nil:
			s.from, rest[p.index].from = rest[p.index].from, nil
			stays[s.key.Value] = s.from != nil
		case tree.Equal(p.merged, s.value):
			stays[s.key.Value] = true
			continue
		}
		kept = append(kept, s)
	}
	for i, r := range rest {
		if r.from == nil || isMerge(r.from.key) || !stays[names[i]] {
			continue
		}
		if at := lastWritten[names[i]]; !w.draft.collapsed[at] || at == offset(r.from.key) {
			rest[i].key, rest[i].value = tree.String(names[i]), w.meaning(r.from.value)
		}
	}
	return kept
}

// merges returns what each merge key of a mapping now stands for, or nil where
// they would bring a field that want lacks, and so have to be written out.
func (w *writer) merges(want *tree.Node, entries []entry) map[*entry]*tree.Node {
	if !slices.ContainsFunc(entries, func(e entry) bool { return isMerge(e.key) }) {
		return nil
	}
	wanted := make(map[string]bool, want.Len())
	for name := range want.Fields() {
		wanted[name] = true
	}
	merges := map[*entry]*tree.Node{}
	for i, e := range entries {
		if !isMerge(e.key) {
			continue
		}
		value := w.current(e.value, entries[0].start)
		if value == nil {
			return nil
		}
		fields, ok := mergedFields(value)
		for j := 0; j < len(fields); j += 2 {
			ok = ok && wanted[fields[j].Value]
		}
		if !ok {
			return nil
		}
		merges[&entries[i]] = value
	}
	return merges
}

// current is what a merge key's value means with the anchors as they have been
// written, or nil where one is gone. Those from the offset unwritten on are
// still to come, and are taken to stay as they are.
func (w *writer) current(n *yaml.Node, unwritten int) *tree.Node {
	switch {
	case n.Kind == yaml.AliasNode && offset(n.Alias) < unwritten:
		value := w.anchors[n.Value]
		if value == nil {
			return nil
		}
		alias := *value
		alias.Column = n.Column
		return &alias
	case n.Kind == yaml.SequenceNode:
		list := tree.List()
		list.Column = n.Column
		for _, item := range n.Content {
			value := w.current(item, unwritten)
			if value == nil {
				return nil
			}
			list.Append(value)
		}
		return list
	}
	return w.meaning(n)
}

// meaning is the plain tree of a part of the document, which has been read without error before.
func (w *writer) meaning(n *yaml.Node) *tree.Node {
	flat, _ := (&flattener{document: w.document}).flatten(n)
	return flat
}
