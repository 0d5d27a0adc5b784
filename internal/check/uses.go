package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// use is what a kustomization does with a file.
type use int

const (
	asManifest use = iota
	// asPatch is part of an object. Repaired like a whole one, it would get
	// defaults that override its base.
	asPatch
	// asData is the content of a ConfigMap, a Secret or a chart's values.
	asData
)

// usage knows what kustomizations do with files. It looks beyond the paths that
// were given, so a file is treated alike whether it was named, as by pre-commit,
// or found in a folder.
type usage struct {
	// uses is by a file's real path, and read by a folder's.
	uses map[string]use
	read map[string]bool

	overlays []*overlay
	// takers has the overlays that name a file or a folder, by its real path.
	takers map[string][]*overlay
}

// usageOf reads the kustomizations among and above the inputs, and all others
// of their repositories: Flux lets a patch lie outside its kustomization's folder.
func usageOf(inputs []input) *usage {
	u := &usage{uses: map[string]use{}, read: map[string]bool{}, takers: map[string][]*overlay{}}
	climbed := map[string]bool{}
	for _, in := range inputs {
		if in.chart || in.path == Stdin {
			continue
		}
		for dir := range foldersAbove(realPath(in.path)) {
			if climbed[dir] {
				break
			}
			climbed[dir] = true
			if u.readFolder(dir); isRepository(dir) {
				u.readBelow(dir)
			}
		}
	}
	return u
}

func (u *usage) of(path string) use {
	if path == Stdin {
		return asManifest
	}
	return u.uses[realPath(path)]
}

func (u *usage) readBelow(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that was asked for has been reported
	for _, entry := range entries {
		if kustomize.IsFile(entry.Name()) {
			u.readFolder(dir)
		} else if entry.IsDir() && !isTuckedAway(entry.Name()) {
			u.readBelow(filepath.Join(dir, entry.Name()))
		}
	}
}

// readFolder reads a folder's kustomization. A broken one is reported where it
// is examined itself.
func (u *usage) readFolder(dir string) {
	if u.read[dir] {
		return
	}
	u.read[dir] = true
	file := kustomize.FileIn(dir)
	for _, root := range rootsOfFile(file) {
		u.note(dir, root, asData, "configMapGenerator[].files[]", "secretGenerator[].files[]", "helmCharts[].valuesFile", "helmCharts[].additionalValuesFiles[]")
		u.note(dir, root, asPatch, "patches[]", "patches[].path", "patchesStrategicMerge[]", "patchesJson6902[].path", "replacements[].path")
		for _, plugin := range slices.Concat(root.All("transformers[]"), root.All("generators[]")) {
			u.readPlugin(dir, plugin.Text())
		}
		u.add(readKustomization(file, root))
	}
}

func (u *usage) add(o *overlay) {
	u.overlays = append(u.overlays, o)
	for _, taken := range o.takes {
		u.takers[taken] = append(u.takers[taken], o)
		u.readFolder(taken)
	}
}

// readPlugin reads the config of kustomize's own plugins, which is in a file or
// is the entry itself. Its paths start from the kustomization's folder.
func (u *usage) readPlugin(dir, entry string) {
	file := filepath.Join(dir, entry)
	for _, root := range slices.Concat(rootsOfFile(file), slices.Collect(roots([]byte(entry), manifest.Limits{}))) {
		if root.Get("apiVersion").Text() == "builtin" {
			u.uses[realPath(file)] = asPatch // for its selectors
			u.note(dir, root, asData, "files[]", "valuesFile", "additionalValuesFiles[]")
			u.note(dir, root, asPatch, "path", "paths[]", "replacements[].path")
		}
	}
}

func (u *usage) note(dir string, root *tree.Node, how use, fields ...string) {
	for _, field := range fields {
		for _, value := range root.All(field) {
			file := value.Text()
			if _, keyed, ok := strings.Cut(file, "="); ok && how == asData {
				file = keyed
			}
			u.uses[realPath(filepath.Join(dir, file))] = how
		}
	}
}

const largestKustomizeFile = 16 << 20

func rootsOfFile(path string) []*tree.Node {
	data, err := safefile.ReadRegular(path, largestKustomizeFile)
	if err != nil {
		return nil
	}
	return slices.Collect(roots(data, manifest.Limits{}))
}
