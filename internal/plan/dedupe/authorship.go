package dedupe

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Authorship tells a release's entries in the lists of a live object from those
// that others added. Each field holds what stands at one place of the object.
type Authorship struct {
	// Written are the release's manifests of it that may be live, and Earlier the older ones.
	Written, Earlier []*tree.Node
	// Adopted says that Helm is about to take the object over, from whoever wrote it.
	Adopted bool
	// others are the field sets of the other managers.
	others []*tree.Node
}

// of returns the authorship with a live object's other managers.
func (a Authorship) of(live *object.Live) Authorship {
	a.others = nil
	for _, manager := range live.Managers() {
		if manager.IsOther() {
			a.others = append(a.others, manager.Entry.Get("fieldsV1"))
		}
	}
	return a
}

func (a Authorship) field(name string) Authorship {
	a.Written = gather(a.Written, func(n *tree.Node) []*tree.Node { return []*tree.Node{n.Get(name)} })
	a.Earlier = gather(a.Earlier, func(n *tree.Node) []*tree.Node { return []*tree.Node{n.Get(name)} })
	a.others = gather(a.others, func(n *tree.Node) []*tree.Node { return []*tree.Node{n.Get("f:" + name)} })
	return a
}

// entries narrows a list to the entries of one key. Each of written is then a list of those.
func (a Authorship) entries(keyField, key string) Authorship {
	ofKey := func(list *tree.Node) []*tree.Node { return []*tree.Node{tree.List(groupBy(keyField, list)[key]...)} }
	a.Written, a.Earlier = gather(a.Written, ofKey), gather(a.Earlier, ofKey)
	a.others = gather(a.others, func(set *tree.Node) (found []*tree.Node) {
		for element, below := range set.Fields() {
			if namesEntry(element, keyField, key) {
				found = append(found, below)
			}
		}
		return found
	})
	return a
}

// namesEntry reads an element of a field set, such as k:{"name":"A"} or v:"A".
func namesEntry(element, keyField, key string) bool {
	var fields map[string]json.RawMessage
	value, isValue := strings.CutPrefix(element, "v:")
	if !isValue && json.Unmarshal([]byte(strings.TrimPrefix(element, "k:")), &fields) == nil {
		value = string(fields[keyField])
	}
	_ = json.Unmarshal([]byte(value), &value) // a number stays as it is
	return value == key
}

func gather(nodes []*tree.Node, below func(*tree.Node) []*tree.Node) []*tree.Node {
	var found []*tree.Node
	for _, n := range nodes {
		found = append(found, below(n)...)
	}
	return slices.DeleteFunc(found, func(n *tree.Node) bool { return n == nil })
}

// eachKey visits the entries of each key of each list in which a server stores
// duplicates, with those of them that are the release's.
func (a Authorship) eachKey(n *tree.Node, visit func(key string, list *tree.Node, all, own []*tree.Node)) {
	for name, value := range n.Fields() {
		switch keyField := duplicates.PatchKey(name); {
		case name == "managedFields" || name == "status":
		case value.IsMap():
			a.field(name).eachKey(value, visit)
		case slices.Contains(pods.ContainerLists[:], name):
			for _, container := range value.Items() {
				same := a.field(name).entries("name", container.Get("name").Text())
				same.Written, same.Earlier = gather(same.Written, (*tree.Node).Items), gather(same.Earlier, (*tree.Node).Items)
				same.eachKey(container, visit)
			}
		case keyField != "" || name == "finalizers":
			for key, all := range groupBy(keyField, value) {
				visit(name+" "+key, value, all, a.field(name).entries(keyField, key).own(all))
			}
		}
	}
}

// own picks the release's among the live entries of a key. A server gives a repeated key to
// whoever wrote any of it last, Helm too. So the effective entry counts only if a revision wrote it.
func (a Authorship) own(all []*tree.Node) []*tree.Node {
	// Plain Helm leaves an old duplicate's value behind. A single one's may be back by hand.
	sources := slices.Concat(a.Written, slices.DeleteFunc(slices.Clone(a.Earlier), func(copies *tree.Node) bool { return copies.Len() < 2 }))
	most := 0
	for _, copies := range sources {
		most = max(most, copies.Len())
	}
	isWritten := func(entry *tree.Node) bool {
		return slices.ContainsFunc(gather(sources, (*tree.Node).Items), func(written *tree.Node) bool { return object.States(written, entry) })
	}
	switch {
	case most == 0:
		return nil
	case len(all) == 1, len(a.others) == 0 && isWritten(all[len(all)-1]), a.Adopted && len(all) <= most:
		return all
	}
	own := slices.DeleteFunc(slices.Clone(all), func(entry *tree.Node) bool { return !isWritten(entry) })
	return own[:min(len(own), most)]
}

// withoutOthers returns a copy of a live object less the duplicates that others added.
func (a Authorship) withoutOthers(root *tree.Node) *tree.Node {
	root = root.Clone()
	a.eachKey(root, func(_ string, list *tree.Node, all, own []*tree.Node) {
		if len(own) < len(all) && len(all) > 1 {
			list.DeleteItems(func(item *tree.Node) bool { return slices.Contains(all, item) && !slices.Contains(own, item) })
		}
	})
	return root
}
