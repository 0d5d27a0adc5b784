// Package duplicates holds the rules for what a manifest says twice.
package duplicates

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// The names of the rules that other packages tell apart.
const (
	KeyName   = "duplicate-key"
	EnvName   = "duplicate-env"
	EntryName = "duplicate-entry"
)

// ListRules names the rules that merge a list's entries.
func ListRules() []string { return []string{EnvName, EntryName} }

// OfList reports whether a finding is of one of ListRules.
func OfList(finding engine.Finding) bool { return slices.Contains(ListRules(), finding.Rule) }

// Config adjusts the rules that merge a list's entries.
type Config struct {
	Pods podspecs.Finder
	// KeepFirstEnv lists env names whose first entry wins, not their last.
	KeepFirstEnv []string
	// ArgoCD says that Argo CD will apply the result.
	ArgoCD bool
	// DedupeSync says how Argo CD is to sync an object that was deduped: SyncAuto, SyncServerSide or SyncNone.
	DedupeSync string
	// Spares, if set, picks entries that are to stay as they are, and count for nothing.
	Spares func(item *tree.Node) bool
}

// unlessSpared returns keyOf, with no key for an entry that is spared.
func unlessSpared[K comparable](c Config, keyOf func(*tree.Node) (K, bool)) func(*tree.Node) (K, bool) {
	if c.Spares == nil {
		return keyOf
	}
	return func(item *tree.Node) (K, bool) {
		key, ok := keyOf(item)
		return key, ok && !c.Spares(item)
	}
}

// dedupe is what duplicate-env or duplicate-entry makes of one list. A list is
// repaired whole or not at all: server-side apply would still refuse half of it.
type dedupe struct {
	notes []note
	// apply edits the list. It is nil where there is no safe repair.
	apply   func()
	storage storage
}

// storage is what a server makes of a list with duplicates, short of server-side apply.
type storage uint8

const (
	// patchedIn is refused by a create, but a patch adds it as one entry, by its key.
	patchedIn storage = iota
	// storedTwice is stored as it is, and patched by key.
	storedTwice
	// replacedWhole is never patched by key.
	replacedWhole
)

// note is a finding before its outcome is known.
type note struct {
	at *tree.Node
	// remedy is what apply does, or else what the user has to do.
	fault, remedy string
}

// apply makes and reports a dedupe.
func (c Config) apply(p *engine.Pass, o *engine.Object, d dedupe, sync *argoSync) {
	if d.apply == nil {
		for _, n := range d.notes {
			p.Unfixed(o, n.at, "%s; %s", n.fault, n.remedy)
		}
		return
	}
	var also string
	if c.ArgoCD && d.storage != replacedWhole {
		var obstacle string
		switch also, obstacle = sync.prepare(p, o, c); {
		case obstacle == "":
		case d.storage == storedTwice:
			for _, n := range d.notes {
				p.Unfixed(o, n.at, "%s; left, since Argo CD's next sync would delete every copy from the live object, and %s: "+
					"run `chartshim argocd migrate APP --fix`, and then set the parameter dedupe-sync to %s", n.fault, obstacle, SyncNone)
			}
			return
		case d.storage == patchedIn: // with its duplicates, the object could not even be created
			also = "; if Argo CD has already synced the duplicate, its next sync deletes the entry, so sync twice"
		}
	}
	d.apply()
	for _, n := range d.notes {
		p.Fixed(o, n.at, "%s; %s%s", n.fault, n.remedy, also)
		also = ""
	}
}

// repeats reports whether two items of a list have one key. Nearly every list
// of a stream ends here, so a short one costs no allocation.
func repeats[K comparable](list *tree.Node, keyOf func(*tree.Node) (K, bool)) bool {
	if !list.IsList() || list.Len() < 2 {
		return false
	}
	var short [64]K
	seen := short[:0]
	var long map[K]bool
	if list.Len() > len(short) {
		long = make(map[K]bool, list.Len())
	}
	for i := range list.Len() {
		key, ok := keyOf(list.Item(i))
		switch {
		case !ok:
		case long[key] || slices.Contains(seen, key):
			return true
		case long != nil:
			long[key] = true
		default:
			seen = append(seen, key)
		}
	}
	return false
}

func times(count int) string {
	if count == 2 {
		return "twice"
	}
	return fmt.Sprintf("%d times", count)
}
