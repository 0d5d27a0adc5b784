// Package dedupe merges the duplicates that a release has left in a live object.
//
// Helm's patch names a list's entries by key. When one of two entries with the same key goes, the
// patch deletes that key, and so both: https://github.com/kubernetes/kubernetes/issues/58477
// A deduped record is not enough: a new value would land on the live object's shadowed entry.
package dedupe

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Merged is what a live object becomes without the release's shadowed entries.
type Merged struct {
	// Before and After leave out the duplicates that others added. They are nil where the release repeats no key.
	Before, After *tree.Node
	// Patch is the JSON merge patch that makes the change, or nil if there is none. Paths are what it replaces.
	Patch []byte
	Paths []fieldpath.Path
	// TouchesOthers says that another's entry reads a shadowed one, and would have to be rewritten.
	TouchesOthers bool
	// Overridden are the release's keys in which another's entry is the effective one.
	Overridden []string
}

// Merge merges only the entries that are the release's.
func Merge(live *object.Live, author Authorship, options rules.Options, target *capabilities.Target) (*Merged, error) {
	author = author.of(live)
	m := &Merged{}
	// An entry is known by its place in the text, which the engine parses again. Another's
	// that stands alone is left to the rules, which see to what its references read.
	merges, repeats := map[int]bool{}, false
	var theirs []string
	author.eachKey(live.Root, func(key string, _ *tree.Node, all, own []*tree.Node) {
		repeats = repeats || len(own) > 1
		if len(own) > 0 && own[len(own)-1] != all[len(all)-1] && strings.HasPrefix(key, "env ") {
			m.Overridden = append(m.Overridden, key)
		}
		for _, entry := range all {
			merges[entry.Column] = len(all) == 1 || slices.Contains(own, entry)
			if !slices.Contains(own, entry) {
				theirs = append(theirs, entry.Fingerprint())
			}
		}
	})
	if slices.Sort(m.Overridden); !repeats {
		return m, nil
	}
	config := duplicates.Config{KeepFirstEnv: options.KeepFirstEnv, Spares: func(entry *tree.Node) bool { return !merges[entry.Column] }}
	lists := slices.DeleteFunc([]engine.Rule{duplicates.Env(config), duplicates.Entry(config)}, func(rule engine.Rule) bool { return !options.Runs(rule.Name) })
	result, err := engine.Engine{Rules: lists, Target: target, Limits: options.Limits}.Repair(engine.Policy{}, engine.File{Text: live.JSON})
	if err != nil {
		return nil, err
	}
	merged, err := object.ParseLive(live.Ref.APIVersion, live.Kind, result.Stream)
	if err != nil {
		return nil, err
	}
	m.Before, m.After = author.withoutOthers(live.Root), author.withoutOthers(merged.Root)
	if tree.Equal(live.Root, merged.Root) {
		return m, nil
	}
	left := map[string]bool{}
	author.eachKey(merged.Root, func(_ string, _ *tree.Node, all, _ []*tree.Node) {
		for _, entry := range all {
			left[entry.Fingerprint()] = true
		}
	})
	m.TouchesOthers = slices.ContainsFunc(theirs, func(entry string) bool { return !left[entry] })
	patch := tree.Map()
	for _, keys := range changedLists(live.Root, merged.Root, nil) {
		m.Paths = append(m.Paths, object.FieldPath(keys...))
		patch.Ensure(keys[:len(keys)-1]...).Set(keys[len(keys)-1], merged.Root.Get(keys...))
	}
	m.Patch = patch.JSON()
	return m, nil
}

// changedLists returns the keys that lead to each outermost list that differs. A merge patch replaces those whole.
func changedLists(before, after *tree.Node, keys []string) (lists [][]string) {
	for key, value := range after.Fields() {
		if below := append(slices.Clone(keys), key); value.IsMap() {
			lists = append(lists, changedLists(before.Get(key), value, below)...)
		} else if !tree.Equal(before.Get(key), value) {
			lists = append(lists, below)
		}
	}
	return lists
}

// UndoneBy reports whether next repeats a key that was merged. A patch from
// one entry to two leaves one, with the first value, which was the shadowed one.
func (m *Merged) UndoneBy(next *object.Object) bool {
	merged := AtRisk(next.ID, m.After, m.Before)
	return slices.ContainsFunc(AtRisk(next.ID, m.After, next.Root), func(key string) bool { return slices.Contains(merged, key) })
}
