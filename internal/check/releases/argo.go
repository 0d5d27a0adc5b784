package releases

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// errNoRelease ends the reading of a source whose files are checked as manifests or as an overlay.
var errNoRelease = errors.New("no release")

// sourcesOf returns an Application's sources. Of the three fields, the first that is set counts.
func sourcesOf(application *tree.Node) []*tree.Node {
	for _, field := range []string{"spec.sourceHydrator.drySource", "spec.sources[]", "spec.source"} {
		if sources := application.All(field); len(sources) > 0 {
			return sources
		}
	}
	return nil
}

func isRemote(source *tree.Node) bool {
	return source.Get("chart").Text() != "" || strings.HasPrefix(source.Get("repoURL").Text(), "oci://")
}

func holdsOnlyValues(source *tree.Node) bool {
	return source.Get("ref") != nil && source.Get("path").Text() == "" && source.Get("chart").Text() == ""
}

// toolOf returns the field of a source that says how its folder is rendered, whether or not that is written.
func toolOf(source *tree.Node, dir string) string {
	for _, tool := range []string{"plugin", "kustomize", "helm", "directory"} {
		if source.Get(tool) != nil {
			return tool
		}
	}
	switch {
	case kustomize.FileIn(dir) != "":
		return "kustomize"
	case isChart(dir):
		return "helm"
	}
	return "directory"
}

// withOverrides applies the files with which a folder overrides the source that names it.
func withOverrides(source *tree.Node, dir, application string) (*tree.Node, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + filepath.Base(application) + ".yaml"} {
		draft, err := openFile(filepath.Join(dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, brokenError{err}
		case draft.Root.IsMap():
			draft.Root.Delete("repoURL", "path", "chart", "targetRevision")
			source = mergePatch(source, draft.Root)
		}
	}
	return source, nil
}

// mergePatch is RFC 7386. It changes neither argument.
func mergePatch(original, patch *tree.Node) *tree.Node {
	if !patch.IsMap() {
		return patch.Clone()
	}
	result := tree.Map()
	if original.IsMap() {
		result = original.Clone()
	}
	for key, value := range patch.Fields() {
		if value.IsNull() {
			result.Delete(key)
		} else {
			result.Set(key, mergePatch(result.Get(key), value))
		}
	}
	return result
}

func (rd *Reader) ofApplication(application *tree.Node, at Place) []*Release {
	var found []*Release
	for _, source := range slices.DeleteFunc(sourcesOf(application), holdsOnlyValues) {
		r := rd.declare(refOf(application), at, func(r *reading) error { return r.readArgo(application, source) })
		if !errors.Is(r.Err, errNoRelease) {
			found = append(found, r)
		}
	}
	return found
}

func (r *reading) readArgo(application, source *tree.Node) error {
	in, err := r.checkoutOf(source)
	if err == nil {
		source, err = withOverrides(source, in.Dir, r.Ref.Name)
	}
	if err != nil {
		return err
	}
	tool := toolOf(source, in.Dir)
	if !isRemote(source) && isChart(in.Dir) && tool != "kustomize" {
		r.Home = in.Dir
	}
	r.Chart = in.Dir
	switch {
	case tool == "plugin":
		return r.readPlugin(source.Get("plugin"), in, r.buildEnvironment(application, source))
	case tool == "helm" && isChart(in.Dir):
		return r.readHelmSource(application, source, in)
	case tool == "helm":
		return fmt.Errorf("its path %s holds no chart in this repository; check the one that holds it", source.Get("path").Text())
	case isRemote(source):
		return errors.New("its remote source is not rendered as a chart")
	case tool == "directory" && holdsJsonnet(in.Dir):
		return errors.New("its folder holds Jsonnet, which is not run")
	}
	return errNoRelease
}

func holdsJsonnet(dir string) bool {
	entries, _ := os.ReadDir(dir) // it is reported where it is examined
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return filepath.Ext(entry.Name()) == ".jsonnet" })
}

func (r *reading) checkoutOf(source *tree.Node) (in argocd.Checkout, err error) {
	url, chart := source.Get("repoURL").Text(), source.Get("chart").Text()
	if !isRemote(source) {
		in.Root = r.Root
		in.Dir, err = inCheckout(r.Root, url, source.Get("path").Text())
		return in, err
	}
	c := remote{name: url, version: source.Get("targetRevision").Text()}
	if !strings.Contains(url, "://") {
		c.repository, c.name = "oci://"+url, chart
	} else if !strings.HasPrefix(url, "oci://") {
		c.repository, c.name = url, chart
	}
	if err = r.useRemote(c); err == nil {
		in.Dir, err = r.chartFolder()
	}
	in.Root = in.Dir
	return in, err
}

