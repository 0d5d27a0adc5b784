package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/utils"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// overlay is what a kustomization takes in, and which fields it names there.
type overlay struct {
	// file holds it, and its paths start from dir. dir is empty for a Flux or Argo CD
	// object, whose path may be in any repository.
	file, dir string
	// takes holds the real paths of its resources and components.
	takes     []string
	component bool
	// renames says that the overlays above it may know an object by a longer name.
	renames bool
	fields  []fieldRef
}

// fieldRef is a field that a patch, a replacement or a variable names.
type fieldRef struct {
	// target selects the objects.
	target *tree.Node
	// path is as it was written. A step is a key, an index, "-", "*" or "[key=value]".
	path  string
	steps []string
	// value is what is written there, if that is known.
	value *tree.Node
	// reads says that the field's value is used, not only its place.
	reads bool
}

func readKustomization(file string, root *tree.Node) *overlay {
	o := &overlay{
		file: file, dir: filepath.Dir(file), component: root.Get("kind").Text() == "Component",
		renames: root.Get("namePrefix") != nil || root.Get("nameSuffix") != nil,
	}
	for _, entry := range slices.Concat(root.All("resources[]"), root.All("bases[]"), root.All("components[]")) {
		o.takes = append(o.takes, realPath(filepath.Join(o.dir, entry.Text())))
	}
	o.readEdits(root)
	for _, entry := range root.All("transformers[]") {
		o.readTransformers(o.dir, entry.Text(), map[string]bool{})
	}
	return o
}

// readDeployers finds the patches in a file's Flux Kustomizations and Argo CD Applications.
func readDeployers(file string) []*overlay {
	data, err := safefile.ReadRegular(file, largestKustomizeFile)
	if text := string(data); err != nil || !strings.Contains(text, "kustomize") || !strings.Contains(text, "patches") {
		return nil
	}
	o := &overlay{file: realPath(file), renames: true}
	for root := range roots(data, manifest.Limits{}) {
		switch group, _, _ := strings.Cut(root.Get("apiVersion").Text(), "/"); group {
		case "kustomize.toolkit.fluxcd.io":
			o.readEdits(root.Get("spec"))
		case "argoproj.io":
			root.Walk(func(n *tree.Node) { o.readEdits(n.Get("kustomize")) })
		}
	}
	if len(o.fields) == 0 {
		return nil
	}
	return []*overlay{o}
}

func (o *overlay) readEdits(root *tree.Node) {
	for _, entry := range slices.Concat(root.All("patches[]"), root.All("patchesJson6902[]"), root.All("patchesStrategicMerge[]")) {
		o.readPatch(entry)
	}
	o.readReplacements(root)
	for _, variable := range root.All("vars[]") {
		ref := cmp.Or(variable.Get("fieldref"), variable.Get("fieldRef"))
		path := cmp.Or(ref.Get("fieldpath"), ref.Get("fieldPath")).Text()
		o.addFieldPath(variable.Get("objref"), varIndex().ReplaceAllString(path, ".$1"), true)
	}
}

