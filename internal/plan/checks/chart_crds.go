package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/suggest"
)

func chartCRDs() check {
	return check{Rule: engine.Rule{
		Name:    custom.ChartCRDsName,
		Summary: "Creates a chart's new CRDs on an upgrade, and reports outdated ones",
		Doc: "After an upgrade by Helm alone, the cluster still has the old CRD, and silently drops any new field. This rule [compares the " +
			"chart's CRDs with the cluster's](custom-resources.md#a-charts-crds-on-an-upgrade) first.\n\n" +
			"Under Argo CD, it gives a CRD of over 256 KiB the sync option `ServerSideApply=true`, since a client-side apply copies it " +
			"into an annotation.",
		Link:  "https://github.com/helm/helm/issues/31027",
		Needs: engine.Needs{Chart: true},
	}}
}

const applyByHand = "; have an administrator apply the chart's crds/"

// isByHelm reports whether Helm installs the CRDs of a file, and overwrites those that exist.
func (p *crdPlanner) isByHelm(file CRDFile) (installs, overwrites bool) {
	installs = p.Operation == action.Install && !file.IsHook
	return installs, installs && p.ServerSideApply
}

func (p *crdPlanner) tell(c chartCRD, rule string, outcome engine.Outcome, message string) {
	p.Tell(c.Finding(rule, outcome, message))
}

// planUnread is for a CRD of which it is not known whether the cluster has it.
func (p *crdPlanner) planUnread(c chartCRD, file CRDFile, failure *cluster.Rejection) {
	_, overwrites := p.isByHelm(file)
	switch {
	case failure.IsPassing() && p.runs(DataLossName, c.Object) && overwrites:
		p.Tell(c.Finding(DataLossName, engine.Unfixed, "it could not be read, and Helm would overwrite it: "+failure.String()+"; run the command again").Stopping())
	case p.runs(updateCRDsName, c.Object):
		p.Tell(c.Finding(updateCRDsName, engine.Unfixed, "it could not be read, so it cannot be updated: "+failure.String()+applyByHand).Stopping())
	case p.on(custom.ChartCRDsName):
		p.NotRead("whether the cluster's "+c.String()+" is the chart's", cmp.Or(string(failure.Reason), failure.String()))
	}
}

// planFile is for a CRD of crds/, or of a hook, which no Helm installs.
func (p *crdPlanner) planFile(c chartCRD, file CRDFile) {
	installs, overwrites := p.isByHelm(file)
	patched, reports := slices.Contains(file.Patched, c.Name), p.runs(custom.ChartCRDsName, c.Object)
	isLive := func() bool {
		return object.States(c.Whole().Get("metadata"), c.live.Root.Get("metadata")) && object.States(c.Whole().Get("spec"), c.live.Root.Get("spec"))
	}
	switch {
	case !installs && p.Written.Get(c.ID) != nil: // the templates have it too, and Helm applies that
	case c.live == nil && installs:
		p.comes(c, change.Helm, nil)
	case c.live == nil:
		p.planCreation(c, file.IsHook)
	case !p.differs(c) && (!patched || isLive()):
		// Every release applies as the one manager, so Helm would prune the owner's marks, or a conversion webhook.
		if overwrites && reports && (c.live.Release().Name != "" || c.served.Webhook && !c.definition.Webhook) {
			p.Withheld = append(p.Withheld, c.Name)
		}
	case overwrites && !reports:
		p.comes(c, change.Helm, nil)
	case p.runs(updateCRDsName, c.Object) && !p.ReadOnly:
		p.planUpdate(c, overwrites)
	case overwrites:
		if u := p.tryUpdate(c, cluster.Apply, false); u.obstacle == "" {
			p.comes(c, change.Helm, u.after)
		} else {
			p.withhold(c, u.obstacle)
		}
	case patched:
		p.tell(c, patches.Name, engine.Unfixed, "the patch does not reach the cluster, since Helm leaves a CRD that exists as it is; "+rules.Enabling(updateCRDsName))
	case reports && len(c.definition.Added(c.served)) > 0:
		fix := rules.Enabling(updateCRDsName)
		if p.ReadOnly {
			fix += ", and " + p.WithWrapper()
		}
		p.leaveOutdated(c, custom.ChartCRDsName, olderCRD+", and Helm leaves it so: it lacks "+suggest.Some(c.definition.Added(c.served), ", "),
			"; "+fix+", or apply the chart's crds/ by hand")
	}
}

const seeToIt = "; see to the CRD by hand, or pass --skip-crds"

func (p *crdPlanner) withhold(c chartCRD, obstacle string) {
	p.Withheld = append(p.Withheld, c.Name)
	p.leaveOutdated(c, custom.ChartCRDsName, "kept it from Helm 4, which would overwrite the cluster's, though "+obstacle, seeToIt)
}

