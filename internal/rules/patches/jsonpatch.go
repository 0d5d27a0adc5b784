package patches

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// limitCopies keeps a few copy operations, each doubling the object, from taking all memory.
var limitCopies = sync.OnceFunc(func() { jsonpatch.AccumulatedCopySizeLimit = 16 << 20 })

// jsonPatch uses the library of kustomize's filter, and not the filter, whose
// way to JSON reads some scalars otherwise than Kubernetes does.
func jsonPatch(operations *tree.Node) (func(*tree.Node) (*tree.Node, error), error) {
	limitCopies()
	if operations.Len() == 0 {
		return nil, errors.New("the patch is empty")
	}
	for i, operation := range operations.Items() {
		if err := checkOperation(operation); err != nil {
			return nil, fmt.Errorf("operation %d of the patch %w", i+1, err)
		}
	}
	patch, err := jsonpatch.DecodePatch(appendJSON(nil, operations))
	if err != nil {
		return nil, errors.New("the patch holds a number that JSON cannot")
	}
	return func(root *tree.Node) (*tree.Node, error) {
		// Under kustomize every object has annotations, and patches rely on that.
		object := root.Clone()
		lent := object.Get("metadata").Default("annotations", tree.Map())
		before := appendJSON(nil, object)
		after, err := patch.Apply(before)
		if err != nil {
			return nil, blame(patch, before)
		}
		draft, err := manifest.Open("the result", after)
		if err != nil || !draft.Root.IsMap() {
			return nil, errors.New("its result is not an object")
		}
		if metadata := draft.Root.Get("metadata"); lent && metadata.Get("annotations").IsMap() && metadata.Get("annotations").Len() == 0 {
			metadata.Delete("annotations")
			if root.Get("metadata").Key("annotations") != nil {
				metadata.Set("annotations", tree.Null())
			}
		}
		return draft.Root, nil
	}, nil
}

func checkOperation(operation *tree.Node) error {
	op := operation.Get("op").Text()
	needs, known := map[string]string{"add": "value", "replace": "value", "test": "value", "copy": "from", "move": "from", "remove": "path"}[op]
	switch path := operation.Get("path"); {
	case !known:
		return errors.New("needs an op of add, remove, replace, move, copy or test")
	case !path.IsString() || path.Text() != "" && !strings.HasPrefix(path.Text(), "/"):
		return errors.New("needs a path such as /spec/replicas")
	case operation.Key(needs) == nil:
		return fmt.Errorf("needs a %q", needs)
	}
	return nil
}

// blame names the operation that fails, in words that hold no value.
func blame(patch jsonpatch.Patch, object []byte) error {
	for i, operation := range patch {
		var err error
		if object, err = patch[i : i+1].Apply(object); err == nil {
			continue
		}
		cause := "names a place that the object does not have"
		if operation.Kind() == "test" {
			cause = "does not hold"
		} else if _, tooLarge := errors.AsType[*jsonpatch.AccumulatedCopySizeError](err); tooLarge {
			break
		}
		path, _ := operation.Path()
		return fmt.Errorf("operation %d (%s %s) %s", i+1, operation.Kind(), path, cause)
	}
	return errors.New("it copies too much")
}

func appendJSON(out []byte, n *tree.Node) []byte {
	switch {
	case n.IsMap():
		out = append(out, '{')
		for key, value := range n.Fields() {
			out = append(appendJSON(append(appendJSON(out, tree.String(key)), ':'), value), ',')
		}
		return append(lessComma(out), '}')
	case n.IsList():
		out = append(out, '[')
		for _, item := range n.Items() {
			out = append(appendJSON(out, item), ',')
		}
		return append(lessComma(out), ']')
	case n.IsString():
		quoted, _ := json.Marshal(n.Value) // a string always encodes
		return append(out, quoted...)
	}
	return append(out, n.Canonical()...)
}

func lessComma(out []byte) []byte { return bytes.TrimSuffix(out, []byte(",")) }
