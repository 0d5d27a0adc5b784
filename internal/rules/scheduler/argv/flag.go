package argv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Flag is a flag with its value, in one word or two.
type Flag struct {
	// Name has no leading dashes, and dashes for underscores.
	Name string

	line         *Line
	spelt, value string
	words        []word
}

// Origin says where a value comes from.
type Origin int

// The origins. Only the first three have a text.
const (
	// Absent is the value of a flag that is not given.
	Absent Origin = iota
	// Literal is written in the flag.
	Literal
	// Env is put together from env entries, so no message may show it.
	Env
	// OwnNamespace is the pod's namespace, from the downward API.
	OwnNamespace
	// Unknown is settled only when the container starts.
	Unknown
)

// Value is what a program sees of a flag.
type Value struct {
	Text   string
	Origin Origin
}

// Known reports whether the flag is given, and Text is its value.
func (v Value) Known() bool { return v.Origin == Literal || v.Origin == Env }

// IsFalse reports whether the value switches a boolean flag off.
func (v Value) IsFalse() bool {
	on, err := strconv.ParseBool(v.Text)
	return err == nil && !on
}

// Node is the entry of command or args that holds the flag.
func (f *Flag) Node() *tree.Node { return f.words[0].item }

// Value expands the flag's variables. A nil flag has an Absent one.
func (f *Flag) Value() Value {
	switch {
	case f == nil:
		return Value{}
	case !isComputed(f.value):
		return Value{f.value, Literal}
	}
	var text strings.Builder
	rest := f.value
	for range maxReferences {
		before, reference, found := strings.Cut(rest, "$(")
		text.WriteString(before)
		if !found {
			return Value{text.String(), Env}
		}
		var name string
		name, rest, _ = strings.Cut(reference, ")")
		entry := f.variable(name)
		if entry.Get("valueFrom", "fieldRef", "fieldPath").Text() == "metadata.namespace" && f.value == "$("+name+")" {
			return Value{Origin: OwnNamespace}
		}
		value := entry.Get("value")
		if value == nil || isComputed(value.Text()) {
			break
		}
		text.WriteString(value.Text())
	}
	return Value{Origin: Unknown}
}

// maxReferences is far more than a real flag has, and bounds the work on any other.
const maxReferences = 8

// variable returns the env entry that gives a name its value, or nil.
func (f *Flag) variable(name string) *tree.Node {
	if w := f.words[0]; w.inScript && strings.Contains(w.item.Text(), name+"=") {
		return nil
	}
	for _, entry := range slices.Backward(f.line.container.Get("env").Items()) {
		if entry.Get("name").Text() == name {
			return entry
		}
	}
	return nil
}

// edit replaces the text old, once, in a word; or with drop, removes the word.
type edit struct {
	word     word
	old, new string
	drop     bool
}

// Drop removes the flag, at the next Commit.
func (f *Flag) Drop() {
	for _, w := range f.words {
		f.line.edits = append(f.line.edits, edit{word: w, drop: true})
	}
}

// Rename gives the flag another name, at the next Commit, and reports whether it can.
func (f *Flag) Rename(name string) bool { return f.replace(f.words[0], f.spelt, "--"+name) }

// SetValue replaces a literal value by one that needs no further quoting, at the next
// Commit, and reports whether it can.
func (f *Flag) SetValue(value string) bool {
	return !isComputed(f.value) && f.replace(f.words[len(f.words)-1], f.value, value)
}

func (f *Flag) replace(w word, old, replacement string) bool {
	// Quotes in the middle of the text hide it, and make the edit unsafe.
	if strings.Count(w.raw(), old) != 1 {
		return false
	}
	f.line.edits = append(f.line.edits, edit{word: w, old: old, new: replacement})
	return true
}

func (w word) raw() string {
	if w.inScript {
		return w.item.Text()[w.start:w.end]
	}
	return w.item.Text()
}

// Commit makes the edits, of which a flag may have one. After it, the
// container's lines can be read but not edited.
func (l *Line) Commit() {
	dropped := map[*tree.Node]bool{}
	var inScript []edit
	for _, e := range l.edits {
		switch {
		case e.word.inScript:
			inScript = append(inScript, e)
		case e.drop:
			dropped[e.word.item] = true
		default:
			e.word.item.SetText(strings.Replace(e.word.raw(), e.old, e.new, 1))
		}
	}
	editScript(inScript)
	for _, key := range []string{"command", "args"} {
		list := l.container.Get(key)
		if list.DeleteItems(func(item *tree.Node) bool { return dropped[item] }) && list.Len() == 0 {
			l.container.Delete(key)
		}
	}
	l.edits = nil
}
