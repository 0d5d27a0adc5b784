package cli

import (
	"context"
	"fmt"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// render gets the chart as far as a post-renderer, in a dry run that ends with onStream.
func (c *command) render(ctx context.Context, setting Setting, onStream exec.Filter) (*action.Rendered, error) {
	c.Setting = setting
	rendered := &action.Rendered{PostRendered: c.line.Value("post-renderer", "") != ""}
	if c.Upgrading && !c.line.On("dependency-update") {
		c.Ahead(&action.Rendered{CRDs: c.crds(rendered, nil)})
	}
	dry, err := c.program.DryRun(ctx, c.chart.Fetched(c.line), onStream)
	if c.line.On("dependency-update") {
		c.chart.Load()
	}
	if err == nil && c.IgnoreKubeVersion && dry.Failure != nil && RefusesKubeVersion(dry.Failure.Stderr) {
		if rendered.Findings, err = PassKubeVersion(c.chart, c.Target, c.Options); err == nil {
			dry, err = c.program.DryRun(ctx, c.chart.Fetched(c.line), onStream)
		}
	}
	if err != nil {
		return nil, err
	}
	if dry, err = c.renderWithComing(ctx, dry, onStream); err != nil {
		return nil, err
	}
	c.dry, rendered.Warnings = dry, nil
	rendered.Chart, rendered.Version = c.chart.Title()
	rendered.OnlyCRDs = c.mayInsistOnCRDs()
	if c.installsCRDs = rendered.OnlyCRDs; dry.FailedToRender() && !rendered.OnlyCRDs {
		dry.Failure.Stderr = WithKubeVersionHint(dry.Failure.Stderr)
		return nil, dry.Failure
	}
	rendered.Stream, rendered.Refused = string(dry.Stream), dry.Failure != nil
	return rendered, nil
}

// complete adds what the stream does not show.
func (c *command) complete(ctx context.Context, rendered *action.Rendered) error {
	// Each run would make up another name.
	if len(c.line.Operands()) == 1 && c.dry.Name != "" {
		c.line, c.direct = c.line.Named(c.dry.Name), c.direct.Named(c.dry.Name)
	}
	rendered.Revision, rendered.CRDs = c.dry.Version, c.crds(rendered, c.dry)
	if rendered.OnlyCRDs {
		return nil
	}
	return c.revealGated(ctx, rendered)
}

// crds returns the files of crds/ that a dry run's values leave on, or all for nil.
func (c *command) crds(rendered *action.Rendered, dry *exec.DryRun) []action.File {
	if c.line.On("skip-crds") {
		return nil
	}
	files, err := c.chart.CRDs()
	if err != nil {
		rendered.Warnings = append(rendered.Warnings, fmt.Sprintf("any crds/ of the chart are neither checked nor repaired, since chartshim cannot read it: %v", err))
	}
	if dry != nil {
		return c.chart.Enabled(files, dry.Config)
	}
	c.chart.PrepareEnabled()
	return files
}

// withhold is a post-renderer after which Helm has nothing to refuse. Checking the objects would take it
// half as long as the real run, and an install's would fail on CRDs that no dry run installs.
func withhold([]byte) ([]byte, error) { return []byte("# dry run\n"), nil }

// values returns those that the user gave, with those that Helm reuses. It is nil where Helm does not tell.
func (c *command) values(ctx context.Context) []byte {
	if c.dry.Name == "" && c.dry.Rendered { // it was cut short
		if dry, err := c.program.DryRun(ctx, c.chart.Fetched(c.line), withhold); err == nil {
			c.dry.Name, c.dry.Config = dry.Name, dry.Config
		}
	}
	return c.dry.Config
}

// prepare is the part of Prepare that both Helms share.
func (c *command) prepare(ctx context.Context, rendered *action.Rendered, repairs action.Repairs) (again bool) {
	if c.repairs = repairs; len(repairs.StoredAPIs) == 0 || c.knowsHidden {
		return false
	}
	c.knowsHidden, rendered.Hidden = true, c.findHidden(ctx, repairs.StoredAPIs)
	return len(rendered.Hidden) > 0
}
