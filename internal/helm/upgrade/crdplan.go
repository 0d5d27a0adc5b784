package upgrade

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/rules/apis"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/suggest"
)

// CRDStep is what an install or an upgrade brings of CRDs. It is planned before the
// Step, since the rules judge custom resources by the CRDs that will be in force.
type CRDStep struct {
	Repairer
	Operation Operation
	Release   string
	// ServerSide says that an install applies crds/ over CRDs that exist, as Helm 4's does.
	ServerSide bool
	// Files are those of crds/, repaired, and Hooks the crd-install hooks. Both are empty under --skip-crds.
	Files, Hooks []crd.File
	// Patched names the CRDs of those that the user's patches have changed.
	Patched []string
	// Next is the rendered chart, and Version the chart's.
	Next    []byte
	Version string
	// Stored and From are the chart and the revision that an upgrade starts from.
	Stored release.StoredChart
	From   *Revision
}

// CRDPlan is what has to happen to CRDs before Helm runs.
type CRDPlan struct {
	Told   engine.Result
	Writes []Write
	// Coming are the CRDs of crds/ that will be in force, by these writes or by Helm's.
	Coming []crd.File
	// Withheld names those to keep from Helm.
	Withheld []string
	// Adopted names those of the templates that the writes make the release's.
	Adopted []string
}

// chartCRD is a CRD of the chart, beside the cluster's.
type chartCRD struct {
	*object
	definition *crd.Definition
	// now and served are nil where the cluster has none.
	now    *live
	served *crd.Definition
	// stale is what differs reports.
	stale bool
}

type crdPlanner struct {
	*CRDStep
	inquiry
	CRDPlan
	// next is the rendered chart, repaired.
	next objects
}

// round goes by the step and the answers alone, as that of a Step's planner does.
func (s *CRDStep) round(snapshot *Snapshot) (*CRDPlan, []Question, error) {
	p := &crdPlanner{CRDStep: s, inquiry: inquiry{Snapshot: snapshot}}
	if err := p.plan(); err != nil || len(p.open) > 0 {
		return nil, p.open, err
	}
	return &p.CRDPlan, nil, nil
}

