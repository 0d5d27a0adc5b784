package wrapper

import (
	"context"
	"errors"

	"github.com/chartshim/chartshim/internal/helm/exec"
)

// These are the runs of Helm that the user does not see.

// render gets the chart as far as a post-renderer, in a dry run.
func (d *deployment) render(ctx context.Context) (*exec.DryRun, error) {
	dry, err := d.dryRun(ctx, d.chart.Fetched(d.line))
	if d.line.On("dependency-update") {
		d.chart.Load()
	}
	if err == nil && dry.Failure != nil && !dry.Rendered {
		var passed bool
		if passed, err = d.passKubeVersion(d.chart, dry.Failure.Stderr, &d.outside); passed {
			dry, err = d.dryRun(ctx, d.chart.Fetched(d.line))
		} else if err == nil {
			dry.Failure.Stderr = withKubeVersionHint(dry.Failure.Stderr)
		}
	}
	if err != nil {
		return nil, err
	}
	if d.mayInsistOnCRDs(dry) {
		if dry, err = d.installCRDsFirst(ctx, dry); err != nil {
			return nil, err
		}
	}
	d.chart.Name = dry.Name
	return dry, nil
}

// dryRunMisleads reports whether Helm's checks of the objects may fail only in a dry run:
// it cannot know the CRDs that are still to be written, nor a preview Helm's flags.
func (d *deployment) dryRunMisleads() bool { return len(d.crds.Writes) > 0 || d.previews }

// failureOf returns the failure of a dry run, unless the real run will not meet it.
func (d *deployment) failureOf(ctx context.Context, dry *exec.DryRun) (*exec.QuietError, error) {
	if dry.Rendered && d.dryRunMisleads() {
		return nil, nil
	}
	if dry.Failure == nil || d.postRenders {
		return dry.Failure, nil
	}
	// The post-renderer alone may have been in the way, as with a chart that renders to nothing.
	if d.upgrading() {
		_, err := d.helm.PlainDryRun(ctx, d.chart.Fetched(d.line))
		if failure, failed := errors.AsType[*exec.QuietError](err); failed {
			return failure, nil
		} else if err != nil {
			return nil, err
		}
	}
	if !dry.Rendered {
		d.Note("Helm cannot hand this chart to a post-renderer, so its templates are not repaired")
	}
	return nil, nil
}

// rehearse has Helm check the objects of an upgrade, so that what it would refuse is refused before
// any write of ours. Without such a write, the real run makes the same checks before its own first.
func (d *deployment) rehearse(ctx context.Context, rendered *exec.DryRun) (*exec.QuietError, error) {
	if !d.upgrading() || !rendered.Rendered || d.dryRunMisleads() {
		return nil, nil
	}
	dry, err := d.helm.DryRun(ctx, d.chart.Fetched(d.line), func(stream []byte) ([]byte, error) {
		result, err := d.repairer.Chart(stream)
		if err != nil {
			return nil, err
		}
		return result.Stream, nil
	})
	if err != nil {
		return nil, err
	}
	return d.failureOf(ctx, dry)
}

// dryRun shows what a line renders to. Helm is not given the objects: checking them would take
// it half as long as the real run, and an install's would fail on CRDs that no dry run installs.
func (d *deployment) dryRun(ctx context.Context, line exec.Line) (*exec.DryRun, error) {
	ahead := d.startAhead(ctx)
	defer ahead.wait()
	var rendered []byte
	enough := errors.New("the stream is all that is needed")
	dry, err := d.helm.DryRun(ctx, line, func(stream []byte) ([]byte, error) {
		if d.upgrading() {
			// Helm 4's stream holds the hooks, so only the values are still to come.
			if d.helm.Major >= 4 && !ahead.needsValues() {
				rendered = stream
				return nil, enough
			}
			ahead.plan(ctx, stream)
		}
		return withhold(stream)
	})
	if errors.Is(err, enough) {
		return &exec.DryRun{Rendered: true, Stream: rendered, Name: d.name()}, nil
	}
	return dry, err
}

// withhold is a post-renderer after which Helm has nothing to refuse.
func withhold([]byte) ([]byte, error) { return []byte("# dry run\n"), nil }
