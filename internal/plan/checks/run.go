package checks

import (
	"slices"
	"sync"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/dedupe"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Sight is how much of a run chartshim sees, and may do. The zero value is the wrapper's.
type Sight struct {
	// ReadOnly says that chartshim makes no write of its own.
	ReadOnly bool `json:",omitempty"`
	// NoHelm says that Helm itself is out of sight, with its flags and its permissions.
	NoHelm bool `json:",omitempty"`
	// Indirect says that something may change the stream between chartshim and Helm.
	Indirect bool `json:",omitempty"`
	// UnseenHooks says that the chart may have hooks that chartshim is not shown.
	UnseenHooks bool `json:",omitempty"`
	// NoRecords says that the release has records, which cannot be read.
	NoRecords bool `json:",omitempty"`
}

// Run is one Helm command, as the checks see it. They only read it, several at a time.
type Run struct {
	action.Action
	Sight
	// Method is how Helm changes an object that exists. Under --force, it may still create one server-side.
	Method          action.Method
	ServerSideApply bool
	Target          *capabilities.Target
	Options         rules.Options
	Cluster         *snapshot.Snapshot

	History release.History
	// RecordKind is the kind of object that holds a revision, where that is known.
	RecordKind string
	// From is the revision that Helm compares against. It is nil for an install.
	From *release.Revision
	// Chart is what Helm is to apply. In a rollback it is made of the stored revision.
	Chart *action.Rendered
	CRDs  CRDPlan

	// Stored and Next are the two sides that Helm compares, repaired, and Written is Next before any repair.
	Stored, Next, Written object.Set
	// Applied holds the manifests of which something may be in the cluster, as they were before
	// any repair: a run may have died before it reached the objects.
	Applied []object.Set
	// Hooks are those that the run starts.
	Hooks []*object.Object
	// Deduped holds the live objects that lose their duplicates first, and Unmerged the keys of those that keep some.
	Deduped  map[object.ID]*Deduped
	Unmerged map[object.ID][]string

	rulesOn sync.Map
	// pending is empty until CheckObjects.
	pending pending

	mutex  sync.Mutex
	unread []string
}

// Deduped is a live object without the release's shadowed entries.
type Deduped struct {
	*dedupe.Merged
	// Result is the object as the server would then hold it.
	Result *object.Live
}

func (r *Run) on(rule string) bool {
	on, known := r.rulesOn.Load(rule)
	if !known {
		on = r.Options.Runs(rule)
		r.rulesOn.Store(rule, on)
	}
	isOn, _ := on.(bool)
	return isOn
}

// runs reports whether a rule is on for an object.
func (r *Run) runs(rule string, o *object.Object) bool {
	return r.on(rule) && !engine.SkipsOf(o.Root).Covers(rule)
}

// Live is nil for an object that does not exist, and for one that cannot be read: Cluster.Get tells which.
func (r *Run) Live(o *object.Object) *object.Live {
	live, _ := r.Cluster.Get(o.Located())
	return live
}

// Parser reads the release's manifests.
func (r *Run) Parser() object.Parser {
	return object.Parser{Namespace: r.Release.Namespace, Limits: r.Options.Limits}
}

// Parse reads a manifest, once. It returns what it could read of a broken one. name and source are those of an engine.File.
func (r *Run) Parse(name, source, text string) (object.Set, error) {
	type key struct{ namespace, source, text string }
	return snapshot.Derive(r.Cluster, key{r.Release.Namespace, source, text}, func() (object.Set, error) {
		return r.Parser().Parse(engine.File{Name: name, Source: source, Text: []byte(text)})
	})
}

// ParseText is Parse for a manifest whose faults the rules or Helm tell of.
func (r *Run) ParseText(text string) object.Set {
	set, _ := r.Parse("a manifest", "", text)
	return set
}

// Revisions returns each stored revision as it was before any repair, oldest first. It passes over
// those that cannot be read, of which Helm has no need either.
func (r *Run) Revisions() []*release.Revision {
	revisions := snapshot.Map(r.History, func(record *release.Record) *release.Revision {
		revision, _ := r.Cluster.Original(record.Revision)
		return revision
	})
	return slices.DeleteFunc(revisions, func(revision *release.Revision) bool { return revision == nil })
}

// Earlier returns an object as each of Revisions has it, or nil.
func (r *Run) Earlier(id object.ID) (roots []*tree.Node) {
	for _, revision := range r.Revisions() {
		roots = append(roots, r.ParseText(revision.Manifest).RootOf(id))
	}
	return roots
}

// migrates reports whether Helm will first move its own fields over to server-side apply.
func (r *Run) migrates() bool {
	return r.Operation != action.Upgrade || r.From != nil && !r.From.ServerSide()
}

// SendsWholeLists reports whether Helm replaces all entries of a key, so that a live duplicate does no harm.
func (r *Run) SendsWholeLists() bool { return r.Method == action.Apply && !r.migrates() }

// offline reports whether the run sends no dry run, as under Helm's --dry-run=client.
func (r *Run) offline() bool { return r.DryRun == action.ClientDryRun }

// NotRead notes something that a failed read has left unchecked, and that stops nothing.
func (r *Run) NotRead(what, why string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.unread = append(r.unread, what+" ("+why+")")
}

// UnreadWarning is the one warning for all of that, or is empty.
func (r *Run) UnreadWarning() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.unread) == 0 {
		return ""
	}
	return "not checked, since a read failed: " + suggest.Some(slices.Compact(slices.Sorted(slices.Values(r.unread))), "; ")
}
