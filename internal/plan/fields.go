package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/diff"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/report"
)

// comparison finds the fields in which two states of an object differ.
type comparison struct {
	// isComplete says that the later state is the server's. Any other lacks its defaults, which do not go.
	isComplete, isSecret bool
	// private are objects whose data and env values are not to show anywhere.
	private []*tree.Node
	fields  []report.Field
}

func changedFields(c *change.Change, private []*tree.Node) []report.Field {
	after := (&object.Live{Object: object.Object{Root: c.After}}).Content()
	found := &comparison{isComplete: after.Get("metadata", "uid") != nil, isSecret: c.Is("Secret"), private: private}
	found.walk(nil, c.Before.Content(), after)
	return found.fields
}

// envOf leaves out a ConfigMap, whose data may show on a terminal.
func envOf(c *change.Change) []*tree.Node {
	return []*tree.Node{c.Before.Root.Get("spec"), c.After.Get("spec")}
}

func (c *comparison) walk(path []string, before, after *tree.Node) {
	switch {
	case tree.Equal(before, after), after == nil && !c.isComplete, slices.Contains(path, corev1.LastAppliedConfigAnnotation):
	case before.IsScalar() || after.IsScalar():
		c.add(path, before, after)
	default:
		old, oldKeys := children(before)
		updated, keys := children(after)
		for _, key := range append(keys, slices.DeleteFunc(oldKeys, func(key string) bool { return updated[key] != nil })...) {
			c.walk(append(slices.Clip(path), key), old[key], updated[key])
		}
		if len(old)+len(updated) == 0 && before.IsNull() != after.IsNull() { // such as emptyDir: {}
			c.add(path, before, after)
		}
	}
}

// children names a list's items as Kubernetes' messages do: by their name, or else by their place.
func children(n *tree.Node) (byKey map[string]*tree.Node, keys []string) {
	byKey = map[string]*tree.Node{}
	for key, value := range n.Fields() {
		byKey[key], keys = value, append(keys, key)
	}
	for i, item := range n.Items() {
		key := "[" + item.Get("name").Text() + "]"
		if key == "[]" || byKey[key] != nil {
			key = fmt.Sprintf("[%d]", i)
		}
		byKey[key], keys = item, append(keys, key)
	}
	return byKey, keys
}

func (c *comparison) add(path []string, before, after *tree.Node) {
	last := len(path) - 1
	if path[last] == "name" && last > 0 && path[last-1] == "["+cmp.Or(before, after).Text()+"]" {
		return // the path says it
	}
	field := report.Field{Path: strings.ReplaceAll(strings.Join(path, "."), ".[", "["), Action: "change"}
	if before.IsNull() {
		field.Action = "add"
	} else if after.IsNull() {
		field.Action = "remove"
	}
	isEnv := slices.ContainsFunc(path, func(key string) bool {
		return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(key), "vars"), "env")
	})
	if c.isSecret && path[0] != "metadata" || isEnv && !slices.Contains(path, "valueFrom") {
		field.Shown = []string{field.Action + " (hidden)"}
		c.fields = append(c.fields, field)
		return
	}
	isImage := last >= 2 && path[last] == "image" && strings.HasSuffix(strings.ToLower(path[last-2]), "containers")
	published := func(n *tree.Node) string {
		if n.IsScalar() && (isImage || !n.IsString()) {
			return n.Text()
		}
		return ""
	}
	shown := func(n *tree.Node) string {
		switch {
		case n.IsNull():
			return "(none)"
		case !n.IsScalar() && n.Len() > 0:
			return "(...)"
		case !n.IsScalar() || n.Text() == "":
			return string(n.JSON())
		}
		return cmp.Or(published(n), cluster.Mask(n.Text(), c.private...))
	}
	field.Before, field.After, field.Shown = published(before), published(after), []string{shown(before) + " -> " + shown(after)}
	if strings.Contains(field.Shown[0], "\n") {
		lines := strings.Split(string(diff.Unified("", []byte(shown(before)+"\n"), []byte(shown(after)+"\n"))), "\n")
		start := max(slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@") }), 0)
		field.Shown = slices.DeleteFunc(lines[start:], func(line string) bool { return !strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "+") })
	}
	c.fields = append(c.fields, field)
}
