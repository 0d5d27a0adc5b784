package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Changes is the record of one conversion, from which its finding is written.
type Changes struct {
	kind  string
	minor int
	// bumped says that the object was given under its current apiVersion, so
	// where it has both the old and the new form of a field, the new one counted.
	bumped bool

	notes []note
	at    *tree.Node
	err   error
}

// note is one kind of change, with the first few places where it was made.
type note struct {
	lossy    bool
	text     string
	subjects []string
	more     bool
}

const maxSubjects = 6

// did records an exact change of the field at. A %s in text stands for the
// subjects of every call with that text.
func (c *Changes) did(at *tree.Node, text string, subjects ...string) {
	c.record(false, at, text, subjects)
}

// lost is did for a change that is only the nearest possible.
func (c *Changes) lost(at *tree.Node, text string, subjects ...string) {
	c.record(true, at, text, subjects)
}

// fail records why the object cannot be converted.
func (c *Changes) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *Changes) record(lossy bool, at *tree.Node, text string, subjects []string) {
	if c.at == nil {
		c.at = at
	}
	i := slices.IndexFunc(c.notes, func(n note) bool { return n.text == text })
	if i < 0 {
		i, c.notes = len(c.notes), append(c.notes, note{lossy: lossy, text: text})
	}
	n := &c.notes[i]
	for _, subject := range subjects {
		switch {
		case slices.Contains(n.subjects, subject):
		case len(n.subjects) < maxSubjects:
			n.subjects = append(n.subjects, subject)
		default:
			n.more = true
		}
	}
}

// keepDefault writes out an old default where the field is unset.
func (c *Changes) keepDefault(parent *tree.Node, key string, value *tree.Node) {
	if parent.IsMap() && isUnset(parent.Get(key)) {
		parent.Set(key, value)
		c.wroteDefault(parent, key)
	}
}

func (c *Changes) wroteDefault(at *tree.Node, field string) {
	c.did(at, "wrote out the old default of %s", field)
}

// drop removes a field that has no effect to keep.
func (c *Changes) drop(parent *tree.Node, key string) {
	if at := parent.Key(key); parent.Delete(key) {
		c.did(at, "dropped %s, which this version does not have", key)
	}
}

// Any reports whether the body changed.
func (c *Changes) Any() bool { return c != nil && len(c.notes) > 0 }

// Lossy reports whether any change was not exact.
func (c *Changes) Lossy() bool {
	return slices.ContainsFunc(c.notes, func(n note) bool { return n.lossy })
}

// At returns the first field that changed.
func (c *Changes) At() *tree.Node { return c.at }

// String lists the changes on one line.
func (c *Changes) String() string {
	texts := make([]string, len(c.notes))
	for i, n := range c.notes {
		subjects := strings.Join(n.subjects, ", ")
		if n.more {
			subjects += " and more"
		}
		texts[i] = strings.Replace(n.text, "%s", subjects, 1)
	}
	return strings.Join(texts, "; ")
}
