package releases

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Overlay is a folder that Flux or Argo CD builds with kustomize.
type Overlay struct {
	Ref engine.Ref
	// Kustomization is the real path of the folder's own, which need not exist.
	Kustomization string
	// Edited is the text that the deployer puts there, or nil if it adds nothing.
	Edited []byte
	// Helm is set where the deployer tells the kustomization's charts of the cluster.
	Helm *render.Capabilities
	// Err says why it cannot be built.
	Err error

	variables *variables
}

// Changes reports whether the deployer gives other objects than `kustomize build` of the repository's folder.
func (o *Overlay) Changes() bool { return o.Edited != nil || o.variables != nil }

// Key is equal for overlays that give the same objects.
func (o *Overlay) Key() string {
	return fmt.Sprintf("%q %q %v %v %v", o.Kustomization, o.Edited, o.Helm, o.variables, o.Err)
}

// OverlaysOf returns what a Flux Kustomization or an Application builds. Plain manifests that it leaves as they are need no build.
func (rd *Reader) OverlaysOf(object *tree.Node, at Place) []*Overlay {
	var found []*Overlay
	switch {
	case Is(object, fluxKustomize, "Kustomization"):
		found = append(found, rd.fluxOverlay(object, at))
	case Is(object, argo, "Application"):
		for _, source := range sourcesOf(object) {
			found = append(found, rd.argoOverlay(object, source, at))
		}
	}
	return slices.DeleteFunc(found, func(o *Overlay) bool { return o == nil || o.Err == nil && !o.Changes() && !exists(o.Kustomization) })
}

func (rd *Reader) fluxOverlay(object *tree.Node, at Place) *Overlay {
	o, spec := &Overlay{Ref: refOf(object)}, object.Get("spec")
	root, dir, err := rd.inFluxSource(at, spec.Get("sourceRef"), o.Ref.Namespace, spec.Get("path").Text())
	if o.Err = err; err != nil {
		return o
	}
	o.variables = variablesOf(spec.Get("postBuild"), o.Ref.Namespace, at)
	added := settingsOf(dir, spec, "namePrefix", "nameSuffix", "patches", "images")
	added.Put(tree.F("namespace", spec.Get("targetNamespace").Clone()))
	for _, patch := range spec.Get("patchesStrategicMerge").Items() {
		appendTo(added, "patches", tree.Map(tree.F("patch", tree.String(string(patch.JSON())))))
	}
	for _, patch := range spec.Get("patchesJson6902").Items() {
		appendTo(added, "patches", tree.Map(tree.F("patch", tree.String(string(jsonOf(patch.Get("patch"))))), tree.F("target", patch.Get("target").Clone())))
	}
	o.edit(dir, added, o.variables != nil || root != at.Root)
	return o
}

func (rd *Reader) argoOverlay(application, source *tree.Node, at Place) *Overlay {
	dir, err := inCheckout(at.Root, source.Get("repoURL").Text(), source.Get("path").Text())
	if err == nil && !isRemote(source) && !holdsOnlyValues(source) {
		source, err = withOverrides(source, dir, refOf(application).Name)
	}
	if err != nil || isRemote(source) || holdsOnlyValues(source) || toolOf(source, dir) != "kustomize" {
		return nil // ofApplication tells of it
	}
	settings := source.Get("kustomize")
	helm := rd.argoCapabilities(settings.Get("kubeVersion").Text(), settings.Get("apiVersions").Texts())
	o := &Overlay{Ref: refOf(application), Helm: &helm}
	added := settingsOf(dir, settings, "namePrefix", "nameSuffix", "namespace", "patches", "commonAnnotations")
	if labels := settings.Get("commonLabels"); labels != nil {
		appendTo(added, "labels", tree.Map(tree.F("pairs", labels.Clone()), tree.F("includeSelectors", tree.Bool(!settings.Get("labelWithoutSelector").IsTrue())),
			tree.F("includeTemplates", tree.Bool(settings.Get("labelIncludeTemplates").IsTrue()))))
	}
	for _, image := range settings.Get("images").Texts() {
		appendTo(added, "images", imageEntry(image))
	}
	for _, replicas := range settings.Get("replicas").Items() {
		// Argo CD takes the count as a string too.
		var count int64
		if _, err := fmt.Sscan(replicas.Get("count").Text(), &count); err == nil {
			appendTo(added, "replicas", tree.Map(tree.F("name", replicas.Get("name").Clone()), tree.F("count", tree.Int(count))))
		}
	}
	o.edit(dir, added, false)
	return o
}

