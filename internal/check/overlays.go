package check

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// overlay is a kustomization, or the one that Flux or Argo CD makes from an object's settings.
type overlay struct {
	// file holds it, and dir is the folder to build. Both are real paths.
	file, dir string
	// madeUp is the kustomization, where dir does not exist.
	madeUp []byte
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

// readDeployers finds the Flux Kustomizations and Argo CD Applications of a file
// that change what they deploy from this repository.
func readDeployers(file string) []*overlay {
	var found []*overlay
	for _, object := range objectsOfFile(file, releases.FluxKustomize, releases.Argo) {
		if releases.Is(object, releases.FluxKustomize, "Kustomization") {
			found = append(found, deployerOverlay(file, object.Get("spec", "path").Text(), object.Get("spec")))
		} else if releases.Is(object, releases.Argo, "Application") {
			for _, source := range releases.Sources(object) {
				found = append(found, deployerOverlay(file, source.Get("path").Text(), source.Get("kustomize")))
			}
		}
	}
	return slices.DeleteFunc(found, func(o *overlay) bool { return o == nil })
}

func deployerOverlay(file, path string, settings *tree.Node) *overlay {
	source, here := releases.Within(rootOf(file), path)
	made := tree.Map(tree.F("namespace", cmp.Or(settings.Get("targetNamespace"), settings.Get("namespace"))))
	for _, key := range []string{"patches", "namePrefix", "nameSuffix", "commonLabels", "commonAnnotations", "components"} {
		made.Put(tree.F(key, settings.Get(key)))
	}
	if !here || made.Len() == 0 {
		return nil
	}
	// kustomize takes no base that lies above the overlay, so this one is beside the repository.
	dir := rootOf(file) + ".chartshim"
	relative := func(paths []string) *tree.Node {
		list := tree.List()
		for _, path := range paths {
			path, _ = filepath.Rel(dir, path) // both are absolute
			list.Append(tree.String(path))
		}
		return list
	}
	var components []string
	for _, component := range settings.Get("components").Texts() {
		components = append(components, realPath(filepath.Join(source, component)))
	}
	resources := slices.DeleteFunc(resourcesIn(source), func(path string) bool { return slices.Contains(components, path) })
	made.Put(tree.F("resources", relative(resources)), tree.F("components", relative(components)))
	return &overlay{file: realPath(file), dir: dir, madeUp: made.JSON(), takes: slices.Concat(resources, components)}
}

// resourcesIn lists what Flux deploys from a folder: its kustomization, or else the manifests and kustomizations below it.
func resourcesIn(dir string) []string {
	var found []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.ContainsFunc(kustomizationNames, func(name string) bool { return exists(filepath.Join(path, name)) }):
			found = append(found, path)
			return fs.SkipDir
		case entry.IsDir() && (isChart(path) || path != dir && isTuckedAway(entry.Name())):
			return fs.SkipDir
		case (strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml")) && slices.ContainsFunc(rootsOfFile(path), resemblesObject):
			found = append(found, realPath(path))
		}
		return nil //nolint:nilerr // what cannot be read is reported where it is examined
	})
	return found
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

// build builds an overlay with some files' texts replaced.
func (c *checker) build(o *overlay, edits map[string][]byte) (*kustomize.Output, error) {
	files := map[string][]byte{}
	maps.Copy(files, edits)
	if o.madeUp != nil {
		files[filepath.Join(o.dir, kustomizationNames[0])] = o.madeUp
	}
	return kustomize.Build(o.dir, kustomize.Input{Files: files, Inflate: func(kustomization string, index int) []byte {
		if charts := c.inflated[kustomization]; index < len(charts) && charts[index].chart != nil {
			return charts[index].chart.Stream
		}
		return nil
	}})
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
