package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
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

// awaitedAPIs are those that the templates ask for, and that crds/ bring. The real run of an install shows them, and no dry run can.
func (c *command) awaitedAPIs(files []action.File) (apis []string) {
	if c.Upgrading || len(files) == 0 {
		return nil
	}
	for _, api := range gated.AskedInVain(c.chart.Templates(), c.Target) {
		group, _, _ := strings.Cut(api, "/")
		if slices.ContainsFunc(files, func(file action.File) bool { return strings.Contains(file.Text, group) && brings(file, api) }) {
			apis = append(apis, api)
		}
	}
	return apis
}

func brings(file action.File, api string) bool {
	definitions, _ := crd.File{Name: file.Path, Text: []byte(file.Text)}.All() // the plan tells of a fault
	return slices.ContainsFunc(definitions, func(d *crd.Definition) bool {
		return slices.ContainsFunc(d.APIVersions(), func(served string) bool { return served == api || served == api+"/"+d.Kind })
	})
}

// foreseeAwaited adds what the chart renders only once its own crds/ are there.
func (c *command) foreseeAwaited(ctx context.Context, rendered *action.Rendered) {
	if apis := c.awaitedAPIs(rendered.CRDs); len(apis) > 0 && !c.isForeseen {
		added, isKnown := gated.Added(c.renderBoth(ctx, apis), c.Options.Limits)
		if isKnown && !rendered.PostRendered {
			rendered.Awaited = string(added)
		} else {
			rendered.Warnings = append(rendered.Warnings, "the chart asks for "+strings.Join(apis, ", ")+", which its own crds/ bring; what it renders only then is repaired, but neither planned nor checked")
		}
	}
}

// foreseeWhole stands in for a dry run that fails for want of crds/, in a run that may not install them.
func (c *command) foreseeWhole(ctx context.Context, rendered *action.Rendered) {
	isTemplates := bytes.Contains(c.dry.Failure.Stderr, []byte("execution error at"))
	if apis := c.awaitedAPIs(c.crds(rendered, c.dry)); len(apis) > 0 && isTemplates && !c.line.IsDryRun() && !rendered.PostRendered {
		if stream := c.renderWith(ctx, true, apis...); stream != nil {
			c.dry, c.isForeseen = &exec.DryRun{Rendered: true, Stream: stream}, true
		}
	}
}

// installCRDs runs the real command as far as the post-renderer. By then Helm has installed crds/, and nothing else.
func (c *command) installCRDs(ctx context.Context) error {
	farEnough := errors.New("the CRDs are installed")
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