// imageEntry reads an argument of `kustomize edit set image`: [OLD=]NAME[:TAG][@DIGEST].
func imageEntry(argument string) *tree.Node {
	old, name, renamed := strings.Cut(argument, "=")
	if !renamed {
		name = old
	}
	name, digest, _ := strings.Cut(name, "@")
	tag := ""
	if i := strings.LastIndex(name, ":"); i > strings.LastIndex(name, "/") {
		name, tag = name[:i], name[i+1:]
	}
	if !renamed {
		old = name
	}
	return tree.Map(tree.F("name", tree.String(old)), tree.F("newName", tree.String(name)), tree.F("newTag", tree.String(tag)), tree.F("digest", tree.String(digest)))
}

// settingsOf returns the components, and some other fields that a kustomization spells alike.
func settingsOf(dir string, settings *tree.Node, keys ...string) *tree.Node {
	added := tree.Map()
	for _, key := range keys {
		added.Put(tree.F(key, settings.Get(key).Clone()))
	}
	for _, component := range settings.Get("components").Texts() {
		if exists(filepath.Join(dir, component)) || !settings.Get("ignoreMissingComponents").IsTrue() {
			appendTo(added, "components", tree.String(component))
		}
	}
	return added
}

func appendTo(kustomization *tree.Node, key string, items ...*tree.Node) {
	kustomization.Set(key, tree.List(slices.Concat(kustomization.Get(key).Items(), items)...))
}

// edit adds a deployer's settings to the folder's kustomization. With none there, it writes one if it has to.
func (o *Overlay) edit(dir string, added *tree.Node, always bool) {
	own := kustomize.FileIn(dir)
	if o.Kustomization = cmp.Or(own, filepath.Join(dir, "kustomization.yaml")); added.Len() == 0 && !always {
		return
	}
	edited := tree.Map()
	if own == "" {
		components := added.Get("components").Texts()
		edited.Set("resources", tree.Strings(slices.DeleteFunc(resourcesIn(dir), func(path string) bool {
			return slices.ContainsFunc(components, func(component string) bool { return filepath.Clean(component) == path })
		})...))
	} else if draft, err := openFile(own); err != nil {
		o.Err = brokenError{err}
	} else if draft.Root.IsMap() {
		edited = draft.Root
	}
	for key, value := range added.Fields() {
		switch old := edited.Get(key); {
		case key == "components":
			appendTo(edited, key, slices.DeleteFunc(value.Items(), func(n *tree.Node) bool { return slices.Contains(old.Texts(), n.Text()) })...)
		case value.IsList():
			appendTo(edited, key, value.Items()...)
		default:
			edited.Set(key, mergePatch(old, value))
		}
	}
	o.Edited = edited.JSON()
}

func openFile(path string) (*manifest.Draft, error) {
	data, err := safefile.ReadRegular(path, largestFile)
	if err != nil {
		return nil, err
	}
	return manifest.Open(filepath.Base(path), data)
}

// resourcesIn lists what Flux deploys from a folder with no kustomization: the manifests and kustomizations below it.
func resourcesIn(dir string) []string {
	var found []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(dir, path)
		switch {
		case err != nil:
		case path != dir && strings.HasPrefix(entry.Name(), ".") && entry.IsDir(), entry.IsDir() && isChart(path):
			return fs.SkipDir
		case entry.IsDir() && kustomize.FileIn(path) != "":
			found = append(found, relative)
			return fs.SkipDir
		case (strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml")) && !strings.HasPrefix(entry.Name(), ".") && holdsObjects(path):
			found = append(found, relative)
		}
		return nil //nolint:nilerr // what cannot be read is reported where it is examined
	})
	return found
}

func holdsObjects(path string) bool {
	data, _ := safefile.ReadRegular(path, largestFile) // then it holds none
	stream, err := manifest.Split(path, data, manifest.Limits{})
	return err == nil && slices.ContainsFunc(stream.Documents, func(document *manifest.Document) bool {
		draft, err := document.Skim()
		return err == nil && draft.Root.Get("apiVersion") != nil && draft.Root.Get("kind") != nil
	})
}
