// Package releases reads what Flux, Argo CD, helmfile and kustomize would have Helm install.
package releases

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const largestValues = 16 << 20

// Release is a chart, and how it is to be rendered.
type Release struct {
	// Label names what declares it, such as "HelmRelease/web".
	Label           string
	Name, Namespace string
	Chart           Chart
	// Values has all but the arguments of --set, and Set those.
	Values *tree.Node
	Set    render.Values
	// Secrets are the values that came from a Secret.
	Secrets []string
	// AbsentValues names an optional source of values that is not in the repository.
	AbsentValues string

	SkipCRDs, SkipSchema bool
	// PostRenderers are those of a HelmRelease.
	PostRenderers []*tree.Node
	// PostRenderStrategy is "nohooks", another way that includes them, or empty for that of the Helm version.
	PostRenderStrategy string
	// Unchecked says why it cannot be rendered as it is deployed.
	Unchecked error
}

// Chart is at Path, or else it is remote.
type Chart struct {
	Path string
	// Name is a whole oci:// reference where there is no Repository.
	Repository, Name, Version string
}

// declare makes a release of what read fills in.
func declare(label string, read func(*Release) error) *Release {
	r := &Release{Label: label, Values: tree.Map()}
	r.Unchecked = read(r)
	return r
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Within finds a git source's path in the repository at root.
func Within(root, path string) (string, bool) {
	found, err := filepath.EvalSymlinks(filepath.Join(root, path))
	if err != nil {
		return "", false
	}
	relative, err := filepath.Rel(root, found)
	return found, err == nil && filepath.IsLocal(relative)
}

// IsChart reports whether a path is a chart's folder or archive.
func IsChart(path string) bool {
	return exists(filepath.Join(path, "Chart.yaml")) || strings.HasSuffix(path, ".tgz") && exists(path)
}

func elsewhere(path string) error {
	return fmt.Errorf("its path %s is not in this repository; check the one that holds it", path)
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (r *Release) addFile(dir, name string) error {
	if strings.Contains(name, "://") {
		return errors.New("a values file is remote or encrypted")
	}
	data, err := safefile.ReadRegular(from(dir, name), largestValues)
	if err != nil {
		return fmt.Errorf("its values file %s cannot be read here: %w", name, safefile.Cause(err))
	}
	_, err = r.addText(name, data)
	return err
}

func (r *Release) addText(name string, data []byte) (*tree.Node, error) {
	draft, err := manifest.Open(name, data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its values do not parse: %w", err)
	case isEncrypted(draft.Root):
		return nil, fmt.Errorf("its values in %s are encrypted", name)
	case !draft.Root.IsNull() && !draft.Root.IsMap():
		return nil, fmt.Errorf("its values in %s are no mapping", name)
	}
	merge(r.Values, draft.Root)
	return draft.Root, nil
}

func isEncrypted(root *tree.Node) bool { return root.Get("sops", "mac").IsScalar() }

// merge keeps a null, which later removes the chart's default.
func merge(into, values *tree.Node) {
	for key, value := range values.Fields() {
		if old := into.Get(key); old.IsMap() && value.IsMap() {
			merge(old, value)
		} else {
			into.Set(key, value.Clone())
		}
	}
}

// setArgument writes an argument of --set, in which only a {list} has commas of its own.
func setArgument(name, value string) string {
	if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
		value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
	}
	return name + "=" + value
}

// Is reports whether an object is of a group and a kind.
func Is(object *tree.Node, group, kind string) bool {
	return object.Get("kind").Text() == kind && strings.HasPrefix(object.Get("apiVersion").Text(), group+"/")
}

// The groups of the objects that deploy others.
const (
	FluxHelm      = "helm.toolkit.fluxcd.io"
	FluxKustomize = "kustomize.toolkit.fluxcd.io"
	Argo          = "argoproj.io"
)

// Of returns the releases that an object declares, in the repository at root.
func Of(object *tree.Node, root string, others Objects) []*Release {
	label := object.Get("kind").Text() + "/" + object.Get("metadata", "name").Text()
	switch {
	case Is(object, FluxHelm, "HelmRelease"):
		return []*Release{declare(label, func(r *Release) error { return r.readFlux(object, root, others) })}
	case Is(object, Argo, "Application"):
		return ofApplication(label, object, root)
	case Is(object, Argo, "ApplicationSet"):
		return []*Release{{Label: label, Unchecked: errors.New("its generators are not run; check what `argocd appset generate` prints")}}
	case Is(object, FluxKustomize, "Kustomization"):
		path := object.Get("spec", "path").Text()
		if _, here := Within(root, path); !here {
			return []*Release{{Label: label, Unchecked: elsewhere(path)}}
		}
	}
	return nil
}
