package manifest

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// flattener turns a syntax tree into the plain tree that Kubernetes would read.
type flattener struct {
	document *Document
	// inPlace reuses the syntax tree's nodes, where nothing else needs them.
	inPlace bool
	// checksStream expands nothing in a stream whose aliases pass the limit.
	checksStream bool
	repeated     []RepeatedKey
	// overrides is true once a mapping had a merge key or a repeated key.
	overrides bool

	depth int
	// open holds the anchored nodes that are being read, to catch a self-reference.
	open []*yaml.Node
	// alias is the outermost alias that is being expanded.
	alias                        *yaml.Node
	expandedNodes, expandedBytes int
}

func (f *flattener) errorAt(n *yaml.Node, cause string) error {
	if f.alias != nil {
		n = f.alias
	}
	return f.document.errorAt(max(offset(n), 0), cause)
}

func (f *flattener) flatten(n *yaml.Node) (*tree.Node, error) {
	if n.Kind == yaml.AliasNode {
		return f.expand(n)
	}
	limits := &f.document.stream.limits
	if f.alias != nil {
		f.expandedNodes++
		f.expandedBytes += len(n.Value)
		if f.expandedNodes > limits.AliasNodes {
			return nil, f.errorAt(n, fmt.Sprintf("the aliases expand to more than the limit of %d nodes; --max-alias-nodes raises it", limits.AliasNodes))
		}
		if f.expandedBytes > limits.DocumentBytes {
			return nil, f.errorAt(n, "the aliases expand to more than the limit of "+size(limits.DocumentBytes)+" a document; --max-document-size raises it")
		}
	}
	flat := n
	if !f.inPlace || f.alias != nil {
		flat = new(*n)
		flat.Content = slices.Clone(n.Content)
	}
	if n.Kind == yaml.ScalarNode {
		if flat.Tag == yaml.MergeTag { // only a key merges, and mapping has seen those
			flat.Tag = yaml.NodeTagString
		}
		return (*tree.Node)(flat), nil
	}

	if f.depth++; f.depth > limits.Depth {
		return nil, f.errorAt(n, f.document.tooDeep())
	}
	open := len(f.open)
	if n.Anchor != "" {
		f.open = append(f.open, n)
	}
	var err error
	if n.Kind == yaml.MappingNode {
		err = f.mapping(flat)
	} else {
		err = f.sequence(flat)
	}
	f.depth, f.open = f.depth-1, f.open[:open]
	return (*tree.Node)(flat), err
}

func (f *flattener) expand(alias *yaml.Node) (*tree.Node, error) {
	if slices.Contains(f.open, alias.Alias) {
		return nil, f.errorAt(alias, "an anchor contains an alias of itself")
	}
	if f.alias == nil {
		if f.checksStream {
			if err := f.document.stream.checkAliases(); err != nil {
				return nil, err
			}
		}
		f.alias = alias
		defer func() { f.alias = nil }()
	}
	flat, err := f.flatten(alias.Alias)
	if err == nil {
		flat.Line, flat.Column = alias.Line, alias.Column
	}
	return flat, err
}

func (f *flattener) sequence(n *yaml.Node) error {
	for i, item := range n.Content {
		flat, err := f.flatten(item)
		if err != nil {
			return err
		}
		n.Content[i] = flat.YAML()
	}
	return nil
}

