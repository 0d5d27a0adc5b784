package checks

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/suggest"
)

func dataLoss() check {
	return check{
		Rule: engine.Rule{
			Name:    DataLossName,
			Summary: "Stops a run that would destroy or abandon data",
			Doc: "The run stops for [any loss](upgrades.md#what-counts-as-a-loss), even where plain Helm would go ahead. If you want one, " +
				"accept it for that object, as in `CHARTSHIM_ACCEPT=data-loss:PersistentVolumeClaim/data`.",
			Link: "https://helm.sh/docs/howto/charts_tips_and_tricks/#tell-helm-not-to-uninstall-a-resource",
		},
		changes: func(r *Run, changes []*change.Change) (findings []engine.Finding) {
			g := &guard{Run: r, changes: changes}
			told := map[object.ID]bool{}
			for _, c := range changes {
				// destructive-hook tells of a hook itself, and Helm may make anew all that it owns but a PVC.
				if c.Origin().By == change.Hook && c.Unlisted == "" && (c.Cause == nil || !c.Is(object.PVC)) || told[c.ID] || !r.runs(DataLossName, c.Object) {
					continue
				}
				if loss := g.lossOf(c); loss != "" {
					if c.OnFailure != "" {
						loss = "if this run fails, then under " + c.OnFailure + " " + loss
					}
					told[c.ID], findings = true, append(findings, c.Finding(DataLossName, engine.Unfixed, loss).Stopping())
				}
			}
			return findings
		},
	}
}

// guard holds a plan's changes against the invariant that no data goes unasked.
type guard struct {
	*Run
	changes []*change.Change
}

// lossOf says what a change loses, and how to avoid that. It is empty for one that loses nothing.
func (g *guard) lossOf(c *change.Change) string {
	if unknown := cmp.Or(c.Unread, c.Unlisted); unknown != "" && (c.Deletes() || c.Unlisted != "") {
		if g.Operation != action.Uninstall && (g.Operation != action.Install || c.Before != nil) &&
			(c.Is(object.PVC, "PersistentVolume", object.CRD, "Namespace") || c.Is("StatefulSet") && g.mayDeletePVCs(c)) {
			return g.howItGoes(c) + ", and what that would cost could not be read: " + unknown + "; run the command again, or have that read allowed"
		}
		g.NotRead("what goes with "+c.String(), unknown)
	}
	switch {
	case c.Before == nil, c.By == change.Hook:
		return ""
	case c.Is(object.CRD) && c.Action == change.Update && c.After != nil:
		return g.lossByUpdate(c)
	case !c.Deletes():
		return ""
	}
	if reason := g.whyItCounts(c); reason != "" {
		return g.howItGoes(c) + ", " + reason + "; " + g.howToKeep(c)
	}
	return g.abandonedPVCs(c)
}

func (g *guard) mayDeletePVCs(c *change.Change) bool {
	return !c.Deletes() || object.DeletesPVCs(c.Root, "whenDeleted") || c.Before != nil && object.DeletesPVCs(c.Before.Root, "whenDeleted")
}

// whyItCounts says why a deletion is a loss, or is empty.
func (g *guard) whyItCounts(c *change.Change) string {
	asked := g.Operation == action.Uninstall
	switch {
	case c.Before.Kept():
		return "though it has " + object.ResourcePolicyAnnotation + ": keep"
	case c.Cause == nil && !g.owns(c.Before):
		return "though it is " + g.whoseIs(c.Before)
	case c.Is(object.PVC, "PersistentVolume") && !asked:
		return "with the data that it holds"
	}
	var held []string
	for _, other := range g.changes {
		if other.Cause == c && (c.Is(object.CRD) && !asked || c.Is(object.CRD, "Namespace") && !g.owns(other.Before)) {
			held = append(held, other.String())
		}
	}
	switch {
	case len(held) > 0 && c.Is(object.CRD) && !asked:
		return "with its objects: " + suggest.Some(held, ", ")
	case len(held) > 0:
		return "with objects that are not the release's: " + suggest.Some(held, ", ")
	}
	if api := g.hiddenBehind(c); api != "" {
		return "though the chart still has it, but only where the cluster has " + api
	}
	return ""
}

func (g *guard) howItGoes(c *change.Change) string {
	switch {
	case c.Cause != nil && c.Cause.Deletes():
		return "the cluster deletes it along with " + c.Cause.String()
	case c.Cause != nil:
		return "the cluster deletes it as " + c.Cause.String() + " scales down"
	case !c.Deletes():
		return "Helm scales it down"
	case c.By == change.Chartshim:
		return replaceImmutableName + " deletes it"
	case g.Operation == action.Rollback && c.OnFailure == "":
		return "that revision lacks it, so Helm deletes it"
	case g.Operation == action.Upgrade && c.OnFailure == "":
		return "the rendered chart lacks it, so Helm deletes it"
	}
	return "Helm deletes it"
}

