package change

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Edit changes one field of an object in a manifest. It does not depend on a random value, since Helm
// renders the chart again for the real run.
type Edit struct {
	object.ID
	Path fieldpath.Path
	// Value is nil to remove the field.
	Value *tree.Node
}

// Apply makes the edit in the object's tree.
func (e Edit) Apply(root *tree.Node) {
	if e.Value == nil {
		object.Omit(root, e.Path)
	} else {
		object.SetAt(root, e.Path, e.Value.Fresh())
	}
}

// Edited returns a manifest with some edits made.
func Edited(parser object.Parser, file engine.File, edits []Edit) ([]byte, error) {
	if len(edits) == 0 {
		return file.Text, nil
	}
	return parser.Rewrite(file, func(o *object.Object) bool {
		for _, edit := range edits {
			if edit.ID == o.ID && o.Events == nil {
				edit.Apply(o.Root)
			}
		}
		return true
	})
}