// mapping applies entries in order, each overriding those above it. That holds
// for a merge key too, which is where Kubernetes departs from the YAML spec.
func (f *flattener) mapping(n *yaml.Node) error {
	var merges []bool
	for i := 0; i < len(n.Content); i += 2 {
		if isMerge(n.Content[i]) {
			if merges == nil {
				merges = make([]bool, len(n.Content))
			}
			merges[i] = true
		}
		key, err := f.key(n.Content[i])
		if err != nil {
			return err
		}
		value, err := f.flatten(n.Content[i+1])
		if err != nil {
			return err
		}
		n.Content[i], n.Content[i+1] = key.YAML(), value.YAML()
	}
	if merges == nil && !hasRepeatedKey(n.Content) {
		return nil
	}
	if f.overrides = true; f.alias == nil {
		f.noteRepeatedKeys(n, merges)
	}
	var fields []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		if merges == nil || !merges[i] {
			fields = append(fields, n.Content[i:i+2]...)
		} else if merged, ok := mergedFields((*tree.Node)(n.Content[i+1])); ok {
			fields = append(fields, merged...)
		} else {
			return f.errorAt(n.Content[i], "a merge key (<<) takes a mapping or a list of mappings")
		}
	}
	n.Content = lastOfEachKey(fields)
	return nil
}

// key makes a key the string that it is in JSON, where "on:" has become "true".
func (f *flattener) key(n *yaml.Node) (*tree.Node, error) {
	key, err := f.flatten(n)
	switch {
	case err != nil:
		return nil, err
	case key.IsMap():
		return nil, f.errorAt(n, "not valid YAML: "+unrendered)
	case !key.IsScalar():
		return nil, f.errorAt(n, "a key is null or a list, which Kubernetes cannot read; quote it")
	case key.Style&quotedOrBlock == 0 && strings.HasPrefix(key.Value, "\u00a0"):
		return nil, f.errorAt(n, "not valid YAML: "+noBreakSpace)
	case !key.IsString():
		key.SetText(key.Canonical())
	}
	return key, nil
}

// keyName is what key makes of a key, without changing it.
func keyName(key *yaml.Node) string {
	if key.Kind == yaml.AliasNode {
		key = key.Alias
	}
	return (*tree.Node)(key).Canonical()
}

func isMerge(key *yaml.Node) bool { return key.Tag == yaml.MergeTag && key.Value == "<<" }

// mergedFields returns the keys and values that a merge key's value brings. In
// a list, an earlier mapping wins, so it comes later.
func mergedFields(value *tree.Node) (fields []*yaml.Node, ok bool) {
	if !value.IsList() {
		return value.Content, value.IsMap()
	}
	for _, item := range slices.Backward(value.Items()) {
		if !item.IsMap() {
			return nil, false
		}
		fields = append(fields, item.Content...)
	}
	return fields, true
}

func hasRepeatedKey(fields []*yaml.Node) bool {
	const fewEnoughToScan = 32
	if len(fields) > fewEnoughToScan {
		return len(lastOfEachKey(fields)) < len(fields)
	}
	for i := 2; i < len(fields); i += 2 {
		for j := 0; j < i; j += 2 {
			if fields[i].Value == fields[j].Value {
				return true
			}
		}
	}
	return false
}

func lastOfEachKey(fields []*yaml.Node) []*yaml.Node {
	last := make(map[string]int, len(fields)/2)
	for i := 0; i < len(fields); i += 2 {
		last[fields[i].Value] = i
	}
	kept := make([]*yaml.Node, 0, 2*len(last))
	for i := 0; i < len(fields); i += 2 {
		if last[fields[i].Value] == i {
			kept = append(kept, fields[i], fields[i+1])
		}
	}
	return kept
}

// noteRepeatedKeys records keys that are written twice. Overriding a merged key is no fault.
func (f *flattener) noteRepeatedKeys(n *yaml.Node, merges []bool) {
	places := map[string][]int{}
	for i := 0; i < len(n.Content); i += 2 {
		if merges == nil || !merges[i] {
			places[n.Content[i].Value] = append(places[n.Content[i].Value], i)
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		if all := places[n.Content[i].Value]; len(all) > 1 && all[len(all)-1] == i {
			differs := slices.ContainsFunc(all, func(j int) bool {
				return !tree.Equal((*tree.Node)(n.Content[j+1]), (*tree.Node)(n.Content[i+1]))
			})
			f.repeated = append(f.repeated, RepeatedKey{Key: (*tree.Node)(n.Content[i]), Map: (*tree.Node)(n), Differs: differs})
		}
	}
}
