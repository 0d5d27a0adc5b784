package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// native is the mode of a source that the plugin does not render.
const native = "native"

const dedupeSync = "dedupe-sync"

// sources also returns the field of spec that holds them.
func (a *application) sources() (field string, sources []*tree.Node) {
	spec := a.Root.Get("spec")
	if several := spec.Get("sources").Items(); len(several) > 0 {
		return "sources", several
	}
	if !spec.Get("source").IsMap() || spec.Get("sourceHydrator").IsMap() {
		return "source", nil
	}
	return "source", []*tree.Node{spec.Get("source")}
}

func holdsOnlyValues(source *tree.Node) bool {
	return source.Get("ref").Text() != "" && source.Get("path").Text() == "" && source.Get("chart").Text() == ""
}

func usesPlugin(source *tree.Node) bool {
	return source.Get("plugin", "name").Text() == argocd.PluginName
}

func parameterOf(source *tree.Node, name string) *tree.Node {
	for _, p := range source.Get("plugin", "parameters").Items() {
		if p.Get("name").Text() == name {
			return p
		}
	}
	return nil
}

func modeOf(source *tree.Node) string {
	if !usesPlugin(source) {
		return native
	}
	return cmp.Or(parameterOf(source, dedupeSync).Get("string").Text(), duplicates.SyncAuto)
}

// mode is that of its sources which leaves most duplicates, since no object says which source it is from.
func (a *application) mode() string {
	_, sources := a.sources()
	for _, mode := range []string{native, duplicates.SyncAuto, duplicates.SyncServerSide, duplicates.SyncNone} {
		if slices.ContainsFunc(sources, func(source *tree.Node) bool { return !holdsOnlyValues(source) && modeOf(source) == mode }) {
			return mode
		}
	}
	return native
}

// rulesOver adds what the plugin's parameters say of duplicates, so that the same entry survives here as there.
func (a *application) rulesOver(options rules.Options) (rules.Options, error) {
	_, sources := a.sources()
	for _, source := range sources {
		if !usesPlugin(source) {
			continue
		}
		inline, err := config.Parse("config", []byte(parameterOf(source, "config").Get("string").Text()))
		if err != nil { // its text may quote a value
			return options, fmt.Errorf("the parameter config of Application %s is not a valid config file; `chartshim check` says why", a.Name)
		}
		options.KeepFirstEnv = slices.Concat(options.KeepFirstEnv, inline.KeepFirstEnv)
		options.Enable = slices.Concat(options.Enable, inline.Enable, parameterOf(source, "enable").Get("array").Texts())
		options.Disable = slices.Concat(options.Disable, inline.Disable, parameterOf(source, "disable").Get("array").Texts())
	}
	return options, nil
}

// conversion is an Application's sources with the plugin. Its messages name fields, and never their values.
type conversion struct {
	field   string
	sources []*tree.Node
	// obstacles have each kept a source as it is.
	obstacles, warnings []string
}

func (a *application) convert() (*conversion, error) {
	field, sources := a.sources()
	if len(sources) == 0 {
		return nil, fmt.Errorf("the Application %s has no source to move; with a sourceHydrator, name the plugin in its drySource", a.Name)
	}
	c := &conversion{field: field}
	types := a.Root.Get("status", "sourceTypes").Texts()
	for i, source := range sources {
		place, detected := field, a.Root.Get("status", "sourceType").Text()
		if field == "sources" {
			if place, detected = fmt.Sprintf("sources[%d]", i), ""; len(types) == len(sources) {
				detected = types[i]
			}
		}
		if source = source.Clone(); !holdsOnlyValues(source) && !usesPlugin(source) {
			if err := c.move(source, place, detected, sources); err != nil {
				return nil, err
			}
		}
		c.sources = append(c.sources, source)
	}
	return c, nil
}

