// Package plan works out all that a Helm command will do, whoever does it, and what has to be repaired
// or stopped. It reads the cluster through a snapshot, and writes nothing.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/admission"
	"github.com/chartshim/chartshim/internal/rules/operators"
)

// Input is a Helm command, with what is known before the cluster is asked.
type Input struct {
	action.Action
	checks.Sight
	Target  *capabilities.Target `json:"-"`
	Options rules.Options        `json:"-"`
	History release.History      `json:",omitempty"`
	// RecordKind is the kind of object that holds a revision, where that is known.
	RecordKind string `json:",omitempty"`
	// Chart is nil for a command that renders none.
	Chart *action.Rendered `json:",omitempty"`
}

// Reading returns the input for a plan that only makes a revision one that Helm can look up.
func (in Input) Reading(revision int) Input {
	in.Action, in.Chart = action.Action{Operation: action.Read, Release: in.Release, Revision: revision}, nil
	return in
}

// Plan is all that a run will do.
type Plan struct {
	// Action is the command as Helm will carry it out.
	Action action.Action
	// Result has all findings, and the manifest that Helm is to apply as its Stream.
	engine.Result
	// Hooks are those of a revision that is only read, and CRDs the files of crds/, both repaired.
	Hooks []release.Hook
	CRDs  []action.File
	// Notes explain a failure that Helm is left to report. Cautions are to be said before the first write,
	// since a process that is killed can say nothing.
	Notes, Cautions []string

	// Changes are those of a run that succeeds, and of one that fails.
	Changes []*change.Change
	// Ops are chartshim's own writes, in order.
	Ops   []change.Op
	Ceded []change.Ceded
	// Repairs is what Helm has to be given.
	Repairs action.Repairs
	// NeedsValidation says that Helm's own dry run can tell more, and that it would not mislead.
	NeedsValidation bool
	// MayBeDamaged says that Helm 4's encoding shows in the stream.
	MayBeDamaged bool
	// Unserved are the stored objects that Helm cannot look up as the record stands.
	Unserved []engine.Ref
	// Unpatchable says that plain Helm cannot work out a patch for an object of an inspected revision.
	Unpatchable bool
	// LastMinor is the last release that serves all of an inspected revision's built-in APIs, or 0 if none of those goes.
	LastMinor int

	// recipe is for Repair, and secrets are the manifest's, for Outline.
	recipe  recipe
	secrets []*tree.Node
}

// builder is one call of Build.
type builder struct {
	*checks.Run
	plan *Plan
	// to is the revision that a rollback applies, or to which a failed upgrade goes back.
	to *release.Revision

	recipe recipe
	// next and base are the two sides that Helm compares, repaired.
	next *engine.Result
	base *repairedRevision
	// goal is to, repaired.
	goal *repairedRevision
	// dedupes are the ops that merge live duplicates.
	dedupes   map[object.ID]change.Op
	decisions []checks.Decision
}

// Build is the one driver: every command that looks at a release goes through it.
func Build(in Input, cluster *snapshot.Snapshot) (*Plan, error) {
	b, err := newBuilder(in, cluster)
	if err != nil {
		return nil, err
	}
	var steps []func() error
	switch b.Operation {
	case action.Install, action.Upgrade, action.Rollback:
		steps = []func() error{b.readChart, b.planCRDs, b.repairHooks, b.repairSides, b.planDedupes, b.checkObjects, b.listChanges, b.planOps, b.conclude}
		if b.Chart.OnlyCRDs {
			steps = []func() error{b.readChart, b.planCRDs, b.listChanges, b.planOps}
		}
	case action.Uninstall:
		steps = []func() error{b.makeReadable, b.keepAdoptedCRDs, b.listChanges}
	case action.Test, action.Read:
		steps = []func() error{b.makeReadable}
	case action.Inspect:
		steps = []func() error{b.inspect}
	}
	for _, step := range steps {
		// Once the context has ended, each read fails, and the plan would be of nothing.
		if err := cmp.Or(step(), cluster.Err()); err != nil {
			return nil, err
		}
	}
	if warning := b.UnreadWarning(); warning != "" {
		b.warn(warning)
	}
	return b.plan, nil
}

// Observe is told of each plan that a command goes by. Only the recorder of fixtures sets it.
var Observe = func(Input, *snapshot.Snapshot) {}

// CheckState returns what keeps Helm from even rendering the chart.
func CheckState(in Input) []engine.Finding {
	return (&checks.Run{Action: in.On(in.History), Sight: in.Sight, Options: in.Options, History: in.History}).CheckState()
}

// RefusedIDs tells openshift-ids of a cluster, for a stream that is repaired with no plan.
func RefusedIDs(cluster *snapshot.Snapshot, target *capabilities.Target, namespace string) admission.RefusedIDs {
	return (&checks.Run{Action: action.Action{Release: object.Release{Namespace: namespace}}, Target: target, Cluster: cluster}).RefusedIDs
}

