package kubeenv

import "strings"

// Rewritten values may take this much room in all: a floor, and a multiple of
// the list's own size, in which an entry's syntax counts too.
const (
	roomFloor     = 4 << 10
	roomFactor    = 8
	entryOverhead = len("- name: \n  value: \n")
)

// rewriter goes through the survivors in order. Each one before the current has
// its variable's final value, so what a reference gives is known without
// evaluating the list again.
type rewriter struct {
	*evaluation
	defined map[string]bool
	// carriers has a defined variable for each value that one holds.
	carriers map[*value]string
	room     int
	text     []byte
}

// rewrite edits the survivors whose references would give something else in
// this layout, and returns how many those are.
func (e *evaluation) rewrite(survivors []Survivor, probed map[string]bool) (int, *Obstacle) {
	r := rewriter{
		evaluation: e,
		defined:    make(map[string]bool, len(survivors)),
		carriers:   make(map[*value]string, len(survivors)),
		room:       roomFloor,
	}
	for _, entry := range e.entries {
		r.room += roomFactor * (len(entry.Name) + len(entry.Value) + entryOverhead)
	}
	edits := 0
	for i := range survivors {
		s := &survivors[i]
		name, text := e.entries[s.Entry].Name, e.entries[s.Entry].Value
		if !e.suffices(s.Entry) {
			return 0, &Obstacle{Cause: Fallback, Name: name}
		}
		if obstacle := r.keepReferences(s); obstacle != nil {
			return 0, obstacle
		}
		if s.Edit != Unedited {
			text = s.Value
			edits++
		}
		// An exec probe is expanded against the last entry's value as written.
		v := e.variables[name]
		if probed[name] && text != e.entries[v.last].Value {
			return 0, &Obstacle{Cause: Probed, Name: name}
		}
		r.defined[name] = true
		if _, held := r.carriers[v.final.value]; !held && !strings.Contains(name, ")") {
			r.carriers[v.final.value] = name
		}
	}
	return edits, nil
}

// keepReferences replaces each reference of s that would no longer give what it gave.
func (r *rewriter) keepReferences(s *Survivor) *Obstacle {
	entry, read := r.entries[s.Entry], r.read[s.Entry]
	if len(read) == 0 {
		return nil
	}
	r.text = r.text[:0]
	for t := range tokens(entry.Value) {
		var wanted *value
		if t.kind == referenceToken {
			wanted, read = read[0], read[1:]
		}
		switch {
		case wanted == nil || wanted == r.gives(t.text):
			r.text = append(r.text, t.raw...)
		case r.spell(wanted):
			s.Edit = NewValue
		case len(r.text) > r.room:
			return &Obstacle{Cause: TooLong, Name: entry.Name, Reads: t.text}
		default:
			lender, whole := r.sources[r.after[s.Entry].value]
			if !whole {
				return &Obstacle{Cause: HiddenValue, Name: entry.Name, Reads: t.text}
			}
			s.Edit, s.Lender = NewSource, lender
			return nil
		}
	}
	if s.Edit == NewValue {
		s.Value = string(r.text)
		r.room -= len(r.text)
	}
	return nil
}

func (r *rewriter) gives(name string) *value {
	if r.defined[name] {
		return r.variables[name].final.value
	}
	return r.unset(name).value
}

// spell appends text that expands to v here, and reports whether there is any.
func (r *rewriter) spell(v *value) bool {
	carrier, held := r.carriers[v]
	start := len(r.text)
	if !held || v.size <= flatSize {
		if spelt := r.spellOut(v); spelt || !held {
			return spelt && len(r.text) <= r.room
		}
	}
	r.text = append(r.text[:start], reference(carrier)...)
	return len(r.text) <= r.room
}

func (r *rewriter) spellOut(v *value) bool {
	switch v.kind {
	case literal:
		r.text = append(r.text, strings.ReplaceAll(v.text, "$", "$$")...)
	case fragile:
		r.text = append(r.text, v.text...)
	case outer:
		if r.gives(v.text) != v {
			return false
		}
		r.text = append(r.text, reference(v.text)...)
	case sourced:
		return false
	case joined:
		for _, part := range v.parts {
			if !r.spell(part) {
				return false
			}
		}
	}
	return true
}
