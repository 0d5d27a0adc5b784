package wrapper

import (
	"context"
	"errors"
	"sync"

	"github.com/chartshim/chartshim/internal/helm/gated"

	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
)

// These are the runs of Helm that the user does not see.

// render gets the chart as far as a post-renderer, in a dry run.
func (d *deployment) render(ctx context.Context) (*exec.DryRun, error) {
	dry, err := d.dryRun(ctx, d.chart.Fetched(d.line))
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

// failureOf returns the failure of a dry run, unless the real run will not meet it.
func (d *deployment) failureOf(ctx context.Context, dry *exec.DryRun) (*exec.QuietError, error) {
	if dry.Rendered && (len(d.crds.Writes) > 0 || d.previews) {
		return nil, nil // Helm could not know those CRDs, nor a preview Helm's flags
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
	if !d.upgrading() || !rendered.Rendered || len(d.crds.Writes) > 0 || d.previews {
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
	var asking sync.WaitGroup
	defer asking.Wait()
	if d.upgrading() && !d.line.On("skip-crds", "dependency-update") {
		asking.Go(func() { d.compareCRDsAhead(ctx) })
	}
	var rendered []byte
	enough := errors.New("the stream is all that is needed")
	dry, err := d.helm.DryRun(ctx, line, func(stream []byte) ([]byte, error) {
		if d.upgrading() {
			// Helm 4's stream holds the hooks, so only the values are still to come.
			if asking.Wait(); d.helm.Major >= 4 && !d.needsValues() {
				rendered = stream
				return nil, enough
			}
			asking.Go(func() { d.askAhead(ctx, stream) })
		}
		return withhold(stream)
	})
	if errors.Is(err, enough) {
		return &exec.DryRun{Rendered: true, Stream: rendered, Name: d.name()}, nil
	}
	return dry, err
}

// needsValues reports whether planCRDs or revealGated will go by the release's values.
func (d *deployment) needsValues() bool {
	return d.chart.HasSubchartCRDs() || len(gated.GoneAPIs(d.chart.Templates(), d.repairer.Target)) > 0
}

// askAhead gathers the answers that the plan is likely to need, while Helm ends its dry run.
// It knows no hooks and no coming CRDs, so only those answers are kept, and not its plan.
func (d *deployment) askAhead(ctx context.Context, stream []byte) {
	// A PUT names the version that was read, which has to be fresh.
	if step, err := d.stepTo(ctx, stream); err == nil && step.Method != upgrade.Put {
		step.Options.Schemas.Unchecked = nil
		_, _ = d.answers.Read(ctx, d.client, step) // the plan itself meets any error again
	}
}

// withhold is a post-renderer after which Helm has nothing to refuse.
func withhold([]byte) ([]byte, error) { return []byte("# dry run\n"), nil }
