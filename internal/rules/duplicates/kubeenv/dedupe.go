// Package kubeenv reduces a container's env list to one entry a name, so that
// the process sees what the kubelet would have given it, on any cluster.
//
// Dropping all but the last entry is not enough: $(NAME) reads the entries
// above it, and an optional source that is missing leaves the earlier value.
package kubeenv

import (
	"cmp"
	"slices"
)

// Entry is one item of an env list.
type Entry struct {
	Name, Value string
	// Source identifies a valueFrom: equal sources give equal values. It is
	// empty for an entry that has a Value, or nothing.
	Source   string
	Optional bool
}

// Survivor is an entry of the deduped list. Its numbers index the given list.
type Survivor struct {
	// Entry is the one that is kept, and Place the one in whose place it stands.
	Entry, Place int
	Edit         Edit
	// Value is the new value, for NewValue.
	Value string
	// Lender is the entry whose valueFrom replaces the value, for NewSource.
	Lender int
}

// Edit is what has to change in a survivor.
type Edit uint8

// The edits.
const (
	Unedited Edit = iota
	NewValue
	NewSource
)

// Obstacle is why no list without duplicates means the same.
type Obstacle struct {
	Cause Cause
	// Name is the variable that cannot be kept, and Reads the one whose earlier
	// value it needs, for HiddenValue and TooLong.
	Name, Reads string
}

// Cause is a kind of Obstacle.
type Cause uint8

// The causes.
const (
	// Fallback is an optional source with an earlier entry behind it.
	Fallback Cause = iota
	// HiddenValue is a reference to a value that only the cluster knows, and
	// that no surviving variable holds.
	HiddenValue
	// Probed is a value that has to be rewritten, but whose text an exec probe uses.
	Probed
	// TooLong is a reference whose value is out of all proportion to the list.
	TooLong
)

// Dedupe returns one survivor for each name, in their new order, or else the
// obstacle. probes are the words of the container's exec probes. Time and the
// result's size are linear in the input.
func Dedupe(entries []Entry, probes []string) ([]Survivor, *Obstacle) {
	e := evaluate(entries)
	probed := map[string]bool{}
	for _, word := range probes {
		for name := range References(word) {
			probed[name] = true
		}
	}

	var best []Survivor
	var obstacle *Obstacle
	fewest := len(entries) + 1
	for _, layout := range []func() []Survivor{e.lastInPlace, e.lastInFirstPlace, e.earliestWhereRead} {
		survivors := layout()
		var edits int
		if edits, obstacle = e.rewrite(survivors, probed); obstacle == nil && edits < fewest {
			best, fewest = survivors, edits
		}
		if fewest == 0 {
			break
		}
	}
	if best == nil {
		return nil, obstacle
	}
	return best, nil
}

// lastInPlace keeps each name's last entry where it is.
func (e *evaluation) lastInPlace() []Survivor {
	survivors := make([]Survivor, 0, len(e.variables))
	for i, entry := range e.entries {
		if e.variables[entry.Name].last == i {
			survivors = append(survivors, Survivor{Entry: i, Place: i})
		}
	}
	return survivors
}

// lastInFirstPlace moves each name's last entry to where its first is.
func (e *evaluation) lastInFirstPlace() []Survivor {
	survivors := make([]Survivor, 0, len(e.variables))
	for i, entry := range e.entries {
		v := e.variables[entry.Name]
		if v.first != i {
			continue
		}
		kept := v.last
		if entry == e.entries[kept] && e.after[i] == v.final {
			kept = i // a copy: nothing has to move
		}
		survivors = append(survivors, Survivor{Entry: kept, Place: i})
	}
	return survivors
}

// earliestWhereRead decides name by name. It keeps the last entry, unless that
// needs another or comes too late for a reference: then the earliest that gives
// the final value.
func (e *evaluation) earliestWhereRead() []Survivor {
	earliest := make(map[string]int, len(e.variables))
	wantedEarlier := map[string]bool{}
	for i, entry := range e.entries {
		read := e.read[i]
		for name := range References(entry.Value) {
			if v := e.variables[name]; v != nil && i <= v.last && read[0] == v.final.value {
				wantedEarlier[name] = true
			}
			read = read[1:]
		}
		if _, found := earliest[entry.Name]; !found && e.suffices(i) {
			earliest[entry.Name] = i
		}
	}
	survivors := e.lastInPlace()
	for i, s := range survivors {
		name := e.entries[s.Entry].Name
		if at, found := earliest[name]; found && (wantedEarlier[name] || !e.suffices(s.Entry)) {
			survivors[i] = Survivor{Entry: at, Place: at}
		}
	}
	slices.SortFunc(survivors, func(a, b Survivor) int { return cmp.Compare(a.Place, b.Place) })
	return survivors
}
