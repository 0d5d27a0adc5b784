package plan

import (
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// listChanges lists all that the run does, and holds it against the invariants.
func (b *builder) listChanges() error {
	if b.Indirect {
		return nil
	}
	changes := slices.DeleteFunc(slices.Clone(b.CRDs.Changes), func(c *change.Change) bool { // as when a CRD that has the marks is adopted again
		return c.Before != nil && tree.Equal(c.Before.Content(), (&object.Live{Object: object.Object{Root: c.After}}).Content())
	})
	if b.CreateNamespace && b.Operation == action.Install {
		ref := engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: b.Release.Namespace}
		namespace := &object.Object{ID: object.IDOf(ref, ref.Name), Ref: ref}
		if c := b.changeOf(change.Create, change.Helm, namespace); c.Before == nil && c.Unread == "" && b.Next.Get(c.ID) == nil {
			changes = append(changes, c)
		}
	}
	for _, d := range b.decisions {
		if c := b.resourceChange(d); c != nil && !slices.ContainsFunc(b.CRDs.Changes, func(other *change.Change) bool { return other.ID == c.ID }) {
			changes = append(changes, c)
		}
	}
	if b.NoHelm { // then it is not known what is deleted, and nothing stops
		for _, f := range b.CheckChanges(changes) {
			f.Stops = false
			b.plan.Tell(f)
		}
		return nil
	}
	deletions := b.deletions()
	changes = append(changes, deletions...)
	afterFailure := b.afterFailure(changes)
	hooks := slices.Concat(snapshot.Map(b.Hooks, b.hookChanges)...)
	hooks = append(hooks, b.fallbackHookChanges(hooks)...)
	// What a Job or a ConfigMap owns is made anew with it, and destructive-hook tells of a Namespace.
	owningHooks := slices.DeleteFunc(slices.Clone(hooks), func(c *change.Change) bool { return c.Group == "" && !c.Is("StatefulSet") })
	b.plan.Changes = slices.Concat(changes, b.cascades(changes), hooks, b.cascades(owningHooks), afterFailure, b.cascades(afterFailure))

	if len(deletions) > 0 && b.Operation == action.Upgrade { // the chart may only hide them
		for _, manifest := range b.Applied {
			for _, o := range manifest.Resources {
				b.plan.Repairs.StoredAPIs = append(b.plan.Repairs.StoredAPIs, o.Ref.APIVersion)
			}
		}
		b.plan.Repairs.StoredAPIs = slices.Compact(slices.Sorted(slices.Values(b.plan.Repairs.StoredAPIs)))
	}
	b.plan.Tell(b.CheckChanges(b.plan.Changes)...)
	return nil
}

// changeOf has the object as it is now, or else why that is not known.
func (b *builder) changeOf(what change.Action, by change.Actor, o *object.Object) *change.Change {
	live, failure := b.Cluster.Get(b.servedNow(o))
	c := &change.Change{Action: what, By: by, Object: o, Before: live, ClusterScoped: b.isClusterScoped(o)}
	if failure != nil {
		c.Unread = failure.String()
	}
	return c
}

// servedNow names an object in a version that the cluster serves before the run changes its CRD.
func (b *builder) servedNow(o *object.Object) engine.Ref {
	ref := o.Located()
	for _, c := range b.CRDs.Changes {
		if c.Before == nil || crd.KindOf(c.Before.Root) != o.GroupKind() || b.Target.Serves(ref.APIVersion, ref.Kind) {
			continue
		}
		if old, err := crd.Parse(c.Before.Root); err == nil && len(old.Served()) > 0 {
			ref.APIVersion = old.Group + "/" + old.Served()[0]
		}
	}
	return ref
}

func (b *builder) isClusterScoped(o *object.Object) bool {
	if o.Name == "" {
		return false
	}
	where := b.Cluster.Read(cluster.Request{Verb: cluster.Get, Ref: o.Located()})
	return where.ClusterScoped || where.Resource == "" && slices.ContainsFunc(b.CRDs.Changes, func(c *change.Change) bool {
		return crd.KindOf(c.Whole()) == o.GroupKind() && c.Whole().Get("spec", "scope").Text() == "Cluster"
	})
}

// resourceChange is nil for an object that stays as it is.
func (b *builder) resourceChange(d checks.Decision) *change.Change {
	if d.Events != nil {
		return nil
	}
	c := b.changeOf(change.Update, change.Helm, d.Object)
	c.After = d.After
	deduped := b.Deduped[d.ID]
	switch {
	case d.Replaces():
		c.Action, c.By, c.After = change.Replace, change.Chartshim, d.Ops[0].Replacement.Goal
	case c.Before == nil && (c.Unread == "" || b.Stored.Get(d.ID) == nil):
		c.Action, c.After = change.Create, cmp.Or(c.After, d.Root)
	case c.After != nil:
	case c.Before == nil:
		if d.SameAs(b.Stored.Get(d.ID)) {
			return nil
		}
		c.After = d.Root
	case deduped != nil:
		c.By, c.After = change.Chartshim, deduped.Result.Root
	case c.Is(object.CRD) && slices.ContainsFunc(d.Ops, func(op change.Op) bool { return op.Request != nil && !op.Optional }) && !c.Before.KeptOnUpgrade():
		c.By, c.After = change.Chartshim, c.Before.Root.Clone()
		object.MarkAdopted(c.After)
	default:
		return nil
	}
	c.RestartsPods = c.Before != nil && (restartsPods(c) || deduped != nil && rollsPods(c))
	return c
}