// buildEnvironment returns Argo CD's variables. The commit that it will deploy does not exist yet, so one stands in.
func (r *reading) buildEnvironment(application, source *tree.Node) func(string) string {
	const revision = "abcdef0123456789abcdef0123456789abcdef01"
	variables := map[string]string{
		"ARGOCD_APP_NAME":                   r.Ref.Name,
		"ARGOCD_APP_NAMESPACE":              cmp.Or(application.Get("spec", "destination", "namespace").Text(), r.defaults.Namespace),
		"ARGOCD_APP_PROJECT_NAME":           cmp.Or(application.Get("spec", "project").Text(), "default"),
		"ARGOCD_APP_REVISION":               revision,
		"ARGOCD_APP_REVISION_SHORT":         revision[:7],
		"ARGOCD_APP_REVISION_SHORT_8":       revision[:8],
		"ARGOCD_APP_SOURCE_REPO_URL":        source.Get("repoURL").Text(),
		"ARGOCD_APP_SOURCE_PATH":            source.Get("path").Text(),
		"ARGOCD_APP_SOURCE_TARGET_REVISION": source.Get("targetRevision").Text(),
	}
	return func(name string) string { return variables[name] }
}

// argoCapabilities are those of `helm template` with the cluster's version and APIs, or with the source's in their place.
func (rd *Reader) argoCapabilities(kubeVersion string, apiVersions []string) render.Capabilities {
	if len(apiVersions) == 0 {
		apiVersions = rd.target.APIVersions()
	}
	return render.Capabilities{OfHelm: true, KubeVersion: argocd.PlainVersion(cmp.Or(kubeVersion, rd.target.ServerVersion())), APIVersions: apiVersions}
}

// readHelmSource goes by way of the plugin's parameters, which cover all of a Helm source.
func (r *reading) readHelmSource(application, source *tree.Node, in argocd.Checkout) error {
	parameters := argocd.HelmParameters(source.Get("helm"))
	in.Refs = map[string]string{}
	for _, other := range sourcesOf(application) {
		if ref := other.Get("ref").Text(); ref != "" {
			in.Refs[ref] = r.Root
			if isOtherRepository(r.Root, other.Get("repoURL").Text()) {
				// A file that is missing here may exist there.
				parameters = slices.DeleteFunc(parameters, func(p argocd.Parameter) bool { return p.Name == argocd.IgnoreMissingFiles })
			}
		}
	}
	app, err := argocd.New(r.buildEnvironment(application, source), in, parameters)
	if err != nil {
		return err
	}
	how := app.Chart
	how.Root, how.Dependencies = "", render.RequireDependencies // each path has been held to its own source
	how.HelmVersion, how.IgnoreKubeVersion = cmp.Or(r.defaults.HelmVersion, 4), r.defaults.IgnoreKubeVersion
	how.Capabilities = r.argoCapabilities(how.Capabilities.KubeVersion, how.Capabilities.APIVersions)
	r.Render = how
	r.noteAnchors(source.Get("helm", "valuesObject"))
	for _, file := range how.Values.Files {
		if _, err := readValues(file, filepath.Base(file)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) readPlugin(plugin *tree.Node, in argocd.Checkout, getenv func(string) string) error {
	if plugin.Get("name").Text() != argocd.PluginName {
		return errors.New("a plugin other than chartshim renders it, and none is run")
	}
	for _, name := range plugin.All("env[].name") {
		if err := argocd.CheckEnv(name.Text()); err != nil {
			return brokenError{err}
		}
	}
	var parameters []argocd.Parameter
	if given := plugin.Get("parameters"); given != nil && json.Unmarshal(given.JSON(), &parameters) != nil {
		return brokenError{errors.New("its plugin's parameters must be a list of {name, string | array | map}, with each value a string: quote numbers and booleans")}
	}
	app, err := argocd.New(getenv, in, parameters)
	if err != nil {
		return brokenError{err}
	}
	app.Chart.Dependencies = render.RequireDependencies
	app.Chart.Capabilities.KubeVersion = cmp.Or(app.Chart.Capabilities.KubeVersion, argocd.PlainVersion(r.target.ServerVersion()))
	r.Plugin, r.Render = app, app.Chart
	return nil
}
