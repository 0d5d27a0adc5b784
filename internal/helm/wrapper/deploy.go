package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/transforms"
)

// deployment is an install or an upgrade.
type deployment struct {
	*session
	// release and base are nil for an install.
	release *release.Release
	base    *release.Record
	chart   *chartCopy

	plan transition
	// lastMoment holds the dedupes that wait until Helm has rendered.
	lastMoment writes
	// aside holds the findings in crds/ and in Helm 3's hooks.
	aside transforms.Result
	// postRenders is false where Helm 4 can do without a post-renderer, and so
	// without re-encoding the stream.
	postRenders bool
}

// deploy rehearses the command, writes what must change beforehand, and runs it.
// Whatever can be refused is refused before the first write, but for rehearseWithCRDs.
func (s *session) deploy(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return s.dryRunOffline(ctx, err)
	}
	d := &deployment{session: s}
	preview, err := d.findBase(ctx)
	if err != nil {
		return err
	}
	if err := s.helm.readVersion(ctx); err != nil {
		return err
	}
	if d.chart, err = s.fetchChart(ctx); err != nil {
		return err
	}
	undo, err := s.detour(ctx, preview)
	if err != nil {
		return err
	}
	if err := d.prepare(ctx); err != nil {
		return err
	}
	if err := s.commit(ctx, d.plan.writes); err != nil {
		return err
	}
	if preview != nil && !s.line.dryRun() {
		undo()
		if _, err := s.detour(ctx, nil); err != nil {
			return err
		}
	}
	return d.run(ctx)
}

// dryRunOffline lets through the one such command that needs no cluster.
func (s *session) dryRunOffline(ctx context.Context, unreachable error) error {
	clientSide := s.line.command == "install" && s.line.dryRun() && s.line.value("dry-run", "") != "server"
	if clientSide && s.helm.readVersion(ctx) == nil && s.helm.major >= 4 {
		s.Note("nothing is repaired in this dry run: " + unreachable.Error())
		return s.helm.show(ctx, s.line.words())
	}
	return unreachable
}

// findBase finds the revision that an upgrade starts from. If Helm could not read
// that, it returns a preview of the repair, for dry runs.
func (d *deployment) findBase(ctx context.Context) (func(string) cluster.Rewrite, error) {
	if d.line.command != "upgrade" {
		return nil, nil
	}
	rel, err := d.readRelease(ctx, d.line.operands()[0])
	if err != nil || rel.UpgradeBase() == nil || !rel.Installed() && d.line.on("install") {
		return nil, err
	}
	d.release, d.base = rel, rel.UpgradeBase()
	readable, err := d.repairRevision(d.base, d.apiRules(), exceptions{}, noOperation)
	if err != nil {
		return nil, err
	}
	d.noteBlockers(readable)
	if !readable.needed {
		return nil, nil
	}
	return rel.Preview(d.base, readable.content)
}

func (d *deployment) upgrading() bool { return d.base != nil }

func (d *deployment) prepare(ctx context.Context) error {
	rehearsal, err := d.rehearse(ctx, d.chart.fetched(d.line), d.upgrading())
	if err != nil {
		return err
	}
	hasCRDs := !d.upgrading() && !d.line.on("skip-crds") && d.repairCRDs()
	// Templates may insist on CRDs, which no dry run installs. With --verify, the
	// failure may be the signature's, which the chart's copy would get around.
	if hasCRDs && rehearsal.failedToRender() && !d.line.dryRun() && !d.line.on("verify") {
		if rehearsal, err = d.rehearseWithCRDs(ctx); err != nil {
			return err
		}
	}
	d.chart.name = rehearsal.Name
	result, err := d.repairChart(rehearsal.stream, exceptions{})
	if err != nil {
		return err
	}
	d.postRenders = d.helm.major < 4 || slices.ContainsFunc(result.Findings, matters)

	switch failure := rehearsal.failure; {
	case failure == nil:
	case !d.postRenders && (rehearsal.rendered || rehearsal.failedToMerge()):
		// The post-renderer alone may have been in the way, as with a chart that renders to nothing.
		if d.upgrading() {
			if _, err := d.dryRun(ctx, d.chart.fetched(d.line)); err != nil {
				return err
			}
		}
		if !rehearsal.rendered {
			d.Note("Helm cannot hand this chart to a post-renderer, so its templates are not repaired")
		}
	default:
		return failure
	}

	if d.helm.major < 4 && !d.line.on("no-hooks") {
		if err := d.repairHooks(ctx, rehearsal); err != nil {
			return err
		}
	}
	if d.upgrading() || slices.ContainsFunc(result.Findings, live.IsDuplicate) {
		if result, err = d.planWrites(ctx, rehearsal.stream); err != nil {
			return err
		}
		if !rehearsal.rendered && len(d.plan.objects) > 0 {
			return rehearsal.failure // the unrepaired chart would undo the dedupe, with the wrong value
		}
		d.postRenders = d.postRenders || slices.ContainsFunc(result.Findings, matters)
		d.postponeDedupes(result.Findings)
	}

	// The real run's post-renderer tells its own findings.
	if !d.postRenders || slices.ContainsFunc(slices.Concat(d.aside.Findings, result.Findings), d.Fails) {
		d.aside.Findings = append(d.aside.Findings, result.Findings...)
	}
	return d.report(&d.aside)
}