func newBuilder(in Input, cluster *snapshot.Snapshot) (*builder, error) {
	command := in.On(in.History)
	if in.NoRecords && in.Chart != nil && in.Chart.Revision > 1 {
		command = in.Action
	}
	b := &builder{
		Run:  &checks.Run{Action: command, Sight: in.Sight, Target: in.Target, Options: in.Options, Cluster: cluster, History: in.History, RecordKind: in.RecordKind, Chart: cmp.Or(in.Chart, &action.Rendered{})},
		plan: &Plan{Action: command},
	}
	b.Options.Release, b.Options.Chart, b.Options.Admission.Namespace = cmp.Or(b.Release.Name, b.Options.Release), b.Chart.Chart, b.Release.Namespace
	b.Options.Admission.RefusedIDs = b.RefusedIDs
	if b.Options.Schemas.Cluster == nil {
		b.Options.Schemas.Cluster = cluster.CRD
	}
	return b, b.readRevisions()
}

// readRevisions chooses among the stored revisions as Helm does.
func (b *builder) readRevisions() (err error) {
	read := func(record *release.Record) (revision *release.Revision) {
		if record != nil && err == nil {
			revision, err = b.Cluster.Revision(record.Revision)
		}
		return revision
	}
	// --server-side=auto goes by this one.
	var precedent *release.Revision
	switch b.Operation {
	case action.Install:
	case action.Upgrade:
		b.From, precedent = read(b.History.UpgradeBase()), read(b.History.Last())
		if b.Atomic {
			b.to = read(b.History.Fallback())
		}
	case action.Rollback:
		b.From, b.to = read(b.History.Last()), read(b.History.Get(b.Revision))
		precedent = b.to
	case action.Read, action.Inspect:
		b.From = read(cmp.Or(b.History.Get(b.Revision), b.History.Last()))
	case action.Uninstall, action.Test:
		b.From = read(b.History.Last())
	}
	if err == nil && b.Operation != action.Install && b.Operation != action.Upgrade && (b.From == nil || b.Operation == action.Rollback && b.to == nil) {
		return fmt.Errorf("%s has no such revision", b.Release)
	}
	serverSideBefore := precedent != nil && precedent.ServerSide() || b.NoRecords
	b.Method, b.ServerSideApply = b.Action.Method(serverSideBefore), b.AppliesServerSide(serverSideBefore)
	return err
}

// readChart reads what Helm is to apply, and what it has applied before.
func (b *builder) readChart() (err error) {
	b.plan.Tell(b.Chart.Findings...)
	b.plan.Warnings = slices.Clone(b.Chart.Warnings)
	for _, record := range b.History.MaybeLive() {
		if b.From == nil {
			break
		}
		original, err := b.Cluster.Original(record.Revision)
		if err != nil {
			return err
		}
		b.Applied = append(b.Applied, b.ParseText(original.Manifest))
	}
	if b.Operation == action.Rollback {
		b.Chart = &action.Rendered{Chart: b.to.Chart.Name, Version: b.to.Chart.Version, Stream: b.to.Manifest}
		for _, text := range b.to.Chart.CRDs {
			b.Chart.CRDs = append(b.Chart.CRDs, action.File{Text: text})
		}
		b.Options = b.Options.WithoutPatches() // a stored revision has had them
	}
	b.Options.Unharmed, b.Options.Operators = Unharmed(b.ParseText(b.Chart.Original).All(), b.Release.Namespace), operators.Cluster{Deployed: b.deployed, Images: b.operatorImages}
	b.plan.Tell(b.CheckCommand()...)
	b.recipe = recipe{rendered: b.Chart.Stream, revealed: b.Chart.Revealed, parser: b.Parser(), withheld: b.Chart.NoPostRenderer}
	b.Written, err = b.Parse(action.StreamName, "", b.recipe.withRevealed(b.Chart.Stream))
	return err
}

// ReadAhead reads what an upgrade's plan is likely to need, from what is known of its chart so far. It
// tells of no error: Build meets that again.
func ReadAhead(in Input, cluster *snapshot.Snapshot) {
	in.Options.Schemas.Unchecked = nil
	b, err := newBuilder(in, cluster)
	switch {
	case err != nil || b.From == nil || b.Force: // a PUT names the version that was read, which has to be fresh
	case b.Chart.Stream != "":
		_, _ = Build(in, cluster)
	default:
		snapshot.Map(b.ParseText(b.From.Manifest).Resources, b.Live)
		_, _ = cluster.Original(b.From.Number)
		for _, file := range b.Chart.CRDs {
			crds, _ := b.Parse(file.Path, file.Path, file.Text)
			b.CompareCRDs(crds.Resources)
		}
	}
}

func (b *builder) warn(warning string) { b.plan.Warnings = append(b.plan.Warnings, warning) }

// Deletes reports whether a run that succeeds deletes any object.
func (p *Plan) Deletes() bool {
	return slices.ContainsFunc(p.Changes, func(c *change.Change) bool { return c.Deletes() && c.OnFailure == "" && c.By != change.Hook })
}
