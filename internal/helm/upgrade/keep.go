package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

var selectingKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}

// keepLiveValues keeps what cannot change, where the result means the same. It reports whether it kept anything.
func (x *examination) keepLiveValues(refusal *metav1.Status) bool {
	if !x.o.is(selectingKinds...) || !x.runs(liverules.ImmutableFieldName, x.o) || x.changes.migratedByHook(x.o) ||
		// Of a StatefulSet, the server names only the whole spec.
		!slices.ContainsFunc(causesOf(refusal), func(cause metav1.StatusCause) bool {
			return cause.Field == "spec" || strings.HasPrefix(cause.Field, "spec.selector") || strings.HasPrefix(cause.Field, "spec.volumeClaimTemplates")
		}) {
		return false
	}
	return x.keepSelector() || x.keepClaimLabels()
}

func (x *examination) keepSelector() bool {
	kept := x.now.root.Get("spec", "selector")
	keptSelector, meant := selectorOf(kept), podLabels(x.o, x.goal)
	if stated := selectorOf(x.goal.Get("spec", "selector")); keptSelector.String() == stated.String() || !stated.Matches(meant) {
		return false
	}
	// The pods take what they lack for the live selector from the live pods.
	carried, livePods := labels.Set{}, podLabels(x.o, x.now.root)
	requirements, _ := keptSelector.Requirements()
	for _, requirement := range requirements {
		if key := requirement.Key(); !requirement.Matches(meant) && livePods.Has(key) {
			carried[key] = livePods[key]
		}
	}
	outcome, final := engine.Fixed, labels.Merge(meant, carried)
	message := "kept the live selector, which cannot change, and which selects the new pods too"
	if len(carried) > 0 {
		message = "kept the live selector, which cannot change, so the pods keep its labels " + strings.Join(slices.Sorted(maps.Keys(carried)), ", ")
	}
	written := selectorOf(x.asWritten().Get("spec", "selector"))
	for key := range carried {
		switch {
		case !meant.Has(key):
		case slices.Contains(keysOf(written), key):
			x.obstacle = "the live selector needs the label " + key + " at another value than the chart's selector"
			return false
		case x.asWritten().Get("spec", "selector") != nil && !slices.Contains(versionLabels, key):
			outcome = engine.Lossy
		}
	}
	if outcome == engine.Lossy {
		message += ", with other values than the chart gives"
	}
	if x.obstacle = x.otherSelection(keptSelector, meant, final); x.obstacle != "" || !keptSelector.Matches(final) ||
		outcome == engine.Lossy && x.runs(liverules.ReplaceImmutableName, x.o) {
		return false
	}
	kind := x.o.groupKind()
	x.tell(liverules.ImmutableFieldName, outcome, message, func(root *tree.Node) {
		root.Get("spec").Set("selector", kept.Fresh())
		for _, key := range slices.Sorted(maps.Keys(carried)) {
			pods.Template(kind, root).Ensure("metadata", "labels").Set(key, tree.String(carried[key]))
		}
	})
	return true
}

// versionLabels say only which chart made a pod.
var versionLabels = []string{"chart", "helm.sh/chart", "heritage", managedByLabel}

// asWritten is the object before any rule, so without a selector that a conversion made up.
func (x *examination) asWritten() *tree.Node { return x.unrepaired().rootOf(x.o.ID) }

// otherSelection names what would select otherwise than the chart meant, if the
// workload's selector were kept and its pods' labels final. It is empty if nothing would.
func (x *examination) otherSelection(kept labels.Selector, meant, final labels.Set) string {
	for _, s := range x.selections(x.o.Namespace) {
		if s.selector.Matches(meant) != s.selector.Matches(final) {
			return fmt.Sprintf("with the live selector's labels, %s would not select the pods as the chart means", s.by)
		}
	}
	for _, other := range x.after.inOrder {
		if other.ID == x.o.ID || other.Namespace != x.o.Namespace || !pods.IsWorkload(other.groupKind()) {
			continue
		}
		// An autoscaler counts every pod that its workload's selector matches.
		theirPods, stated := podLabels(other, other.root), selectorOf(x.goal.Get("spec", "selector"))
		if scaler := x.autoscalerOf(x.o); scaler != nil && kept.Matches(theirPods) != stated.Matches(theirPods) {
			return fmt.Sprintf("with the live selector, %s would not count the pods of %s as the chart means", scaler, other)
		}
		theirs := []*tree.Node{other.root.Get("spec", "selector")}
		if now := x.lives[other.ID]; now != nil {
			theirs = append(theirs, now.root.Get("spec", "selector"))
		}
		if scaler := x.autoscalerOf(other); scaler != nil &&
			slices.ContainsFunc(theirs, func(selector *tree.Node) bool {
				return selectorOf(selector).Matches(meant) != selectorOf(selector).Matches(final)
			}) {
			return fmt.Sprintf("with the live selector's labels, %s would not count these pods as the chart means", scaler)
		}
	}
	return ""
}

// keepClaimLabels is for a StatefulSet. The labels reach only claims that are yet to be made.
func (x *examination) keepClaimLabels() bool {
	liveTemplates := x.now.root.All("spec.volumeClaimTemplates[].metadata")
	templates := x.goal.All("spec.volumeClaimTemplates[].metadata")
	sameName := func(a, b *tree.Node) bool { return a.Get("name").Text() == b.Get("name").Text() }
	sameLabels := func(a, b *tree.Node) bool { return maps.Equal(labelsOf(a.Get("labels")), labelsOf(b.Get("labels"))) }
	if !slices.EqualFunc(templates, liveTemplates, sameName) || slices.EqualFunc(templates, liveTemplates, sameLabels) {
		return false
	}
	x.tell(liverules.ImmutableFieldName, engine.Fixed, "kept the live labels of its claim templates, which cannot change", func(root *tree.Node) {
		for i, metadata := range root.All("spec.volumeClaimTemplates[].metadata") {
			if i < len(liveTemplates) && !sameLabels(metadata, liveTemplates[i]) {
				metadata.Delete("labels")
				metadata.Set("labels", liveTemplates[i].Get("labels").Fresh())
			}
		}
	})
	return true
}
