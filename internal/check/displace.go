package check

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// change is an object before and after its repair. after is nil where it was dropped.
type change struct{ before, after *tree.Node }

func changesOf(given, repaired []byte, limits manifest.Limits) []change {
	identity := func(object *tree.Node) [3]string {
		return [3]string{object.Get("kind").Text(), object.Get("metadata", "namespace").Text(), object.Get("metadata", "name").Text()}
	}
	remaining := map[[3]string][]*tree.Node{}
	for _, object := range objectsOf(repaired, limits) {
		remaining[identity(object)] = append(remaining[identity(object)], object)
	}
	var changes []change
	for _, object := range objectsOf(given, limits) {
		c, id := change{before: object}, identity(object)
		if same := remaining[id]; len(same) > 0 {
			c.after, remaining[id] = same[0], same[1:]
		}
		if !tree.Equal(c.before, c.after) {
			changes = append(changes, c)
		}
	}
	return changes
}

func objectsOf(data []byte, limits manifest.Limits) []*tree.Node {
	var objects []*tree.Node
	for root := range roots(data, limits) {
		if strings.HasSuffix(root.Get("kind").Text(), "List") && root.Get("items").IsList() {
			objects = append(objects, root.All("items[]")...)
		} else if root != nil {
			objects = append(objects, root)
		}
	}
	return objects
}

// mayTarget goes by kind and name alone: overlays in between may set the namespace
// and the labels. renamed says that they may also lengthen the name.
func mayTarget(target, object *tree.Node, renamed bool) bool {
	pattern, name := target.Get("name").Text(), object.Get("metadata", "name").Text()
	return matches(target.Get("kind").Text(), object.Get("kind").Text()) &&
		(matches(pattern, name) || renamed && (strings.Contains(pattern, name) || strings.ContainsAny(pattern, `*+?[(|`)))
}

// matches reads a selector's field as kustomize does: as a pattern for the whole text.
func matches(pattern, text string) bool {
	matched, _ := regexp.MatchString("^(?:"+cmp.Or(pattern, ".*")+")$", text) // kustomize refuses a bad one
	return matched
}

func selectsAPI(target, object *tree.Node) bool {
	group, version := lifecycle.SplitAPIVersion(object.Get("apiVersion").Text())
	return matches(target.Get("group").Text(), group) && matches(target.Get("version").Text(), version) &&
		matches(target.Get("apiVersion").Text(), object.Get("apiVersion").Text())
}

// harmTo says what the change does to a field that an overlay names, or is empty.
func (c change) harmTo(field fieldRef, minor int) string {
	from, to := c.before.Get("apiVersion").Text(), c.after.Get("apiVersion").Text()
	switch {
	case !selectsAPI(field.target, c.before):
		return "" // it is another object's, or has been rewritten for the repaired one
	case c.after == nil:
		return "the repair would drop that object"
	case displaces(c.before, c.after, field.steps, field.reads):
		return "the repair would remove, move or change what is there"
	case !selectsAPI(field.target, c.after):
		return "its target would not match " + to
	case from != to && slices.ContainsFunc(schema.UndeclaredFields(field.shape(), to, c.after.Get("kind").Text(), minor),
		func(u schema.Undeclared) bool { return u.OlderVersion != "" }):
		return "writes there what " + to + " does not have"
	}
	return ""
}

// shape returns an object that holds nothing but the field.
func (f fieldRef) shape() *tree.Node {
	shape := cmp.Or(f.value, tree.String(""))
	for _, step := range slices.Backward(f.steps) {
		if _, err := strconv.Atoi(step); err == nil || step == "-" || step == "*" || strings.HasPrefix(step, "[") {
			shape = tree.List(shape)
		} else {
			shape = tree.Map(tree.F(step, shape))
		}
	}
	return shape
}

// displaces reports whether steps that lead somewhere before lead nowhere, or elsewhere, after.
func displaces(before, after *tree.Node, steps []string, reads bool) bool {
	switch {
	case before == nil:
		return false
	case after == nil || before.Kind != after.Kind:
		return true
	case len(steps) == 0:
		return reads && !tree.Equal(before, after)
	case !before.IsList():
		return displaces(before.Get(steps[0]), after.Get(steps[0]), steps[1:], reads)
	}
	if index, err := strconv.Atoi(steps[0]); err == nil {
		if index < 0 || index >= before.Len() { // counted from the end, or past what other patches add
			return before.Len() != after.Len()
		}
		return shifts(before, after, index) || displaces(before.Item(index), after.Item(index), steps[1:], reads)
	}
	candidates := itemsAt(after, steps[0])
	return slices.ContainsFunc(itemsAt(before, steps[0]), func(item *tree.Node) bool {
		return !slices.ContainsFunc(candidates, func(candidate *tree.Node) bool { return !displaces(item, candidate, steps[1:], reads) })
	})
}

// shifts reports whether an index stands for another entry, or for one that took in its duplicates.
func shifts(before, after *tree.Node, index int) bool {
	if index >= after.Len() {
		return true
	}
	item, now := before.Item(index), after.Item(index)
	if before.Len() == after.Len() && item.IsMap() && item.Get("name") == nil {
		return false // converted in its place
	}
	identity := func(n *tree.Node) *tree.Node { return cmp.Or(n.Get("mountPath"), n.Get("name"), n) }
	copies := func(list *tree.Node) int {
		return len(slices.DeleteFunc(list.Items(), func(other *tree.Node) bool { return !tree.Equal(identity(item), identity(other)) }))
	}
	return !tree.Equal(identity(item), identity(now)) || copies(before) != copies(after)
}

// itemsAt returns the items that "*" or "[key=value]" stands for.
func itemsAt(list *tree.Node, step string) []*tree.Node {
	key, value, isFilter := strings.Cut(strings.Trim(step, "[]"), "=")
	return slices.DeleteFunc(list.All("[]"), func(item *tree.Node) bool {
		if !isFilter {
			return step != "*"
		}
		if key != "" {
			item = item.Get(key)
		}
		return item.Text() != value && !matches(value, item.Text())
	})
}
