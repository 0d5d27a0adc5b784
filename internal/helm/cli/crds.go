package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// mayInsistOnCRDs reports whether a failed dry run of an install may pass once crds/ is installed.
// With --verify, the failure may be the signature's, which the chart's copy would get around.
func (c *command) mayInsistOnCRDs() bool {
	if c.Upgrading || !c.MayInstallCRDs || !c.dry.FailedToRender() || RefusesKubeVersion(c.dry.Failure.Stderr) || c.line.IsDryRun() || c.line.On("verify", "skip-crds") {
		return false
	}
	files, _ := c.chart.CRDs()
	return slices.ContainsFunc(files, func(file action.File) bool { return file.Text != "" })
}

// renderWithComing repeats the dry run of an install as its real run renders: with the APIs that crds/ add.
func (c *command) renderWithComing(ctx context.Context, dry *exec.DryRun, onStream exec.Filter) (_ *exec.DryRun, err error) {
	var shown cluster.Coming
	// A render that has failed tells no values, so only the next shows which subcharts are on.
	for round := range 2 {
		values := dry
		if dry.FailedToRender() {
			values = nil
		}
		coming := c.coming(values)
		if len(coming) == len(shown) || round > 0 && values == nil {
			break
		}
		if err := c.Show(coming); err != nil {
			return nil, err
		}
		if dry, err = c.program.DryRun(ctx, c.chart.Fetched(c.line), onStream); err != nil {
			return nil, err
		}
		shown, c.awaitsCRDs = coming, coming != nil
	}
	return dry, nil
}

// isWritten reports whether an install writes a CRD. One that exists is overwritten only on request or by
// server-side apply, and not where it would lose a version.
func (c *command) isWritten(d *crd.Definition) bool {
	overwrites := c.Action().AppliesServerSide(true) || c.Options.Runs("update-crds")
	return !slices.ContainsFunc(c.Target.APIVersions(), func(entry string) bool {
		parts := strings.Split(entry, "/")
		return len(parts) == 3 && parts[0] == d.Group && parts[2] == d.Kind && (!overwrites || !slices.Contains(d.Served(), parts[1]))
	})
}

// coming returns what crds/ add to the cluster, if the templates ask for any of it.
func (c *command) coming(dry *exec.DryRun) (coming cluster.Coming) {
	if c.Upgrading || c.line.IsDryRun() {
		return nil
	}
	asked, isAsked := gated.AskedInVain(c.chart.Templates(), c.Target), false
	if len(asked) == 0 {
		return nil
	}
	for _, file := range c.crds(&action.Rendered{}, dry) {
		definitions, _ := crd.File{Name: file.Path, Text: []byte(file.Text)}.All() // the plan tells of a fault
		for _, d := range definitions {
			for _, version := range d.Served() {
				if api := d.Group + "/" + version; !c.Target.Serves(api, d.Kind) && c.isWritten(d) {
					coming = append(coming, metav1.APIResource{Name: d.Plural, Group: d.Group, Version: version, Kind: d.Kind, Namespaced: d.Namespaced, Verbs: []string{"get", "list"}})
					isAsked = isAsked || slices.Contains(asked, api) || slices.Contains(asked, api+"/"+d.Kind)
				}
			}
		}
	}
	if !isAsked {
		return nil
	}
	return coming
}

// installCRDs runs the real command as far as the post-renderer. By then Helm has installed crds/, and nothing else.
func (c *command) installCRDs(ctx context.Context) error {
	farEnough := errors.New("the CRDs are installed")
	defer func(repairs action.Repairs) { c.repairs = repairs }(c.repairs)
	c.repairs.Stream = true
	err := c.repaired(ctx, c.chart.Fetched(c.line), func([]byte) ([]byte, error) { return nil, farEnough }, func(line exec.Line) error {
		_, err := c.program.Ask(ctx, line.Words()...)
		return err
	})
	// A failure to render is not final: Helm 4 can render before discovery lists a new CRD.
	failure, failed := errors.AsType[*exec.QuietError](err)
	if errors.Is(err, farEnough) || failed && !bytes.Contains(failure.Stderr, []byte("failed to install CRD")) {
		return nil
	}
	return cmp.Or(err, errors.New("helm installed the chart unrepaired, without its post-renderer"))
}

// crdHooks returns the CRDs of a stream that are Helm 2's crd-install hooks, as crds/ would hold them.
// event is what stands for crd-install in there.
func (c *command) crdHooks(stream []byte, event string) (string, error) {
	hooks, err := object.Parser{Limits: c.Options.Limits}.Rewrite(engine.File{Name: "the chart's crd-install hooks", Text: stream}, func(o *object.Object) bool {
		if !o.Is(object.CRD) || !strings.Contains(o.Annotation(engine.HelmHookAnnotation), event) {
			return false
		}
		o.Root.Get("metadata", "annotations").DeleteFields(func(key string, _ *tree.Node) bool {
			return strings.HasPrefix(key, engine.HelmHookAnnotation) || key == engine.Helm4SourceAnnotation
		})
		return true
	})
	return string(hooks), err
}

func (c *command) hasCRDHooks(rendered *action.Rendered) bool {
	return !rendered.OnlyCRDs && !c.line.On("skip-crds") && c.chart.HasCRDHooks()
}
