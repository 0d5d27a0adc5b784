package migrate

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Argo CD applies as syncManager. A replace names no manager, so the server takes the client's name.
const syncManager, replaceManager = "argocd-controller", "argocd-application-controller"

// argoOn picks the managers by which Argo CD has synced an object. Only a sync writes the plugin's digest.
func argoOn(live *object.Live) func(object.Manager) bool {
	digest := object.FieldPath("metadata", "annotations", duplicates.DigestAnnotation)
	return func(m object.Manager) bool {
		return m.Subresource() == "" && (m.Name() == syncManager || m.Name() == replaceManager || live.Annotation(duplicates.DigestAnnotation) != "" && m.Owns(digest))
	}
}

// replicas is never handed over: where the chart leaves it to an autoscaler, a sync would reset it to 1.
func replicas() fieldpath.Path { return object.FieldPath("spec", "replicas") }

// handedOver gives Argo CD's server-side apply the fields of its other writes, which that would
// never prune. It returns nil where there are none.
func handedOver(live *object.Live) []object.Manager {
	var managers []object.Manager
	isArgo, moved, applied := argoOn(live), fieldpath.NewSet(), fieldpath.NewSet()
	for _, m := range live.Managers() {
		switch {
		case m.Name() == syncManager && m.Applied() && m.Subresource() == "":
			applied = m.Fields()
		case !isArgo(m) || m.Applied() || m.Entry.Get("apiVersion").Text() != live.Ref.APIVersion:
			managers = append(managers, m)
		default:
			if moved = moved.Union(m.Without(replicas()).Fields()); m.Owns(replicas()) {
				managers = append(managers, m.WithFields(fieldpath.NewSet(replicas())))
			}
		}
	}
	if moved.Empty() {
		return nil
	}
	return append(managers, object.Manager{Entry: tree.Map(
		tree.F("manager", tree.String(syncManager)), tree.F("operation", tree.String("Apply")),
		tree.F("apiVersion", tree.String(live.Ref.APIVersion)), tree.F("fieldsType", tree.String("FieldsV1")),
	)}.WithFields(applied.Union(moved)))
}

// argosPart stands in for the manifest that Argo CD last sent: the fields that it manages, with the server's defaults.
func argosPart(live *object.Live) *tree.Node {
	isArgo, own, others := argoOn(live), fieldpath.NewSet(), fieldpath.NewSet()
	for _, m := range live.Managers() {
		if isArgo(m) {
			own = own.Union(m.Without(replicas()).Fields())
		} else {
			others = others.Union(m.Fields())
		}
	}
	part := live.Content()
	if !own.Empty() { // before 1.29, an object with duplicates has no managers
		part = project(part, own)
	}
	for path := range others.Difference(own).Leaves().All() {
		if ownsBelow := !own.RecursiveDifference(fieldpath.NewSet(path)).Equals(own); !ownsBelow && !own.Empty() {
			object.Omit(part, path) // it is inside a map that Argo CD sent empty
		}
	}
	part.Put(tree.F("apiVersion", tree.String(live.Ref.APIVersion)), tree.F("kind", tree.String(live.Kind)))
	part.Ensure("metadata").Set("name", tree.String(live.Name))
	if live.Namespace != "" {
		part.Get("metadata").Set("namespace", tree.String(live.Namespace))
	}
	part.Get("metadata", "annotations").Delete(lastApplied)
	return part
}

// project returns a copy of what a field set names in a map or a list.
func project(n *tree.Node, set *fieldpath.Set) *tree.Node {
	pick := func(child *tree.Node, element fieldpath.PathElement) *tree.Node {
		if below, ok := set.Children.Get(element); ok {
			return project(child, below)
		}
		if set.Members.Has(element) {
			return child.Clone()
		}
		return nil
	}
	if !n.IsList() {
		part := tree.Map()
		for name, child := range n.Fields() {
			if picked := pick(child, fieldpath.PathElement{FieldName: &name}); picked != nil {
				part.Set(name, picked)
			}
		}
		return part
	}
	part, elements := tree.List(), slices.AppendSeq(slices.Collect(set.Members.All()), set.Children.All())
	for _, item := range n.Items() {
		i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool {
			_, found := object.NodeAt(tree.List(item), fieldpath.Path{element})
			return found != nil
		})
		if i < 0 {
			continue
		}
		picked := pick(item, elements[i])
		if part.Append(picked); elements[i].Key == nil {
			continue
		}
		for _, key := range *elements[i].Key { // another manager may have made the entry
			if item.Get(key.Name) != nil {
				picked.Set(key.Name, item.Get(key.Name).Clone())
			}
		}
	}
	return part
}
