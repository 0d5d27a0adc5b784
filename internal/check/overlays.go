package check

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
)

// overlay is a kustomization, or what Flux or Argo CD makes of a folder.
type overlay struct {
	// file holds it, and dir is the folder to build. Both are real paths.
	file, dir string
	// deployed is nil for a kustomization by itself.
	deployed *releases.Overlay
	// takes holds the real paths of its resources and components.
	takes     []string
	component bool
	// plain says that it only lists resources.
	plain bool
}

func readKustomization(file string, root *tree.Node) *overlay {
	o := &overlay{file: file, dir: filepath.Dir(file), component: root.Get("kind").Text() == "Component", plain: true}
	for _, entry := range slices.Concat(root.All("resources[]"), root.All("bases[]"), root.All("components[]")) {
		o.takes = append(o.takes, realPath(filepath.Join(o.dir, entry.Text())))
	}
	for key := range root.Fields() {
		o.plain = o.plain && slices.Contains([]string{"apiVersion", "kind", "metadata", "resources", "bases"}, key)
	}
	return o
}

// overlaysOf returns the overlays that take in a file or a folder, by way of others too.
func (u *usage) overlaysOf(path string) []*overlay {
	var found []*overlay
	for reached := []string{path}; len(reached) > 0; reached = reached[1:] {
		for _, o := range u.takers[reached[0]] {
			if !slices.Contains(found, o) {
				found, reached = append(found, o), append(reached, o.dir)
			}
		}
	}
	return found
}

// build builds an overlay with some files' texts replaced. It also returns the releases of its helmCharts.
func (c *checker) build(ctx context.Context, o *overlay, edits map[string][]byte) (*kustomize.Output, []*release, error) {
	files, deployed := map[string][]byte{}, cmp.Or(o.deployed, &releases.Overlay{})
	maps.Copy(files, edits)
	if deployed.Edited != nil {
		files[realPath(deployed.Kustomization)] = deployed.Edited
	}
	var inflated []*release
	built, err := kustomize.Build(o.dir, kustomize.Input{Files: files, Origin: c.reader.Origin, Inflate: func(entry kustomize.Chart) []byte {
		r := c.render(ctx, &release{Release: c.reader.OfKustomization(entry, deployed.Helm), file: c.nameOf(c.reader.Origin(realPath(entry.Kustomization)))})
		if inflated = append(inflated, r); r.chart == nil {
			return nil
		}
		return append([]byte{}, r.chart.Stream...)
	}})
	return built, inflated, err
}

// buildsOnceRepaired reports whether an overlay that does not build is written for its bases as --fix leaves them.
func (c *checker) buildsOnceRepaired(ctx context.Context, o *overlay, read []string) bool {
	// A build that fails may not have come to all of its bases.
	for edits := map[string][]byte{}; ; {
		before := len(edits)
		for _, path := range read {
			if repaired := c.repairedBase(input{path: path}); repaired != nil {
				edits[path] = repaired
			}
		}
		if len(edits) == before {
			return false
		}
		built, _, err := c.build(ctx, o, edits)
		if err == nil {
			return true
		}
		read = built.Read
	}
}

// checkOverlay reports what is wrong with an overlay's output, and not already with its bases or charts.
func (c *checker) checkOverlay(s *site) error {
	c.tally.Overlays++
	result, err := c.engine.Repair(engine.Policy{Partial: true, MayEmpty: true}, engine.File{Name: s.file + " (built)", Text: s.stream})
	if err != nil {
		return err
	}
	for _, finding := range result.Findings {
		if !slices.ContainsFunc(c.report.Findings, func(told report.Finding) bool {
			return told.Rule == finding.Rule && told.Kind == finding.Kind && strings.Contains(finding.Name, told.Name) &&
				(slices.Contains(s.read, realPath(told.File)) && c.usage.of(told.File) == asManifest ||
					slices.ContainsFunc(s.inflated, func(r *release) bool { return r.Render.ReleaseName == told.Release }))
		}) {
			finding.Line, finding.Source = 0, ""
			c.tally.InOverlays++
			c.report.Add(report.Finding{Finding: finding, File: s.file})
		}
	}
	return nil
}

func objectsOf(data []byte, limits manifest.Limits) []*tree.Node {
	var objects []*tree.Node
	for root := range roots(data, limits) {
		if strings.HasSuffix(root.Get("kind").Text(), "List") && root.Get("items").IsList() {
			objects = append(objects, root.All("items[]")...)
		} else if root != nil {
			objects = append(objects, root)
		}
	}
	return objects
}