// rehearseWithCRDs first runs the real command as far as the post-renderer. By then
// Helm has installed crds/, and nothing else.
func (d *deployment) rehearseWithCRDs(ctx context.Context) (*rehearsal, error) {
	if err := d.report(&d.aside); err != nil {
		return nil, err
	}
	d.aside = transforms.Result{}
	line, err := d.chart.edited(d.chart.fetched(d.line))
	if err != nil {
		return nil, err
	}
	farEnough := errors.New("the CRDs are installed")
	err = d.postRendered(ctx, line, func([]byte) ([]byte, error) { return nil, farEnough }, func(line commandLine) error {
		_, err := d.helm.ask(ctx, line.words()...)
		return err
	})
	// A failure to render is not final: Helm 4 can render before discovery lists a new CRD.
	failure, failed := errors.AsType[*quietError](err)
	if errors.Is(err, farEnough) || failed && !bytes.Contains(failure.stderr, []byte("failed to install CRD")) {
		return d.rehearse(ctx, d.chart.fetched(d.line), false)
	}
	return nil, cmp.Or(err, errors.New("helm installed the chart unrepaired, without its post-renderer"))
}

// planWrites returns the chart's stream as this run will have it.
func (d *deployment) planWrites(ctx context.Context, stream []byte) (*transforms.Result, error) {
	st := step{name: d.chart.name, release: d.release, from: d.base, next: stream, operation: noOperation}
	var fallback *release.Record
	if d.upgrading() && d.line.on("atomic", "rollback-on-failure") {
		st.operation, fallback = "rollback", d.release.Fallback()
	}
	if operands := d.line.operands(); len(operands) > 1 {
		st.name = operands[0]
	}
	plan, err := d.planTransition(ctx, st)
	if err != nil {
		return nil, err
	}
	d.plan = *plan
	if fallback != nil && fallback != d.base {
		repaired, err := d.repairRevision(fallback, d.Options, d.plan.exceptions, st.operation)
		if err != nil {
			return nil, err
		}
		d.plan.add(repaired)
	}
	return d.repairChart(stream, d.plan.exceptions)
}

// postponeDedupes holds back the dedupe of each object that the chart still has
// duplicates for. Given that chart and a deduped object, plain Helm's patch brings
// back the shadowed value, so a run that dies should leave the object as it was.
func (d *deployment) postponeDedupes(findings []transforms.Finding) {
	inChart := d.duplicatesIn(findings)
	d.lastMoment.release = d.release
	d.plan.objects = slices.DeleteFunc(d.plan.objects, func(object *live.Snapshot) bool {
		waits := d.postRenders && slices.Contains(inChart, object.ID)
		if waits {
			d.lastMoment.objects = append(d.lastMoment.objects, object)
		}
		return waits
	})
}

func (d *deployment) run(ctx context.Context) error {
	line, err := d.chart.edited(d.line)
	if err != nil {
		return err
	}
	show := func(line commandLine) error { return d.helm.show(ctx, line.words()) }
	if !d.postRenders {
		return show(line)
	}
	return d.postRendered(ctx, line, func(stream []byte) ([]byte, error) {
		result, err := d.repairChart(stream, d.plan.exceptions)
		if err != nil {
			return nil, err
		}
		if err := d.report(result); err != nil {
			return nil, err
		}
		return result.Stream, d.commit(ctx, d.lastMoment)
	}, show)
}
