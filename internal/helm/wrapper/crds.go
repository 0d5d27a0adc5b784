package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/kube/crd"
)

// planCRDs plans what is to happen to CRDs, and lets the rules know those that will be in force.
func (d *deployment) planCRDs(ctx context.Context, dry *exec.DryRun) (err error) {
	step := &upgrade.CRDStep{Repairer: d.repairer, Operation: d.operation(), Release: d.name(), Next: dry.Stream}
	step.ServerSide = d.helm.Major >= 4 && (d.line.Value("server-side", "") == "" || d.line.On("server-side"))
	_, step.Version = d.chart.Title()
	var files []chartcopy.File
	if !d.line.On("skip-crds") {
		files = d.repairCRDs(step, dry.Config)
		d.crdFiles = step.Files
		if step.Hooks, err = d.readCRDHooks(ctx, dry); err != nil {
			return err
		}
	}
	if d.crds = new(upgrade.CRDPlan); len(step.Files)+len(step.Hooks) == 0 && (!d.upgrading() || !bytes.Contains(dry.Stream, []byte(crd.Kind))) {
		return nil
	}
	d.crds, err = step.Read(ctx, d.client, d.crdSnapshot, d.release)
	if err == nil && d.upgrading() && (len(d.crds.Writes) > 0 || slices.ContainsFunc(d.crds.Told.Findings, d.Fails)) { // see ahead
		d.crds, err = step.Read(ctx, d.client, upgrade.NewSnapshot(), d.release)
	}
	if err != nil {
		return err
	}
	d.outside.Add(&d.crds.Told)
	schemas := &d.repairer.Options.Schemas
	*schemas = schemas.Offering(step.Files...).Updating(d.crds.Coming...)

	// Helm reads crds/ only on an install.
	for i := 0; i < len(files) && !d.upgrading(); i++ {
		text := step.Files[i].Text
		if len(d.crds.Withheld) > 0 {
			if text, err = d.repairer.WithoutCRDs(files[i].Path, text, d.crds.Withheld); err != nil {
				return err
			}
		}
		if !bytes.Equal(text, files[i].Text) {
			d.chart.Replace(files[i], text)
		}
	}
	return nil
}

// repairCRDs returns the files of crds/ that some values leave on, and gives the step each as it is to be installed.
func (d *deployment) repairCRDs(step *upgrade.CRDStep, values []byte) (files []chartcopy.File) {
	all, err := d.chart.CRDs()
	if err != nil {
		d.outside.Warnings = append(d.outside.Warnings, fmt.Sprintf("any crds/ of the chart are neither checked nor repaired, since chartshim cannot read it: %v", err))
	}
	for _, file := range d.chart.Enabled(all, values) {
		result, err := d.repairer.File(file.Path, file.Text, nil)
		if err != nil {
			d.outside.Warnings = append(d.outside.Warnings, fmt.Sprintf("not repaired: %v", err))
			continue
		}
		d.repairer.Matched = append(d.repairer.Matched, result.Matched()...)
		if !d.upgrading() { // else most of them are not sent anywhere
			d.outside.Add(result)
		}
		if !upgrade.Changes(result) {
			result.Stream = file.Text
		}
		for _, patch := range result.Patches {
			step.Patched = append(step.Patched, patch.Name)
		}
		files, step.Files = append(files, file), append(step.Files, crd.File{Name: file.Path, Text: result.Stream})
	}
	return files
}

// readCRDHooks returns the CRDs that are Helm 2's crd-install hooks. Only Helm 4 shows them to a post-renderer.
func (d *deployment) readCRDHooks(ctx context.Context, dry *exec.DryRun) ([]crd.File, error) {
	if !d.chart.HasCRDHooks() {
		return nil, nil
	}
	stream, event := dry.Stream, "crd-install"
	if d.helm.Major < 4 {
		line, err := d.chart.ShowingCRDHooks(d.chart.Fetched(d.line))
		if err != nil {
			return nil, err
		}
		shown, err := d.helm.DryRun(ctx, line, withhold)
		if err != nil {
			return nil, err
		}
		stream, event = nil, chartcopy.ShownCRDHook
		for _, hook := range shown.Hooks {
			stream = fmt.Appendf(stream, "---\n%s\n", hook.Manifest)
		}
	}
	const name = "the chart's crd-install hooks"
	hooks, err := d.repairer.CRDHooks(stream, event)
	if err != nil {
		return nil, err
	}
	result, err := d.repairer.File(name, hooks, nil)
	if err != nil {
		return nil, err
	}
	if d.helm.Major < 4 {
		d.outside.Add(result)
		d.repairer.Matched = append(d.repairer.Matched, result.Matched()...)
	}
	return []crd.File{{Name: name, Text: result.Stream}}, nil
}

// installCRDsFirst is for templates that insist on CRDs, which no dry run installs. It runs the
// real command as far as the post-renderer. By then Helm has installed crds/, and nothing else.
func (d *deployment) installCRDsFirst(ctx context.Context, dry *exec.DryRun) (*exec.DryRun, error) {
	if err := cmp.Or(d.planCRDs(ctx, dry), d.report(&d.outside)); err != nil {
		return nil, err
	}
	d.outside = engine.Result{}
	if err := d.writer(d.name(), nil).Begin(ctx, &upgrade.Plan{Writes: d.crds.Writes}); err != nil {
		return nil, err
	}
	d.crds.Writes = nil
	line, err := d.chart.Edited(d.chart.Fetched(d.line))
	if err != nil {
		return nil, err
	}
	farEnough := errors.New("the CRDs are installed")
	err = d.helm.PostRendered(ctx, line, func([]byte) ([]byte, error) { return nil, farEnough }, func(line exec.Line) error {
		_, err := d.helm.Ask(ctx, line.Words()...)
		return err
	})
	// A failure to render is not final: Helm 4 can render before discovery lists a new CRD.
	failure, failed := errors.AsType[*exec.QuietError](err)
	if errors.Is(err, farEnough) || failed && !bytes.Contains(failure.Stderr, []byte("failed to install CRD")) {
		return d.dryRun(ctx, d.chart.Fetched(d.line))
	}
	return nil, cmp.Or(err, errors.New("helm installed the chart unrepaired, without its post-renderer"))
}

// mayInsistOnCRDs reports whether a failed dry run of an install may pass once crds/ is installed.
// With --verify, the failure may be the signature's, which the chart's copy would get around.
func (d *deployment) mayInsistOnCRDs(dry *exec.DryRun) bool {
	if d.upgrading() || !dry.FailedToRender() || refusesKubeVersion(dry.Failure.Stderr) || d.line.IsDryRun() || d.line.On("verify", "skip-crds") {
		return false
	}
	files, _ := d.chart.CRDs()
	return slices.ContainsFunc(files, func(file chartcopy.File) bool { return len(file.Text) > 0 })
}