// rollsPods reports whether a new pod template would restart any pod of a workload.
func rollsPods(c *change.Change) bool {
	spec := c.After.Get("spec")
	return c.Is("Deployment", "StatefulSet", "DaemonSet") && object.Replicas(c.Before.Root) > 0 && object.Replicas(c.After) > 0 &&
		!spec.Get("paused").IsTrue() && spec.Get("updateStrategy", "type").Text() != "OnDelete"
}

func restartsPods(c *change.Change) bool {
	before, after := c.Before.Root.Get("spec", "template"), c.After.Get("spec", "template")
	if c.Action == change.Replace { // its After lacks the server's defaults
		return c.HasFixedPods() || rollsPods(c) && !object.States(after, before)
	}
	return rollsPods(c) && !tree.Equal(before, after)
}

// deletions are Helm's, of the stored objects that the next manifest lacks.
func (b *builder) deletions() (deletions []*change.Change) {
	dropped := slices.DeleteFunc(slices.Clone(b.Stored.Resources), func(o *object.Object) bool { return b.Next.Get(o.ID) != nil })
	if len(dropped) == 0 {
		return nil
	}
	// A cluster-scoped object is the same one, whichever namespace a manifest gives it.
	stays := map[string]bool{}
	for _, o := range b.Next.Resources {
		if live := b.Live(o); live != nil {
			stays[live.UID()] = true
		}
	}
	for _, c := range snapshot.Map(dropped, func(o *object.Object) *change.Change { return b.changeOf(change.Delete, change.Helm, o) }) {
		_, failure := b.Cluster.Get(c.Located())
		isKept := c.Before != nil && c.Before.KeptOnUpgrade() || slices.ContainsFunc(b.decisions, func(d checks.Decision) bool { return d.ID == c.ID })
		switch {
		case c.Before == nil && failure == nil, c.Before != nil && (stays[c.Before.UID()] || c.Before.Terminating()):
		case b.Operation == action.Uninstall:
			if b.uninstallDeletes(c) {
				deletions = append(deletions, c)
			}
		case isKept, c.Before == nil && !failure.IsPassing(): // Helm passes over what it may not read
		default:
			deletions = append(deletions, c)
		}
	}
	return deletions
}

func (b *builder) uninstallDeletes(c *change.Change) bool {
	isAnothers := b.ChecksOwnership && c.Before != nil && !b.Release.HasMarked(c.Before) && c.OnFailure == ""
	return !c.KeptOnUninstall && !isAnothers && (b.Operation != action.Uninstall || !c.Is(object.CRD) || !slices.Contains(b.CRDs.Adopted, c.Name))
}

// afterFailure returns what Helm deletes if the run fails.
func (b *builder) afterFailure(changes []*change.Change) (deletions []*change.Change) {
	var fallback object.Set
	if b.to != nil {
		fallback = b.ParseText(b.to.Manifest)
	}
	made := map[object.ID]*change.Change{}
	for _, c := range changes {
		made[c.ID] = c
	}
	for _, o := range b.Next.Resources {
		if !b.Atomic && !b.CleanupOnFail {
			break
		}
		c := cmp.Or(made[o.ID], b.changeOf(change.Update, change.Helm, o))
		isKept := o.Kept() || c.Before != nil && c.Before.KeptOnUpgrade() || o.Is(object.CRD) && slices.Contains(b.CRDs.Adopted, o.Name)
		switch {
		case b.CleanupOnFail && c.Action != change.Update:
			deletions = append(deletions, undone(c, "--cleanup-on-fail"))
		case !b.Atomic:
		case b.Operation == action.Install && !o.KeptOnUninstall, b.to != nil && !isKept && !b.hasInAnyGroup(fallback, o):
			deletions = append(deletions, undone(c, change.Atomic))
		}
	}
	return deletions
}

// hasInAnyGroup allows for a record whose repair moves an object to another API group.
func (b *builder) hasInAnyGroup(manifest object.Set, o *object.Object) bool {
	return manifest.Get(o.ID) != nil || slices.ContainsFunc(manifest.Resources, func(other *object.Object) bool {
		return other.Kind == o.Kind && other.Name == o.Name && (other.Namespace == o.Namespace || b.isClusterScoped(o))
	})
}

// undone is the deletion of what a change has made.
func undone(c *change.Change, onFailure string) *change.Change {
	by := change.Helm
	if c.By == change.Hook {
		by = change.Hook
	}
	return &change.Change{Action: change.Delete, By: by, Object: c.Object, ClusterScoped: c.ClusterScoped, OnFailure: onFailure, Before: c.Before, Unread: c.Unread}
}
