package schema

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Misshapen is a place where the API wants a map or a list, and something else stands.
type Misshapen struct {
	// Path holds keys and names, but no value.
	Path string
	want *valueType
}

// Field is the last field on the path.
func (m Misshapen) Field() string {
	field, _, _ := strings.Cut(m.Path[strings.LastIndex(m.Path, ".")+1:], "[")
	return field
}

// Shape says what belongs there.
func (m Misshapen) Shape() string {
	if m.want.shape == list {
		return "a list"
	}
	return "a map"
}

// Fix shows the form to write, in YAML's flow style.
func (m Misshapen) Fix() string {
	what := m.Field() + ":"
	if strings.HasSuffix(m.Path, "]") {
		what = "each item of " + m.Field() + " as"
	}
	return "write " + what + " " + m.want.form() + ", in the template or in the value that it prints there"
}

// MisshapenFields searches the whole of a built-in object, and the metadata of any other.
func MisshapenFields(root *tree.Node, apiVersion, kind string) (found []Misshapen) {
	w := walker{minor: lifecycle.Newest, undeclared: func(*tree.Node, *valueType, *tree.Node, *tree.Node, *valueType) {}}
	w.misshapen = func(want *valueType) {
		found = append(found, Misshapen{Path: w.describe(len(w.path)), want: want})
	}
	if t := typeOfKind(apiVersion, kind); t != nil {
		w.walk(root, t)
	} else {
		w.enter(step{into: object, key: "metadata"}, root.Get("metadata"), objectTypes()["meta.v1.ObjectMeta"])
	}
	return found
}

func (t *valueType) form() string {
	switch t.shape {
	case list:
		return "[" + t.element.form() + "]"
	case dictionary:
		return "{KEY: " + t.element.form() + "}"
	case object:
		names := t.fieldNames(lifecycle.Newest)
		// A bare word is mostly meant as one of these.
		for _, name := range []string{"name", "type"} {
			if slices.Contains(names, name) {
				return "{" + name + ": VALUE}"
			}
		}
		for i := range names {
			names[i] += ": ..."
		}
		return "{" + suggest.Some(names, ", ") + "}"
	default:
		return "VALUE"
	}
}