var varIndex = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(\d+)\]`) })

// readTransformers reads the config of kustomize's own plugins: in the entry itself, a file, or a kustomization of such files.
func (o *overlay) readTransformers(dir, entry string, seen map[string]bool) {
	path := realPath(filepath.Join(dir, entry))
	if seen[path] {
		return
	}
	seen[path] = true
	for _, name := range kustomizationNames {
		for _, root := range rootsOfFile(filepath.Join(path, name)) {
			for _, resource := range root.All("resources[]") {
				o.readTransformers(path, resource.Text(), seen)
			}
		}
	}
	for _, config := range slices.Concat(rootsOfFile(path), inline(entry)) {
		if config.Get("apiVersion").Text() == "builtin" {
			o.renames = o.renames || config.Get("prefix") != nil || config.Get("suffix") != nil
			o.readReplacements(config)
			for _, patch := range slices.Concat([]*tree.Node{config}, config.All("paths[]"), config.All("patches")) {
				o.readPatch(patch)
			}
		}
	}
}

func inline(text string) []*tree.Node { return slices.Collect(roots([]byte(text), manifest.Limits{})) }

func (o *overlay) readFile(name *tree.Node) []*tree.Node {
	if o.dir == "" || name.Text() == "" {
		return nil
	}
	return rootsOfFile(filepath.Join(o.dir, name.Text()))
}

// readPatch takes a path, a patch's text, or a mapping with either and a target.
func (o *overlay) readPatch(entry *tree.Node) {
	target, given := entry.Get("target"), cmp.Or(entry.Get("patch"), entry.Get("jsonOp"), entry)
	patches := slices.Concat(o.readFile(cmp.Or(entry.Get("path"), entry)), inline(given.Text()), []*tree.Node{given})
	for _, patch := range patches {
		for _, operation := range patch.Items() {
			op := operation.Get("op").Text()
			o.addPointer(fieldRef{target: target, path: operation.Get("path").Text(), value: operation.Get("value"), reads: op == "test"})
			o.addPointer(fieldRef{target: target, path: operation.Get("from").Text(), reads: true})
		}
		if patch.Get("metadata") != nil {
			// Its own apiVersion is left out: kustomize fails aloud once that matches nothing.
			own := tree.Map(tree.F("kind", patch.Get("kind")), tree.F("name", patch.Get("metadata", "name")))
			o.addMerged(fieldRef{target: cmp.Or(target, own)}, patch)
		}
	}
}

// addPointer takes a path of RFC 6901.
func (o *overlay) addPointer(field fieldRef) {
	if field.path == "" {
		return
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(field.path, "/"), "/") {
		field.steps = append(field.steps, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	o.fields = append(o.fields, field)
}

// addMerged adds every field that a strategic merge patch sets.
func (o *overlay) addMerged(field fieldRef, patch *tree.Node) {
	below := func(step string, value *tree.Node) {
		inner := field
		inner.steps = append(slices.Clip(field.steps), step)
		o.addMerged(inner, value)
	}
	for key, value := range patch.Fields() {
		below(key, value)
	}
	for _, item := range patch.Items() {
		below("*", item)
	}
	if patch.Len() == 0 {
		field.path = strings.Join(field.steps, ".")
		o.fields = append(o.fields, field)
	}
}

func (o *overlay) readReplacements(root *tree.Node) {
	for _, entry := range root.All("replacements[]") {
		replacements := []*tree.Node{entry}
		for _, file := range o.readFile(entry.Get("path")) {
			replacements = slices.Concat(replacements, []*tree.Node{file}, file.Items())
		}
		for _, replacement := range replacements {
			o.addFieldPath(replacement.Get("source"), replacement.Get("source", "fieldPath").Text(), true)
			for _, target := range replacement.All("targets[]") {
				for _, path := range target.Get("fieldPaths").Texts() {
					o.addFieldPath(target.Get("select"), path, false)
				}
			}
		}
	}
}

func (o *overlay) addFieldPath(target *tree.Node, path string, reads bool) {
	if target != nil {
		path = cmp.Or(path, "metadata.name")
		o.fields = append(o.fields, fieldRef{target: target, path: path, steps: utils.SmarterPathSplitter(path, "."), reads: reads})
	}
}

// overlaysOf returns the overlays that may be applied to a file's objects.
func (u *usage) overlaysOf(file string) []*overlay {
	var found []*overlay
	reached := map[string]bool{realPath(file): true}
	for grown := true; grown; {
		grown = false
		for _, o := range u.overlays {
			takesFile := slices.ContainsFunc(o.takes, func(path string) bool { return reached[path] })
			// A component works on the resources of whatever takes it in.
			isPart := o.component && slices.ContainsFunc(found, func(above *overlay) bool { return slices.Contains(above.takes, o.dir) })
			if takesFile {
				grown = grown || !reached[o.dir]
				reached[o.dir] = true
			}
			if (takesFile || isPart || o.dir == "") && !slices.Contains(found, o) {
				found, grown = append(found, o), true
			}
		}
	}
	return found
}

// overlayInTheWay says which overlay a file's repair would lead astray, or is empty.
func (c *checker) overlayInTheWay(in input, given, repaired []byte) string {
	if in.path == Stdin {
		return ""
	}
	overlays := c.usage.overlaysOf(in.path)
	if !slices.ContainsFunc(overlays, func(o *overlay) bool { return len(o.fields) > 0 }) {
		return ""
	}
	renamed := slices.ContainsFunc(overlays, func(o *overlay) bool { return o.renames })
	for _, change := range changesOf(given, repaired, c.limits()) {
		for _, o := range overlays {
			for _, field := range o.fields {
				if !mayTarget(field.target, change.before, renamed) {
					continue
				}
				if harm := change.harmTo(field, c.Target.Minor()); harm != "" {
					return fmt.Sprintf("the overlay %s names %s of %s/%s, and %s: change that overlay together with this file, "+
						"or repair kustomize's output instead", patchPath(input{path: o.file}), field.path,
						change.before.Get("kind").Text(), change.before.Get("metadata", "name").Text(), harm)
				}
			}
		}
	}
	return ""
}
