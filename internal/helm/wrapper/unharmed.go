package wrapper

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

func isReencoding(finding engine.Finding) bool { return finding.Rule == fields.ReencodingName }

// mayBeHarmed reports whether Helm 4's encoding shows in a stream, or may: a null in braces becomes ”.
func mayBeHarmed(stream []byte, result *engine.Result) bool {
	return slices.ContainsFunc(result.Findings, isReencoding) || bytes.Contains(stream, []byte(": ''}")) || bytes.Contains(stream, []byte(": '', "))
}

func (d *deployment) lookUpUnharmed(ref engine.Ref, hook string) *tree.Node {
	if d.unharmed == nil {
		return nil
	}
	return d.unharmed(ref, hook)
}

// readUnharmed renders the chart with no post-renderer, so that helm-reencoding can put
// back what Helm 4 changes on the way to one. The user's own would have it changed all the same.
func (d *deployment) readUnharmed(ctx context.Context, dry *exec.DryRun) error {
	if d.unharmed != nil || d.helm.Major < 4 || !dry.Rendered || d.line.Value("post-renderer", "") != "" || !d.Options.Runs(fields.ReencodingName) {
		return nil
	}
	line := d.chart.Named(d.chart.Fetched(d.line))
	stream, err := d.helm.PlainManifests(ctx, line)
	if _, failed := errors.AsType[*exec.QuietError](err); failed {
		// The cluster does not take the chart as it is, so it is rendered without one.
		if dry.Config == nil { // its dry run may have been cut short
			if dry, err = d.helm.DryRun(ctx, line, withhold); err != nil {
				return err
			}
		}
		stream, err = d.helm.RenderOffline(ctx, line, dry, d.upgrading(), d.capabilityFlags()...)
	}
	if _, failed := errors.AsType[*exec.QuietError](err); err != nil && !failed {
		return err
	}
	d.unharmed, _ = d.repairer.Unharmed(stream) // what is not known stays a lossy finding
	return nil
}