func (p *crdPlanner) plan() error {
	// The other rules would go by the CRDs that are in question here.
	converted, err := p.Options.Only(apis.VersionName).Engine(p.Target).Repair(engine.Policy{}, engine.File{Name: exec.StreamName, Text: p.Next})
	if err != nil {
		return err
	}
	if p.next, err = p.index(exec.StreamName, converted.Stream); err != nil {
		return err
	}
	seen := map[string]bool{}
	each := func(o *object, plan func(chartCRD) error) error {
		if !o.is(kindCRD) || seen[o.Name] {
			return nil
		}
		seen[o.Name] = true
		c, err := p.read(o)
		if err == nil && c.definition != nil {
			err = plan(c)
		}
		if errors.Is(err, errUnanswered) {
			return nil
		}
		return err
	}
	for _, o := range p.movedIntoTemplates() {
		if err := each(o, p.planAdoption); err != nil {
			return err
		}
	}
	for i, file := range slices.Concat(p.Files, p.Hooks) {
		indexed, _ := p.index(file.Name, file.Text) // one that cannot be read has been told of
		for _, o := range indexed.inOrder {
			o.source = file.Name
			if err := each(o, func(c chartCRD) error { return p.planFile(c, i >= len(p.Files)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// read leaves the definition nil for a CRD of which nothing can be said.
func (p *crdPlanner) read(o *object) (c chartCRD, err error) {
	var text string
	if o.skimmed != nil {
		text = string(o.skimmed.Text())
	}
	if c, known := p.crds[text]; known {
		o.root, o.skimmed, c.object = c.root, nil, o
		return c, nil
	}
	c.object = o
	answer, err := p.ask(o.question())
	if err != nil {
		return c, err
	}
	if answer.Refusal != nil {
		if p.Options.Runs(liverules.ChartCRDsName) && p.next.byID[o.ID] != o {
			p.tell(c, liverules.ChartCRDsName, engine.Unfixed, "this user may not read it, so it was not compared with the cluster's; have an administrator apply the chart's crds/")
		}
		return c, nil
	}
	if c.now, err = p.live(o); err == nil && c.now != nil {
		c.served, err = crd.Parse(c.now.root)
	}
	if err == nil {
		c.definition, _ = crd.Parse(o.whole()) // a malformed one is the server's to refuse
	}
	if c.stale = c.definition != nil && c.served != nil && c.differs(); err == nil && text != "" {
		p.crds[text] = c
	}
	return c, err
}

func (p *crdPlanner) tell(c chartCRD, rule string, outcome engine.Outcome, message string) {
	p.Told.Tell(verdict{object: c.object, rule: rule, outcome: outcome, message: message}.finding())
}

func (p *crdPlanner) runs(rule string, c chartCRD) bool {
	return p.Options.Runs(rule) && !engine.SkipsOf(c.root).Covers(rule)
}

func (p *crdPlanner) comes(c chartCRD) {
	p.Coming = append(p.Coming, crd.File{Name: c.source, Text: c.whole().JSON()})
}

// planFile is for a CRD of crds/, or of a hook, which no Helm installs.
func (p *crdPlanner) planFile(c chartCRD, isHook bool) error {
	byHelm := p.Operation == Install && !isHook
	overwritten, patched := byHelm && p.ServerSide, slices.Contains(p.Patched, c.Name)
	reports, updates := p.runs(liverules.ChartCRDsName, c), p.runs(liverules.UpdateCRDsName, c)
	switch {
	case !byHelm && p.next.byID[c.ID] != nil:
		return nil // the templates have it too, and Helm applies that
	case c.now == nil && byHelm:
		p.comes(c)
		return nil
	case c.now == nil:
		return p.planCreation(c, isHook)
	case !c.stale && (!patched || c.isLive()):
		// Every release applies as the one manager, so Helm would prune the owner's marks, and with them its resource policy.
		if name, _ := c.now.release(); overwritten && reports && name != "" {
			p.Withheld = append(p.Withheld, c.Name)
		}
		return nil
	}
	if overwritten && !reports {
		p.comes(c)
		return nil
	}
	var obstacle string
	if overwritten || updates {
		var err error
		if obstacle, err = p.whyNotToUpdate(c, !updates); err != nil {
			return err
		}
	}
	added := c.definition.Added(c.served)
	switch {
	case obstacle == "" && updates:
		p.Writes = append(p.Writes, &CRDWrite{chartCRD: c, verb: "update", past: "updated", widensOpenAPI: len(added) > 0 && p.Target.Minor() < 25})
		p.tell(c, liverules.UpdateCRDsName, engine.Fixed, "updated it from the chart, which Helm does not"+gains(added))
		p.comes(c)
	case obstacle == "" && overwritten:
		p.comes(c)
	case overwritten:
		p.Withheld = append(p.Withheld, c.Name)
		p.tell(c, liverules.ChartCRDsName, engine.Unfixed, "kept it from Helm 4, which would overwrite the cluster's, though "+obstacle+p.losses(c)+
			"; see to the CRD by hand, or pass --skip-crds")
	case updates:
		p.tell(c, liverules.UpdateCRDsName, engine.Unfixed, "it differs from the cluster's, and is not updated, since "+obstacle+p.losses(c)+
			"; see to the CRD by hand, or pass --skip-crds")
	case patched:
		p.tell(c, patches.Name, engine.Unfixed, "the patch does not reach the cluster, since Helm leaves a CRD that exists as it is; enable the rule "+liverules.UpdateCRDsName)
	case reports && len(added) > 0:
		p.tell(c, liverules.ChartCRDsName, engine.Unfixed, "Helm leaves the cluster's CRD as it is, which lacks "+suggest.Some(added, ", ")+p.losses(c)+
			"; enable the rule "+liverules.UpdateCRDsName+", or apply the chart's crds/ by hand")
	}
	return nil
}

func gains(added []string) string {
	if len(added) == 0 {
		return ""
	}
	return ", so that it has " + suggest.Some(added, ", ")
}

// losses names what the cluster's CRD would drop of the chart's own objects.
func (p *crdPlanner) losses(c chartCRD) string {
	var lost []string
	for _, o := range p.objectsOf(c) {
		for _, field := range c.served.Schema(o.version()).Pruned(o.root) {
			lost = append(lost, field.Path+" of "+o.String())
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return "; the server would drop " + suggest.Some(lost, ", ")
}

func (p *crdPlanner) objectsOf(c chartCRD) []*object {
	return slices.DeleteFunc(slices.Concat(p.next.inOrder, p.next.hooks), func(o *object) bool { return o.groupKind() != c.definition.GroupKind })
}

func (p *crdPlanner) planCreation(c chartCRD, isHook bool) error {
	why := "Helm creates no CRD on an upgrade"
	if isHook {
		why = "Helm skips a crd-install hook"
	}
	// The record keeps no subchart, so a CRD of one may be new whenever the chart is.
	isNew := p.Operation == Install || p.Version != p.Stored.Metadata.Version && (isHook || strings.Contains(c.source, "/charts/")) ||
		!isHook && !strings.Contains(c.source, "/charts/") && !p.wasInCRDs(c.Name)
	if !p.runs(liverules.ChartCRDsName, c) || !isNew && len(p.objectsOf(c)) == 0 {
		return nil
	}
	write := &CRDWrite{chartCRD: c, verb: "create", past: "created"}
	answer, err := p.ask(write.question(forcedApply))
	switch {
	case err != nil:
		return err
	case answer.Refusal != nil:
		p.tell(c, liverules.ChartCRDsName, engine.Unfixed, "the cluster lacks it, "+why+", and the server refuses it: "+answer.Refusal.Message+
			"; have an administrator apply the chart's crds/")
	default:
		p.Writes = append(p.Writes, write)
		p.tell(c, liverules.ChartCRDsName, engine.Fixed, "created it, since "+why)
		p.comes(c)
	}
	return nil
}

// wasInCRDs reports whether the stored chart's own crds/ has a CRD.
func (p *crdPlanner) wasInCRDs(name string) bool { return p.holdCRD(p.Stored.CRDs(), name) }

// holdCRD reports whether any of some files defines a CRD.
func (r Repairer) holdCRD(files [][]byte, name string) bool {
	return slices.ContainsFunc(files, func(text []byte) bool {
		if !bytes.Contains(text, []byte(name)) {
			return false
		}
		indexed, _ := r.index("crds/", text)
		return slices.ContainsFunc(indexed.inOrder, func(o *object) bool { return o.is(kindCRD) && o.Name == name })
	})
}

// movedIntoTemplates returns the CRDs of the templates that the stored manifest lacks.
func (p *crdPlanner) movedIntoTemplates() []*object {
	crds := slices.DeleteFunc(slices.Clone(p.next.inOrder), func(o *object) bool { return !o.is(kindCRD) })
	if p.From == nil || len(crds) == 0 {
		return nil
	}
	before, _ := p.index(p.From.manifestName(), []byte(p.From.Manifest)) // the rules have read it
	return slices.DeleteFunc(crds, func(o *object) bool { return before.byID[o.ID] != nil })
}

// planAdoption makes a CRD the release's, if that once installed it from crds/. Any other is left for ownership to report.
func (p *crdPlanner) planAdoption(c chartCRD) error {
	if c.now == nil || !p.runs(liverules.OwnershipName, c) {
		return nil
	}
	// Of a subchart the record shows only that there was one, and what it rendered.
	fromSubchart := len(p.Stored.Metadata.Dependencies) > 0 && strings.Contains(p.From.Manifest, c.definition.Group) &&
		slices.ContainsFunc(c.now.managers(), managedBy(helmManager))
	if name, _ := c.now.release(); name != "" && c.now.annotation(adoptedAnnotation) == "" || !p.wasInCRDs(c.Name) && !fromSubchart {
		return nil
	}
	obstacle, err := p.whyNotToUpdate(c, false)
	if err != nil {
		return err
	}
	if obstacle != "" {
		p.Told.Warnings = append(p.Told.Warnings, fmt.Sprintf("%s has moved from the chart's crds/ into its templates, and is not adopted, since %s", c.object, obstacle))
		return nil
	}
	p.Adopted = append(p.Adopted, c.Name)
	p.Writes = append(p.Writes, &CRDWrite{chartCRD: c, verb: "adopt", past: "adopted", release: p.Release, namespace: p.Namespace})
	return nil
}
