package wrapper

import (
	"context"
	"sync"

	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/kube/crd"
)

// ahead fills an upgrade's snapshots while Helm makes its dry run. It keeps
// nothing else, and tells of no error: the plans meet those again. A render can
// take long, so a plan that would write or refuse is made again, from a fresh snapshot.
type ahead struct {
	d *deployment
	// The chart has been loaded, so all may read it. onObjects, and then plan, alone may touch the release.
	onObjects, others sync.WaitGroup
}

func (d *deployment) startAhead(ctx context.Context) *ahead {
	a := &ahead{d: d}
	if !d.upgrading() {
		return a
	}
	if !d.line.On("skip-crds", "dependency-update") {
		a.others.Go(func() { a.compareCRDs(ctx) })
	}
	a.onObjects.Go(func() {
		if step := a.stepTo(ctx, nil); step != nil {
			_ = step.ReadStored(ctx, d.client, d.snapshot)
		}
	})
	return a
}

func (a *ahead) wait() {
	a.onObjects.Wait()
	a.others.Wait()
}

// compareCRDs knows no values, so it takes every file of crds/.
func (a *ahead) compareCRDs(ctx context.Context) {
	d := a.d
	step := &upgrade.CRDStep{Repairer: d.repairer, Operation: upgrade.Install}
	step.Options = step.Options.Only() // so that it asks for nothing but the CRDs
	files, _ := d.chart.CRDs()
	for _, file := range files {
		step.Files = append(step.Files, crd.File{Name: file.Path, Text: file.Text})
	}
	_, _ = step.Read(ctx, d.client, d.crdSnapshot, nil)
	d.chart.PrepareEnabled()
}

// needsValues reports whether planCRDs or revealGated may go by the release's values.
func (a *ahead) needsValues() bool {
	return a.d.line.On("dependency-update") || a.d.chart.HasSubchartCRDs() || len(a.d.goneAPIs()) > 0
}

// plan asks what the real plan is likely to, though it knows no hooks and no coming CRDs.
func (a *ahead) plan(ctx context.Context, stream []byte) {
	a.others.Go(func() {
		a.onObjects.Wait()
		if step := a.stepTo(ctx, stream); step != nil {
			step.Options.Schemas.Unchecked = nil
			_, _ = step.Read(ctx, a.d.client, a.d.snapshot)
		}
	})
}

// stepTo is nil where nothing may be read ahead: a PUT names the version that was read, which has to be fresh.
func (a *ahead) stepTo(ctx context.Context, stream []byte) *upgrade.Step {
	step, err := a.d.stepTo(ctx, stream)
	if err != nil || step.Method == upgrade.Put {
		return nil
	}
	return step
}
