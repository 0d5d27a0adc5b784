package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/crd/prune"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// crdLoss is what a change to a CRD costs the objects that are stored.
type crdLoss struct {
	// what is the loss, and unread why it is not known. Both are empty where there is none.
	what, unread string
	// read holds the objects that were looked at.
	read []change.Precondition
}

// lossByCRD proves a loss by pruning the stored objects with the server's own code.
func (r *Run) lossByCRD(live *object.Live, after *tree.Node) (loss crdLoss) {
	if tree.Equal(live.Root.Get("spec"), after.Get("spec")) {
		return loss
	}
	updatedJSON := after.JSON()
	old, updated := r.definitionOf(string(live.JSON), live.Whole), r.definitionOf(string(updatedJSON), func() *tree.Node { return after })
	if old == nil || updated == nil || len(old.Served()) == 0 {
		return loss
	}
	first := old.Storage()
	if !slices.Contains(old.Served(), first) {
		first = old.Served()[0]
	}
	gone := slices.DeleteFunc(old.Served(), func(version string) bool { return slices.Contains(updated.Served(), version) })
	losesWebhook := old.Webhook && !updated.Webhook && len(updated.Versions) > 1
	if len(gone) == 0 && !losesWebhook && updated.Storage() == old.Storage() && onlyWidens(live.Root, after, old, updated) {
		return loss
	}
	// An object shows all its fields only in the version in which it was last written.
	for _, version := range slices.Compact(slices.Concat([]string{first}, old.StoredVersions)) {
		if !slices.Contains(old.Served(), version) {
			continue
		}
		objects, failure := r.Cluster.List(old.Group+"/"+version, old.Kind, "")
		if failure != nil {
			loss.unread = "its objects could not be listed, to see that none loses a field: " + failure.String()
			return loss
		}
		loss.read = append(loss.read, change.NoneChanged(snapshot.ListOf(old.Group+"/"+version, old.Kind, ""), objects))
		if losesWebhook && len(objects) > 0 {
			loss.what = "the chart's drops the conversion webhook, which " + describeObject(objects[0]) + " needs between the versions"
			return loss
		}
		written := []string{version}
		if version == first && !updated.Webhook { // its fields go into the new storage version as they are
			written = append(written, updated.Storage())
		}
		if loss.what = r.versionInUse(objects, gone); loss.what == "" {
			loss.what = prunedField(live.JSON, updatedJSON, version, slices.DeleteFunc(written, func(name string) bool { return updated.Version(name) == nil }), objects)
		}
		if loss.what != "" {
			return loss
		}
	}
	return loss
}

// onlyWidens reports whether a CRD's new schemas declare all that the old ones keep, with the same types, so that no object need be read.
func onlyWidens(before, after *tree.Node, old, updated *crd.Definition) bool {
	if before.Get("spec", "preserveUnknownFields").IsTrue() && !after.Get("spec", "preserveUnknownFields").IsTrue() {
		return false
	}
	var keeps func(was, is *tree.Node) bool
	keeps = func(was, is *tree.Node) bool {
		for key, value := range was.Fields() {
			switch now := is.Get(key); key {
			case "type", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource", "nullable":
				if !tree.Equal(value, now) {
					return false
				}
			case "items", "additionalProperties":
				if now == nil || value.IsScalar() && !tree.Equal(value, now) || !keeps(value, now) {
					return false
				}
			case "properties":
				for name, property := range value.Fields() {
					if now.Get(name) == nil || !keeps(property, now.Get(name)) {
						return false
					}
				}
			}
		}
		// A new property prunes what had been kept whole below its name.
		return !was.Get("x-kubernetes-preserve-unknown-fields").IsTrue() || was.Get("properties").Len() == is.Get("properties").Len()
	}
	return !slices.ContainsFunc(old.Versions, func(version crd.Version) bool {
		return !keeps((*tree.Node)(version.Schema), (*tree.Node)(updated.Schema(version.Name)))
	})
}

// versionInUse names a version that is served no more, and through which someone else writes an object.
func (r *Run) versionInUse(objects []*object.Live, gone []string) string {
	for _, live := range objects {
		// The release's own move with this run.
		if next := r.Written.Get(object.ID{Group: live.Group, Kind: live.Kind, Namespace: cmp.Or(live.Namespace, r.Release.Namespace), Name: live.Name}); next != nil {
			if _, version := lifecycle.SplitAPIVersion(next.Ref.APIVersion); !slices.Contains(gone, version) {
				continue
			}
		}
		for _, version := range gone {
			if len(live.Managers()) == 0 || slices.ContainsFunc(live.Managers(), func(m object.Manager) bool {
				return m.Subresource() == "" && m.Entry.Get("apiVersion").Text() == live.Group+"/"+version
			}) {
				return fmt.Sprintf("the chart's no longer serves the version %s, in which %s is written", version, describeObject(live))
			}
		}
	}
	return ""
}

// prunedField names a field of an object that the server would drop in one of some versions.
func prunedField(oldCRD, newCRD []byte, read string, written []string, objects []*object.Live) string {
	for _, version := range slices.Compact(written) {
		if len(objects) == 0 {
			break
		}
		pruner, err := prune.New(oldCRD, newCRD, read, version)
		if err != nil {
			return "its objects could not be tried against the chart's schema of " + version
		}
		for _, live := range objects {
			if lost, _ := pruner.Lost(live.JSON); len(lost) > 0 { // the server sent valid JSON
				return fmt.Sprintf("the chart's would drop %s, which %s uses", lost[0], describeObject(live))
			}
		}
	}
	return ""
}

func describeObject(live *object.Live) string {
	return live.Kind + " " + strings.TrimPrefix(live.Namespace+"/"+live.Name, "/")
}
