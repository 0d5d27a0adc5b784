package wrapper

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

// deployment is an install or an upgrade.
type deployment struct {
	*session
	// release is nil for an install.
	release *release.Release
	chart   *chartcopy.Copy

	// crdFiles are those of crds/, repaired.
	crdFiles []crd.File
	crds     *upgrade.CRDPlan
	plan     *upgrade.Plan
	// crdSnapshot and snapshot are for those plans. They are filled ahead, while Helm renders.
	crdSnapshot, snapshot *upgrade.Snapshot
	// goneAPIs are those that the templates ask for in vain.
	goneAPIs func() []string
	// outside holds the findings that no post-renderer sees: in crds/ and in Helm 3's hooks.
	outside engine.Result
	// postRenders is false where Helm 4 can do without a post-renderer, and so
	// without re-encoding the stream.
	postRenders bool
	// unharmed is set once the chart has been rendered with no post-renderer.
	unharmed fields.Unharmed
}

// deploy makes a dry run of the command, plans and makes what must be written beforehand, and
// runs it. Whatever can be refused is refused before the first write, but for installCRDsFirst.
func (s *session) deploy(ctx context.Context) error {
	d := &deployment{session: s, crdSnapshot: upgrade.NewSnapshot(), snapshot: upgrade.NewSnapshot()}
	d.goneAPIs = sync.OnceValue(func() []string { return gated.GoneAPIs(d.chart.Templates(), d.repairer.Target) })
	local := make(chan error, 1)
	go func() { local <- d.readHelmAndChart(ctx) }()
	if err := s.connect(ctx); err != nil {
		if <-local != nil {
			return err
		}
		return s.dryRunOffline(ctx, err)
	}
	s.repairer.Options.Unharmed = d.lookUpUnharmed
	preview, err := d.findBase(ctx)
	if err = cmp.Or(err, <-local); err != nil {
		return err
	}
	d.repairer.Options.Release = d.name()
	d.repairer.Options.Chart, _ = d.chart.Title()
	undo, err := s.startProxy(ctx, preview)
	if err != nil {
		return err
	}
	if err := d.prepare(ctx); err != nil {
		return err
	}
	writer := s.writer(d.name(), d.release)
	return writer.End(ctx, d.write(ctx, writer, undo, preview != nil))
}

// readHelmAndChart needs no cluster, so it runs while that is asked.
func (d *deployment) readHelmAndChart(ctx context.Context) (err error) {
	if err := d.helm.ReadSetup(ctx); err != nil {
		return err
	}
	if d.chart, err = chartcopy.Fetch(ctx, d.helm, d.line); err == nil {
		d.chart.Load()
	}
	return err
}

// write makes the plan's writes, and runs Helm. stopPreview ends the proxy of the dry runs.
func (d *deployment) write(ctx context.Context, writer *upgrade.Writer, stopPreview func(), previews bool) error {
	if err := writer.Begin(ctx, d.plan); err != nil {
		return err
	}
	if previews && !d.line.IsDryRun() {
		stopPreview()
		if _, err := d.startProxy(ctx, nil); err != nil {
			return err
		}
	}
	return d.run(ctx, writer)
}

// dryRunOffline lets through the one such command that needs no cluster.
func (s *session) dryRunOffline(ctx context.Context, unreachable error) error {
	clientSide := s.line.Command == "install" && s.line.IsDryRun() && s.line.Value("dry-run", "") != "server"
	if clientSide && s.helm.Major >= 4 {
		s.Note("nothing is repaired in this dry run: " + unreachable.Error())
		return s.helm.Show(ctx, s.line.Words())
	}
	return unreachable
}

// findBase finds the revision that an upgrade starts from. If Helm could not read
// that, it returns a preview of the repair, for dry runs.
func (d *deployment) findBase(ctx context.Context) (func(string) cluster.Rewrite, error) {
	if d.line.Command != "upgrade" {
		return nil, nil
	}
	rel, err := d.readRelease(ctx, d.line.Operands()[0])
	if err != nil || rel.UpgradeBase() == nil || !rel.Installed() && d.line.On("install") {
		return nil, err
	}
	d.release = rel
	readable, err := d.readable(rel.UpgradeBase(), upgrade.NoOperation)
	if err != nil || !readable.Needed {
		return nil, err
	}
	return rel.Preview(rel.UpgradeBase(), readable.Content)
}

func (d *deployment) upgrading() bool { return d.release != nil }