// leaveOutdated tells of a CRD that stays as the cluster has it, with what it would drop of the chart's own objects.
func (p *crdPlanner) leaveOutdated(c chartCRD, rule, fault, fix string) {
	var lost []string
	for _, o := range p.objectsOf(c) {
		_, version := lifecycle.SplitAPIVersion(o.Ref.APIVersion)
		stray := c.definition.Schema(version).Pruned(o.Root)
		for _, field := range c.served.Schema(version).Pruned(o.Root) {
			if !slices.ContainsFunc(stray, func(other crd.Field) bool { return other.Path == field.Path }) {
				lost = append(lost, field.Path+" of "+o.String())
			}
		}
	}
	if len(lost) > 0 {
		fault += "; the server would drop " + suggest.Some(lost, ", ")
	}
	if needs := len(p.objectsOf(c)); needs > 0 {
		fault += fmt.Sprintf("; the chart has %d of its objects", needs)
	}
	finding := c.Finding(rule, engine.Unfixed, fault+fix)
	finding.Stops = len(lost) > 0 // or Helm would report success with the chart's value gone
	if p.Tell(finding); len(c.definition.Added(c.served)) > 0 {
		p.outdated[c.definition.GroupKind] = finding
	}
}

// BlameOutdatedCRDs gives one cause to all that comes of a CRD which is older than the chart's. No other fix would keep the new fields.
func (r *Run) BlameOutdatedCRDs(result *engine.Result) {
	symptoms := []string{serverRefusalName, custom.UndeclaredName, custom.VersionName, custom.UnservedName}
	for _, list := range [][]engine.Finding{result.Findings, result.Advice} {
		for i, f := range list {
			group, _ := lifecycle.SplitAPIVersion(f.APIVersion)
			for kind, cause := range r.CRDs.outdated {
				if f == cause {
					list[i].Cause = cause.Message
					list[i].Stops = f.Stops && !r.hookMayWrite(f.Ref) // some charts apply their CRDs by a hook
				} else if kind == (lifecycle.GroupKind{Group: group, Kind: f.Kind}) && !f.Repaired() && slices.Contains(symptoms, f.Rule) && (f.Rule != serverRefusalName || strings.Contains(f.Message, olderCRD)) {
					list[i].Cause = cause.Message
					if f.Rule != serverRefusalName {
						list[i].Message = olderCRD + ": see the finding on " + cause.Name
					}
				}
			}
		}
	}
}

const olderCRD = "the cluster's CRD is older than the chart's"

func (p *crdPlanner) objectsOf(c chartCRD) []*object.Object {
	return slices.DeleteFunc(p.Written.All(), func(o *object.Object) bool { return o.GroupKind() != c.definition.GroupKind })
}

func (p *crdPlanner) planCreation(c chartCRD, isHook bool) {
	why := "Helm creates no CRD on an upgrade"
	if isHook {
		why = "Helm skips a crd-install hook"
	}
	// The record keeps no subchart, so a CRD of one may be new whenever the chart is.
	isNew := p.From == nil
	if !isNew && (isHook || strings.Contains(c.Source, "/charts/")) {
		isNew = p.Chart.Version != p.From.Chart.Version
	} else if !isNew {
		isNew = !p.defineCRD(p.From.Chart.CRDs, c.Name)
	}
	if !p.runs(custom.ChartCRDsName, c.Object) || !isNew && len(p.objectsOf(c)) == 0 {
		return
	}
	if p.ReadOnly {
		p.tell(c, custom.ChartCRDsName, engine.Unfixed, "the cluster lacks it, and "+why+"; "+p.WithWrapper())
	} else if u := p.tryUpdate(c, cluster.ForcedApply, false); u.obstacle != "" {
		p.tell(c, custom.ChartCRDsName, engine.Unfixed, "the cluster lacks it, "+why+", and "+u.obstacle+applyByHand)
	} else {
		p.apply(c, u, custom.ChartCRDsName, "create", "created")
		p.tell(c, custom.ChartCRDsName, engine.Fixed, "created it, since "+why)
	}
}

// KeepLeavingCRDs marks each CRD that goes from the templates into crds/, as in a rollback past its adoption.
// Helm would delete it.
func (r *Run) KeepLeavingCRDs() (decisions []Decision) {
	var files []string
	for _, file := range r.Chart.CRDs {
		files = append(files, file.Text)
	}
	for _, o := range r.Stored.Resources {
		if !o.Is(object.CRD) || r.Next.Get(o.ID) != nil || !r.on(custom.ChartCRDsName) || !r.defineCRD(files, o.Name) {
			continue
		}
		if live := r.Live(o); live != nil && !live.KeptOnUpgrade() {
			message := "gave it " + object.ResourcePolicyAnnotation + ": keep, since it moves from the templates into crds/, and Helm would delete it with all its objects"
			keep := r.KeepLive(live, custom.ChartCRDsName)
			decisions = append(decisions, Decision{Object: o, Findings: []engine.Finding{o.Finding(custom.ChartCRDsName, engine.Fixed, message)}, Ops: []change.Op{*keep}})
		}
	}
	return decisions
}