// move edits a source, unless the plugin would render something else.
func (c *conversion) move(source *tree.Node, place, detected string, all []*tree.Node) error {
	known := len(c.obstacles)
	obstacle := func(field, text string) {
		c.obstacles = append(c.obstacles, place+field+" cannot be carried over: "+text)
	}
	helm, directory := source.Get("helm").Clone(), source.Get("directory")
	if source.Get("kustomize").IsMap() || source.Get("plugin").IsMap() || !helm.IsMap() && (detected == "Kustomize" || detected == "Plugin") {
		obstacle("", "the plugin renders only charts and plain manifests; move this source to an Application of its own")
	}
	for _, name := range []string{"include", "exclude", "jsonnet"} {
		if given := directory.Get(name); given.Text() != "" || given.IsMap() && given.Len() > 0 {
			obstacle(".directory."+name, "the plugin reads each manifest of the folder, and no Jsonnet; give the manifests a folder of their own")
		}
	}
	for name := range helm.Fields() {
		if !slices.Contains(helmFields(), name) {
			obstacle(".helm."+name, "the plugin has no parameter for it; remove it")
		}
	}
	for _, files := range [][2]string{{"valueFiles", "valueFiles[]"}, {"fileParameters", "fileParameters[].path"}} {
		for i, path := range helm.All(files[1]) {
			if reason := localize(path, source, all); reason != "" {
				obstacle(fmt.Sprintf(".helm.%s[%d]", files[0], i), reason)
			}
		}
	}
	if len(c.obstacles) > known {
		return nil
	}
	if helm.Get("passCredentials").IsTrue() {
		c.warnings = append(c.warnings, place+".helm.passCredentials is not carried over, since a plugin gets no credentials; for a private dependency, mount them in the sidecar")
	}
	if helm.Get("apiVersions").Len() > 0 {
		c.warnings = append(c.warnings, place+".helm.apiVersions took the place of the cluster's APIs, whereas api-versions adds to them; `chartshim check` shows the new render's findings")
	}
	plugin, err := pluginFor(helm, directory.Get("recurse").IsTrue())
	source.Delete("helm", "directory")
	source.Set("plugin", plugin)
	return err
}

// helmFields are those that the plugin can stand in for. Argo CD itself ignores version.
func helmFields() []string {
	return []string{
		"valueFiles", "ignoreMissingValueFiles", "values", "valuesObject", "parameters", "fileParameters", "releaseName", "namespace",
		"kubeVersion", "apiVersions", "skipCrds", "skipTests", "skipSchemaValidation", "version", "passCredentials",
	}
}

// localize rewrites a path in another source that is the same checkout. It says why a path is out of the plugin's reach.
func localize(path, source *tree.Node, all []*tree.Node) string {
	const instead = "keep the file in the chart's repository, or put its text in helm.values"
	if strings.Contains(path.Text(), "://") {
		return "the plugin reads no URL; " + instead
	}
	ref, rest, isRef := argocd.CutRef(path.Text())
	if !isRef {
		return ""
	}
	for _, other := range all {
		if other.Get("ref").Text() == ref && source.Get("chart").Text() == "" && checkoutOf(other) == checkoutOf(source) {
			path.SetText("/" + rest)
			return ""
		}
	}
	return "a plugin gets no file of another source, such as $" + ref + "; " + instead
}

func checkoutOf(source *tree.Node) [2]string {
	return [2]string{strings.TrimSuffix(strings.TrimSuffix(source.Get("repoURL").Text(), "/"), ".git"), cmp.Or(source.Get("targetRevision").Text(), "HEAD")}
}

func pluginFor(helm *tree.Node, recurse bool) (*tree.Node, error) {
	if object := helm.Get("valuesObject"); !object.IsNull() { // as Argo CD writes it for Helm, and easier to edit than JSON
		text, err := yaml.JSONToYAML(object.JSON())
		if err != nil {
			return nil, err
		}
		helm.Delete("valuesObject")
		helm.Set("values", tree.String(string(text)))
	}
	parameters := argocd.HelmParameters(helm)
	if recurse {
		parameters = append(parameters, argocd.Parameter{Name: "recurse", String: "true"})
	}
	text, _ := json.Marshal(struct { // it holds only strings
		Name       string             `json:"name"`
		Parameters []argocd.Parameter `json:"parameters,omitempty"`
	}{argocd.PluginName, parameters})
	plugin, err := manifest.Open("the plugin's source", text)
	if err != nil {
		return nil, err
	}
	return plugin.Root, nil
}

// text is the sources as YAML, with a dedupe-sync for each that uses the plugin.
func (c *conversion) text(mode string) ([]byte, error) {
	sources := tree.List()
	for _, source := range c.sources {
		source = source.Clone()
		if sources.Append(source); !usesPlugin(source) || modeOf(source) == mode {
			continue
		}
		parameters := tree.List(source.Get("plugin", "parameters").Items()...)
		parameters.DeleteItems(func(p *tree.Node) bool { return p.Get("name").Text() == dedupeSync })
		if mode != duplicates.SyncAuto {
			parameters.Append(tree.Map(tree.F("name", tree.String(dedupeSync)), tree.F("string", tree.String(mode))))
		}
		if source.Get("plugin").Set("parameters", parameters); parameters.Len() == 0 {
			source.Get("plugin").Delete("parameters")
		}
	}
	if c.field == "source" {
		sources = sources.Item(0)
	}
	return yaml.JSONToYAML(tree.Map(tree.F(c.field, sources)).JSON())
}
