package patches

import (
	"cmp"
	"errors"

	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// strategicMerge is one strategic merge patch.
type strategicMerge struct {
	patch                            *tree.Node
	allowNameChange, allowKindChange bool
}

// readAsKustomize reads a strategic merge patch as YAML 1.2, in which yes and on are text.
// Its aliases must have passed the limits of manifest's parser, since this one has none.
func readAsKustomize(text []byte) (*tree.Node, error) {
	parsed, err := yaml.Parse(string(text))
	if err != nil {
		return nil, err
	}
	if err := parsed.DeAnchor(); err != nil {
		return nil, err
	}
	root := (*tree.Node)(parsed.YNode())
	root.Walk(func(n *tree.Node) {
		switch n.Tag = n.YAML().ShortTag(); n.Tag {
		case yaml.NodeTagNull, yaml.NodeTagBool, yaml.NodeTagInt, yaml.NodeTagFloat:
			err = cmp.Or(err, n.YAML().Decode(new(any))) // a tag may lie, as in !!int a
		default:
			n.SetText(n.Value)
		}
		for i := 0; n.IsMap() && i < len(n.Content); i += 2 {
			n.Content[i].Tag = yaml.NodeTagString
		}
	})
	return root, err
}

func (m strategicMerge) edit(root *tree.Node) (*tree.Node, error) {
	patch, object := m.patch.Clone(), root.Clone()
	// The object stays what and where it is, whatever the patch calls itself.
	patch.Set("apiVersion", object.Get("apiVersion").Clone())
	if !m.allowKindChange {
		patch.Set("kind", object.Get("kind").Clone())
	}
	patch.Ensure("metadata").Delete("namespace")
	if !m.allowNameChange {
		patch.Get("metadata").Delete("name")
	}
	var hidden hiddenValues
	hidden.hide(object, []*tree.Node{patch})

	merged, err := patchstrategicmerge.Filter{Patch: yaml.NewRNode(patch.YAML())}.Filter([]*yaml.RNode{yaml.NewRNode(object.YAML())})
	if err != nil { // it would quote the object's values
		return nil, errors.New("the two do not merge (a field is a list, a map or a single value in only one of them, " +
			"an item lacks its merge key, or $patch is not delete, replace or merge)")
	}
	if len(merged) == 0 || merged[0].IsNilOrEmpty() {
		return nil, nil
	}
	result := (*tree.Node)(merged[0].YNode())
	hidden.restore(result)
	if metadata := result.Ensure("metadata"); root.Get("metadata") != nil { // $patch: replace may have taken these
		metadata.Default("name", root.Get("metadata", "name"))
		metadata.Default("namespace", root.Get("metadata", "namespace"))
	}
	return result, nil
}