func (g *guard) howToKeep(c *change.Change) string {
	switch root := c.Origin(); {
	case root.By == change.Hook && c.OnFailure != change.Atomic:
		return "switch that hook off " + inValues + ", or pass --no-hooks"
	case c.OnFailure != "":
		return "leave out " + c.OnFailure
	case root.By == change.Chartshim || !root.Deletes():
		return "keep the old value " + inValues
	case g.Operation == action.Uninstall:
		return "back it up first, since an uninstall cannot leave it out"
	case g.hiddenBehind(c) != "":
		return rules.Enabling(advice.GatedObjectName) + ", or mend the chart's condition"
	default:
		namespace := root.Namespace
		if root.ClusterScoped {
			namespace = ""
		}
		return "check the values, or keep it with `" + g.kubectl("annotate "+resourceName(root.Object)+" "+object.ResourcePolicyAnnotation+"=keep", namespace) + "`"
	}
}

func (g *guard) hiddenBehind(c *change.Change) string {
	for _, hidden := range g.Chart.Hidden {
		// The group is left out, which an object changes when its record is repaired.
		if id := object.IDOf(hidden.Ref, g.Release.Namespace); c.By == change.Helm && c.OnFailure == "" && id.Kind == c.Kind && id.Namespace == c.Namespace && id.Name == c.Name {
			return hidden.API
		}
	}
	return ""
}

// lossByUpdate is for a CRD that stays.
func (g *guard) lossByUpdate(c *change.Change) string {
	loss := g.lossByCRD(c.Before, c.After)
	switch {
	case loss.unread != "":
		return "it changes, and " + loss.unread + "; run the command again, or have that read allowed"
	case loss.what != "":
		return loss.what + "; move those objects first, or stay with the chart that has the old CRD"
	}
	return ""
}

// abandonedPVCs is for a StatefulSet that goes while its PVCs stay, and whose successor starts on new ones.
func (g *guard) abandonedPVCs(c *change.Change) string {
	if !c.Is("StatefulSet") || c.OnFailure != "" || g.Operation == action.Uninstall || len(object.ClaimTemplates(c.Before.Root)) == 0 {
		return ""
	}
	pvcs, _ := g.Cluster.ListMetadata(engine.Ref{APIVersion: "v1", Kind: object.PVC, Namespace: c.Namespace}) // Unlisted has told of a failure
	exists := func(name string) bool {
		return slices.ContainsFunc(pvcs, func(pvc *object.Live) bool { return pvc.Name == name })
	}
	var left []string
	for _, pvc := range pvcs {
		isUsed := slices.ContainsFunc(g.Next.Resources, func(o *object.Object) bool {
			return o.Namespace == c.Namespace && (o.Is("StatefulSet") && object.Claims(o.Root, pvc.Name) || slices.Contains(firstPVCs(o), pvc.Name))
		})
		isDeleted := slices.ContainsFunc(g.changes, func(other *change.Change) bool { return other.ID == pvc.ID && other.Deletes() && other.OnFailure == "" })
		if object.Claims(c.Before.Root, pvc.Name) && !isUsed && !isDeleted {
			left = append(left, pvc.Name)
		}
	}
	for _, next := range g.changes {
		if len(left) == 0 || next.OnFailure != "" || next.By == change.Hook || next.After == nil || next.Namespace != c.Namespace ||
			next.Action == change.Update || !succeeds(next.Object, c.Before) {
			continue
		}
		if empty := slices.DeleteFunc(firstPVCs(next.Object), exists); len(empty) > 0 {
			return fmt.Sprintf("its data stays behind in the PVC %s, while %s starts on the empty %s; keep the old names %s, or move the data first",
				suggest.Some(left, ", "), next.Object, empty[0], inValues)
		}
		if len(firstPVCs(next.Object)) == 0 && next.Name == c.Name {
			return fmt.Sprintf("its data stays behind in the PVC %s, while %s starts with no PVC; check the values for its persistence", suggest.Some(left, ", "), next.Object)
		}
	}
	return ""
}

// firstPVCs names those that a workload's first pod mounts.
func firstPVCs(o *object.Object) (names []string) {
	for _, name := range pods.Spec(o.GroupKind(), o.Root).All("volumes[].persistentVolumeClaim.claimName") {
		names = append(names, name.Text())
	}
	start, _ := o.Root.Get("spec", "ordinals", "start").Int()
	for _, template := range object.ClaimTemplates(o.Root) {
		names = append(names, fmt.Sprintf("%s-%s-%d", template, o.Name, start))
	}
	return names
}

// succeeds reports whether a workload takes the place of an old one: it has its name, or the name or image of its main container.
func succeeds(next *object.Object, old *object.Live) bool {
	main := func(o *object.Object) (name, image string) {
		for _, container := range pods.Spec(o.GroupKind(), o.Root).All("containers[]") {
			repository, _ := component.SplitImage(container.Get("image").Text())
			return container.Get("name").Text(), path.Base(repository)
		}
		return "", ""
	}
	name, image := main(next)
	oldName, oldImage := main(&old.Object)
	return next.SelectsPods() && (next.Name == old.Name || name == oldName || image == oldImage)
}