// prepare works out the plan, and shows what it found.
func (d *deployment) prepare(ctx context.Context) error {
	dry, err := d.render(ctx)
	if err != nil {
		return err
	}
	if dry.FailedToRender() {
		return dry.Failure
	}
	d.repairer.Options.Release = d.name() // Helm may have made it up
	if d.crds == nil {
		if err := d.planCRDs(ctx, dry); err != nil {
			return err
		}
	}
	if err := d.revealGated(ctx, dry); err != nil {
		return err
	}
	result, err := d.repairer.Chart(dry.Stream)
	if err != nil {
		return err
	}
	d.postRenders = d.helm.Major < 4 || upgrade.Changes(result)
	if d.postRenders || mayBeHarmed(dry.Stream, result) {
		if err := d.readUnharmed(ctx, dry); err != nil {
			return err
		}
	}
	failure, err := d.failureOf(ctx, dry)
	if err != nil {
		return err
	}
	if failure != nil && !dry.Rendered {
		return failure
	}
	// Hooks that do not run now are stored, and a stored one gets no patch.
	if patches := len(d.Options.Patches) + len(d.Options.Images); failure == nil && d.helm.Major < 4 && (patches > 0 || !d.line.On("no-hooks")) {
		if err := d.repairHooks(ctx, dry); err != nil {
			return err
		}
	}

	// Helm tells of its first refusal alone, so the plan is made all the same.
	d.plan, err = d.readPlan(ctx, dry)
	unknown := slices.ContainsFunc(result.Findings, func(f engine.Finding) bool { return !f.Repaired() && !d.repairer.Target.Serves(f.APIVersion, f.Kind) })
	if failure == nil && (err != nil || unknown || len(d.plan.Writes)+len(d.plan.LateWrites) > 0) {
		var unasked error
		if failure, unasked = d.rehearse(ctx, dry); unasked != nil {
			return unasked
		}
	}
	switch {
	case failure != nil && (err != nil || d.plan.Refused == 0):
		d.outside.Tell(slices.DeleteFunc(result.Findings, engine.Finding.Repaired)...)
		_ = d.report(&d.outside) // Helm's failure says more than --fail-on would
		return failure
	case err != nil:
		return err
	case !dry.Rendered && d.plan.DedupesLive():
		return dry.Failure // the unrepaired chart would undo the dedupe, with the wrong value
	}
	repairs := &d.plan.Repairs
	if d.postRenders = d.postRenders || d.plan.NeedsStream(); !d.postRenders {
		repairs.Findings = slices.DeleteFunc(repairs.Findings, isReencoding)
	} else if err := d.readUnharmed(ctx, dry); err != nil {
		return err
	}
	// The real run's post-renderer tells its own findings.
	if !d.postRenders || d.plan.Refused > 0 && !d.previews || slices.ContainsFunc(slices.Concat(d.outside.Told(), repairs.Told(), d.plan.Live.Findings), d.Fails) {
		d.outside.Add(repairs)
	}
	return d.reportPlan(d.plan, &d.outside)
}

// readPlan plans the step to what the chart renders to.
func (d *deployment) readPlan(ctx context.Context, dry *exec.DryRun) (*upgrade.Plan, error) {
	step, err := d.stepTo(ctx, dry.Stream)
	if err != nil {
		return nil, err
	}
	step.CRDs = *d.crds
	for _, file := range d.crdFiles {
		step.NextCRDs = append(step.NextCRDs, file.Text)
	}
	if d.helm.Major < 4 {
		step.Hooks = dry.Hooks
	}
	plan, err := step.Read(ctx, d.client, d.snapshot)
	if err == nil && d.upgrading() && (plan.Refused+len(plan.Writes)+len(plan.LateWrites) > 0 || slices.ContainsFunc(plan.Live.Findings, d.Fails)) { // see ahead
		return step.Read(ctx, d.client, upgrade.NewSnapshot())
	}
	return plan, err
}

// stepTo returns the step from the stored release, if any, to a stream.
func (d *deployment) stepTo(ctx context.Context, stream []byte) (*upgrade.Step, error) {
	step := d.step(d.operation(), d.name())
	step.Next, step.Method = stream, d.method(true)
	if d.upgrading() {
		var fallback *release.Record
		if d.line.On("atomic", "rollback-on-failure") {
			fallback = d.release.Fallback()
		}
		if err := step.ReadRelease(ctx, d.release, d.release.UpgradeBase(), fallback); err != nil {
			return nil, err
		}
		// Helm goes on as it last tried, even if that failed.
		last, err := d.release.Last().Content()
		if err != nil {
			return nil, err
		}
		step.Method = d.method(last.ServerSide())
	}
	return step, nil
}

// name is the release's. One that Helm makes up is known after the dry run.
func (d *deployment) name() string {
	if operands := d.line.Operands(); len(operands) > 1 {
		return operands[0]
	}
	return d.chart.Name
}

func (d *deployment) operation() upgrade.Operation {
	if d.upgrading() {
		return upgrade.Upgrade
	}
	return upgrade.Install
}

func (d *deployment) run(ctx context.Context, writer *upgrade.Writer) error {
	line, err := d.chart.Edited(d.line)
	if err != nil {
		return err
	}
	stream := d.plan.Repairs.Stream
	show := func(line exec.Line) error {
		if d.previews {
			return d.show(ctx, line, &stream)
		}
		return d.helm.Show(ctx, line.Words())
	}
	if !d.postRenders {
		return show(line)
	}
	return d.helm.PostRendered(ctx, line, func(rendered []byte) ([]byte, error) {
		result, err := d.plan.Repair(rendered)
		if err != nil {
			return nil, err
		}
		if err := d.report(result); err != nil {
			return nil, err
		}
		stream = result.Stream
		return stream, writer.Write(ctx, d.plan.LateWrites...)
	}, show)
}
