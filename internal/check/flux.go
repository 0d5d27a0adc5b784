package check

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/internal/check/fluxpatch"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// rewrite is a change of a HelmRelease's own post-renderer.
type rewrite struct {
	// renderer is nil where none is needed any more.
	renderer *tree.Node
	// repairs are the findings that it settles.
	repairs []engine.Finding
	saved   bool
}

func (w *rewrite) settles(f engine.Finding) bool {
	return w != nil && f.Repaired() && slices.ContainsFunc(w.repairs, func(repair engine.Finding) bool {
		return repair.Repaired() && repair.Rule == f.Rule && repair.Ref == f.Ref
	})
}

const duplicateStays = "no patch is written for this, since a client-side upgrade would delete every copy of it; " +
	"set the HelmRelease's upgrade.serverSideApply to enabled, or change the chart to do what the filter would have done"

var postBuildVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+`) })

// unfilledVariables are those for which no Flux Kustomization among the inputs has a value.
func (r *release) unfilledVariables() []string {
	if r.Flux == nil {
		return nil
	}
	return postBuildVariable().FindAllString(fmt.Sprint(r.Render.ReleaseName, r.Render.Namespace, r.Render.BaseValues), -1)
}

// planFluxPatches works out the post-renderer of each HelmRelease among the inputs.
func (c *checker) planFluxPatches() {
	done := map[*tree.Node]bool{}
	for _, r := range c.releases {
		if r.chart == nil || done[r.written] || r.Flux == nil {
			continue
		}
		done[r.written] = r.written != nil
		if err := c.planShared(r); err != nil {
			c.Warn(fmt.Sprintf("%s: %s gets no patches: %v; render it with `chartshim template` instead", r.file, r.Label(), err))
		}
	}
}

// planShared plans for all the releases that overlays make of one HelmRelease, since one text has to serve them all.
func (c *checker) planShared(first *release) error {
	shared := slices.DeleteFunc(slices.Clone(c.releases), func(r *release) bool { return r != first && (r.written == nil || r.written != first.written) })
	var plans []*rewrite
	for _, r := range shared {
		if r.chart == nil {
			return errors.New("it was not rendered for every overlay")
		}
		plan, err := c.planFor(r)
		if err != nil {
			return err
		}
		plans = append(plans, plan)
	}
	isCurrent := true
	for i, r := range shared {
		wanted := fluxpatch.With(r.Flux.PostRenderers, plans[i].renderer)
		isCurrent = isCurrent && slices.EqualFunc(wanted, r.Flux.PostRenderers, tree.Equal)
	}
	if isCurrent {
		return nil
	}
	path := realPath(first.file)
	isInput := func(file string) bool { return c.given[realPath(file)] != "" }
	data, _ := os.ReadFile(path) // it has been read before
	switch obstacle := c.whyNotToEdit(data); {
	case obstacle != "":
		return errors.New("its file cannot be edited, since " + obstacle)
	case !releases.Is(first.written, releases.FluxHelm, "HelmRelease") || !isInput(path):
		return errors.New("the file that declares it is not among those checked")
	case slices.ContainsFunc(plans, func(plan *rewrite) bool { return !tree.Equal(plan.renderer, plans[0].renderer) }):
		return errors.New("its overlays need different ones")
	case slices.ContainsFunc(shared, func(r *release) bool {
		return !slices.EqualFunc(r.Flux.PostRenderers, first.written.Get("spec", "postRenderers").Items(), tree.Equal)
	}):
		return errors.New("an overlay sets its postRenderers")
	case slices.ContainsFunc(c.usage.overlaysOf(path), func(o *overlay) bool { return !isInput(o.file) || c.unbuilt[o.file] }):
		return errors.New("an overlay of it was not checked, or does not build")
	}
	for i, r := range shared {
		r.rewrite = plans[i]
	}
	return nil
}

// planFor makes a release's post-renderer, and proves it with kustomize.
func (c *checker) planFor(r *release) (*rewrite, error) {
	handed, _, _, err := c.split(r)
	if err == nil {
		handed, err = postRender(handed, fluxpatch.Before(r.Flux.PostRenderers))
	}
	if err != nil {
		return nil, err
	}
	result, err := r.chart.Rules.WithoutPatches().Engine(c.Target).Repair(engine.Policy{Except: func(engine.Ref) engine.Exception {
		if r.Flux.ServerSide {
			return engine.Exception{}
		}
		return engine.Exception{Withheld: duplicates.ListRules(), Instead: func(string) string { return duplicateStays }}
	}}, engine.File{Name: r.Render.ReleaseName + " (rendered)", Text: handed})
	if err != nil {
		return nil, err
	}
	plan := &rewrite{repairs: result.Findings}
	if !slices.ContainsFunc(result.Findings, engine.Finding.Repaired) {
		return plan, nil
	}
	if r.Flux.AbsentValues != "" {
		return nil, fmt.Errorf("its optional values in %s are not in the repository, so the cluster may render it otherwise", r.Flux.AbsentValues)
	}
	if r.Caveat != nil {
		return nil, r.Caveat
	}
	through := func(stream []byte, settings *tree.Node) []*tree.Node {
		built, failure := kustomize.PostRender(stream, settings.JSON())
		if failure != nil {
			err = errors.New("kustomize cannot patch what its chart renders")
		}
		return objectsOf(built, c.limits())
	}
	given, repaired := through(handed, tree.Map()), through(result.Stream, tree.Map())
	if err != nil {
		return nil, err
	}
	if plan.renderer, err = fluxpatch.Renderer(given, repaired, r.Render.Secrets, slices.Concat(r.Flux.Variables, r.unfilledVariables())); err != nil {
		return nil, err
	}
	if plan.renderer == nil || firstDifferent(through(handed, plan.renderer.Get("kustomize")), repaired) != "" {
		return nil, errors.New("patches cannot express its repairs")
	}
	return plan, err
}

// rewritesIn returns the releases of a file whose post-renderers are to change.
func (c *checker) rewritesIn(in input) []*release {
	return slices.DeleteFunc(slices.Clone(c.releases), func(r *release) bool { return r.rewrite == nil || realPath(r.file) != realPath(in.path) })
}

func (c *checker) withFluxPatches(name string, data []byte, rewritten []*release) ([]byte, error) {
	stream, err := manifest.Split(name, data, c.limits())
	if err != nil {
		return nil, err
	}
	for _, document := range stream.Documents {
		draft, err := document.Parse()
		if err != nil {
			return nil, err
		}
		for _, object := range append(draft.Root.All("items[]"), draft.Root) {
			i := slices.IndexFunc(rewritten, func(r *release) bool {
				return labelOf(object) == labelOf(r.written) && tree.Equal(object.Get("metadata", "namespace"), r.written.Get("metadata", "namespace"))
			})
			if i < 0 {
				continue
			}
			fluxpatch.Put(object, rewritten[i].rewrite.renderer)
			if err := draft.Commit(); err != nil {
				return nil, err
			}
		}
	}
	return stream.Bytes(), nil
}
