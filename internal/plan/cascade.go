package plan

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// cascades returns what the cluster deletes by itself, in answer to some changes.
func (b *builder) cascades(changes []*change.Change) (deletions []*change.Change) {
	deleted := map[string]*change.Change{}
	for _, c := range changes {
		deletions = append(deletions, b.contentsOf(c)...)
		if c.Before != nil && b.takesDependents(c) {
			deleted[c.Before.UID()] = c
		}
	}
	for _, c := range slices.Concat(b.dependentsOf(changes, deleted), b.retiredPVCs(changes)) {
		isSame := func(other *change.Change) bool { return other.Before.UID() == c.Before.UID() }
		if deleted[c.Before.UID()] == nil && !c.Before.Terminating() && !slices.ContainsFunc(deletions, isSame) {
			deletions = append(deletions, c)
		}
	}
	return deletions
}

// takesDependents is false for chartshim's own replacement of most kinds, which leaves them in place.
func (b *builder) takesDependents(c *change.Change) bool {
	return c.Deletes() && (c.By == change.Hook || !b.Orphan && (c.Action == change.Delete || c.HasFixedPods()))
}

func alongWith(cause *change.Change, live *object.Live) *change.Change {
	return &change.Change{Action: change.Delete, By: change.Cluster, Object: &live.Object, ClusterScoped: live.Namespace == "", OnFailure: cause.OnFailure, Cause: cause, Before: live}
}

// contentsOf returns the objects of a namespace or a CRD that is deleted.
func (b *builder) contentsOf(c *change.Change) (deletions []*change.Change) {
	var lists []engine.Ref
	switch {
	case c.Before == nil || c.Action != change.Delete:
	case c.Is("Namespace"):
		for _, kind := range b.Cluster.NamespacedKinds() {
			if kind.Namespace = c.Name; kind.Kind != "Event" {
				lists = append(lists, kind)
			}
		}
	case c.Is(object.CRD):
		if definition, err := crd.Parse(c.Before.Root); err == nil && len(definition.Served()) > 0 {
			version := definition.Served()[0]
			if slices.Contains(definition.Served(), definition.Storage()) { // which needs no conversion
				version = definition.Storage()
			}
			lists = append(lists, engine.Ref{APIVersion: definition.Group + "/" + version, Kind: definition.Kind})
		}
	}
	for _, list := range b.listAll(lists) {
		if list.failure != nil {
			c.Unlisted = list.failure.String()
		}
		for _, live := range list.lives {
			if !live.Terminating() {
				deletion := alongWith(c, live)
				deletion.Incidental = b.ComesWithNamespace(live) || live.Controller() != "" && live.Is("Pod", "ReplicaSet", "ControllerRevision", "EndpointSlice")
				deletions = append(deletions, deletion)
			}
		}
	}
	return deletions
}

type listed struct {
	engine.Ref
	lives   []*object.Live
	failure *cluster.Rejection
}

func (b *builder) listAll(lists []engine.Ref) []listed {
	return snapshot.Map(lists, func(list engine.Ref) listed {
		lives, failure := b.Cluster.ListMetadata(list)
		return listed{list, lives, failure}
	})
}

// dependentKinds are those among which the garbage collector's deletions are sought. Any object can
// have an owner, but to list every kind would take long on a cluster with many CRDs.
var dependentKinds = [][2]string{{"v1", object.PVC}, {"v1", "Secret"}, {"v1", "ConfigMap"}, {"v1", "Service"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "Deployment"}}

// dependentsOf returns what the garbage collector deletes with some objects, which deleted holds by UID.
func (b *builder) dependentsOf(changes []*change.Change, deleted map[string]*change.Change) (deletions []*change.Change) {
	var lists []engine.Ref
	owners := slices.DeleteFunc(slices.Clone(changes), func(c *change.Change) bool {
		// Of the cluster-scoped kinds, only an operator's own objects in namespaces.
		return c.Before == nil || deleted[c.Before.UID()] != c || c.ClusterScoped && c.Group == ""
	})
	for _, c := range owners {
		for _, kind := range dependentKinds {
			if list := (engine.Ref{APIVersion: kind[0], Kind: kind[1], Namespace: c.Before.Namespace}); !slices.Contains(lists, list) {
				lists = append(lists, list)
			}
		}
	}
	for _, list := range b.listAll(lists) {
		for _, c := range owners {
			if list.failure != nil && list.Kind == object.PVC && c.Before.Namespace == list.Namespace && (c.Group != "" || c.Is("StatefulSet")) {
				c.Unlisted = list.failure.String()
			}
		}
		for _, live := range list.lives {
			// A pod's ephemeral volume is meant to go with it.
			isOfPod := slices.ContainsFunc(live.Owners(), func(owner *tree.Node) bool { return owner.Get("kind").Text() == "Pod" })
			if cause := b.causeOf(live, deleted, map[string]bool{}); cause != nil && !isOfPod {
				deletions = append(deletions, alongWith(cause, live))
			}
		}
	}
	return deletions
}

// causeOf returns the deletion that takes an object's last owner away, or nil if an owner stays.
func (b *builder) causeOf(live *object.Live, deleted map[string]*change.Change, visiting map[string]bool) (cause *change.Change) {
	if visiting[live.UID()] {
		return nil
	}
	visiting[live.UID()] = true
	defer delete(visiting, live.UID())
	for _, reference := range live.Owners() {
		if c := deleted[reference.Get("uid").Text()]; c != nil {
			cause = c
		} else if owner := b.OwnerOf(live, reference); owner != nil {
			if cause = b.causeOf(owner, deleted, visiting); cause == nil {
				return nil
			}
		}
	}
	return cause
}

// retiredPVCs follows each StatefulSet's retention policy. Its PVCs need not name it as their owner yet.
func (b *builder) retiredPVCs(changes []*change.Change) (deletions []*change.Change) {
	for _, c := range changes {
		if !c.Is("StatefulSet") {
			continue
		}
		set, goes := c.After, func(int) bool { return false }
		switch {
		case b.takesDependents(c):
			if set = c.Root; c.Before != nil && c.OnFailure == "" {
				set = c.Before.Root
			}
			goes = func(ordinal int) bool {
				return object.DeletesPVCs(set, "whenDeleted") && object.WantsOrdinal(set, ordinal)
			}
		case c.After != nil && c.Unread != "" && object.DeletesPVCs(set, "whenScaled"):
			c.Unlisted = c.Unread
		case c.After != nil && c.Before != nil:
			goes = func(ordinal int) bool {
				return object.DeletesPVCs(set, "whenScaled") && object.WantsOrdinal(c.Before.Root, ordinal) && !object.WantsOrdinal(set, ordinal)
			}
		}
		if !object.DeletesPVCs(set, "whenDeleted") && !object.DeletesPVCs(set, "whenScaled") {
			continue
		}
		pvcs, failure := b.Cluster.ListMetadata(engine.Ref{APIVersion: "v1", Kind: object.PVC, Namespace: c.Namespace})
		if failure != nil && c.Before != nil && goes(object.Replicas(c.Before.Root)-1) {
			c.Unlisted = failure.String()
		}
		for _, pvc := range pvcs {
			if _, ordinal := object.Ordinal(pvc.Name); object.Claims(set, pvc.Name) && goes(ordinal) {
				deletions = append(deletions, alongWith(c, pvc))
			}
		}
	}
	return deletions
}
