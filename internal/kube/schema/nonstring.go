package schema

import "github.com/chartshim/chartshim/internal/manifest/tree"

// NonString is a number or a boolean in a place where the API wants a string.
type NonString struct {
	Value *tree.Node
	// Path holds keys and names, but no value.
	Path string
	// Base64 is true where that string is to be encoded bytes.
	Base64 bool
	// IntOrString is true where the string has that format, so that its reader tells a number from a name.
	IntOrString bool
}

// NonStrings searches an object: the whole of a built-in one, and the metadata
// of any other. It takes in the fields of other releases, and of the kind's other
// apiVersions, since a conversion may yet move them into place.
func NonStrings(root *tree.Node, apiVersion, kind string, minor int) []NonString {
	t := typeOfKind(apiVersion, kind)
	if t == nil {
		return NonStringsInMetadata(root, minor)
	}
	w := walker{apiVersion: apiVersion, kind: kind, minor: minor}
	return w.nonStrings(root, t)
}

// NonStringsInMetadata searches only an object's metadata.
func NonStringsInMetadata(root *tree.Node, minor int) []NonString {
	w := walker{minor: minor}
	return w.nonStrings(root.Get("metadata"), objectTypes()["meta.v1.ObjectMeta"], step{into: object, key: "metadata"})
}

// NonStringsInPodSpec searches a pod spec that a custom resource holds. Paths start from it.
func NonStringsInPodSpec(spec *tree.Node, minor int) []NonString {
	w := walker{minor: minor}
	return w.nonStrings(spec, objectTypes()["core.v1.PodSpec"])
}

func (w *walker) nonStrings(n *tree.Node, t *valueType, path ...step) []NonString {
	var found []NonString
	w.nonString = func(value *tree.Node, want *valueType) {
		found = append(found, NonString{Value: value, Path: w.describe(len(w.path)), Base64: want.shape == base64Text})
	}
	w.undeclared = func(_ *tree.Node, _ *valueType, _, value *tree.Node, inOtherRelease *valueType) {
		if inOtherRelease != nil {
			w.walk(value, inOtherRelease)
			return
		}
		for _, inOtherVersion := range w.inOtherVersions {
			w.walk(value, inOtherVersion)
			break
		}
	}
	w.walkFrom(n, t, path...)
	return found
}
