package releases

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const viaHelmfile = "pipe `helmfile template` into `chartshim check -`"

// IsHelmfile goes by the names that helmfile looks for.
func IsHelmfile(path string) bool {
	name := strings.TrimSuffix(filepath.Base(path), ".gotmpl")
	stem := strings.TrimSuffix(strings.TrimSuffix(name, ".yaml"), ".yml")
	return stem != name && (stem == "helmfile" || filepath.Base(filepath.Dir(path)) == "helmfile.d")
}

// IsTemplated reports whether a helmfile has template code outside its comment lines.
func IsTemplated(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("{{")) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return true
		}
	}
	return false
}

// helmfile is a file's path, and the settings of all its documents.
type helmfile struct {
	path string
	*tree.Node
}

// OfHelmfile returns the releases of a helmfile, given as text and as documents.
func (rd *Reader) OfHelmfile(path string, text []byte, documents []*tree.Node) []*Release {
	whole := engine.Ref{Kind: "Helmfile", Name: filepath.Base(path)}
	if IsTemplated(text) {
		return []*Release{{Ref: whole, Err: errors.New("it is a template; " + viaHelmfile)}}
	}
	file, all := helmfile{path, tree.Map()}, tree.List(documents...)
	for _, document := range documents {
		if document.IsMap() {
			file.Node = mergePatch(file.Node, document)
		}
	}
	file.Set("repositories", tree.List(all.All("[].repositories[]")...).Clone())
	var found []*Release
	for _, field := range []string{"bases", "helmfiles"} {
		if len(all.All("[]."+field+"[]")) > 0 {
			found = append(found, &Release{Ref: whole, Err: fmt.Errorf("what it names in %s is not followed; %s", field, viaHelmfile)})
		}
	}
	for _, entry := range all.All("[].releases[]") {
		if installed, given := entry.Get("installed").Bool(); installed || !given {
			ref := engine.Ref{Kind: "Release", Name: entry.Get("name").Text()}
			found = append(found, rd.declare(ref, Place{}, func(r *reading) error { return r.readHelmfile(entry, file) }))
		}
	}
	return found
}

func onlyHelmfile(what string) error {
	return fmt.Errorf("only helmfile can work out its %s; %s", what, viaHelmfile)
}

func (r *reading) readHelmfile(entry *tree.Node, file helmfile) error {
	how, defaults := &r.Render, file.Get("helmDefaults")
	setting := func(key string) *tree.Node { return cmp.Or(entry.Get(key), defaults.Get(key), file.Get(key)) }
	how.ReleaseName = r.Ref.Name
	how.Namespace = cmp.Or(file.Get("namespace").Text(), entry.Get("namespace").Text(), how.Namespace)
	how.SkipSchemaValidation = entry.Get("skipSchemaValidation").IsTrue() || defaults.Get("skipSchemaValidation").IsTrue()
	how.IncludeCRDs = !defaults.Get("skipCRDs").IsTrue()
	how.Capabilities = render.Capabilities{KubeVersion: setting("kubeVersion").Text(), APIVersions: setting("apiVersions").Texts()}
	if err := r.useHelmfileChart(entry, file, setting("devel").IsTrue()); err != nil {
		return err
	}
	for _, field := range []string{
		"secrets", "inherit", "defaultInherit", "condition", "conditionTemplate", "installedTemplate", "valuesTemplate", "setTemplate", "env",
		"valuesPathPrefix", "dependencies", "jsonPatches", "strategicMergePatches", "transformers", "forceNamespace",
	} {
		if value := setting(field); value.Len() > 0 || value.Text() != "" {
			return onlyHelmfile(field)
		}
	}
	if program := setting("postRenderer").Text(); program != "" && !strings.HasPrefix(filepath.Base(program), "chartshim") {
		return onlyHelmfile("postRenderer")
	}
	for _, argument := range slices.Concat(defaults.Get("args").Texts(), defaults.Get("syncArgs").Texts(), defaults.Get("templateArgs").Texts()) {
		if slices.ContainsFunc([]string{"-f ", "-f=", "--values", "--set", "--post-renderer", "--no-hooks", "--kube-version", "--api-versions", "reuse-values"},
			func(flag string) bool {
				return strings.Contains(" "+argument+" ", " "+flag) || strings.HasSuffix(argument, flag)
			}) {
			return onlyHelmfile("arguments for Helm")
		}
	}
	switch {
	case setting("reuseValues").IsTrue():
		r.Caveat = errors.New("reuseValues keeps earlier values, which only the cluster has")
	case slices.ContainsFunc(slices.Concat(entry.All("hooks[].events[]"), file.All("hooks[].events[]")), func(n *tree.Node) bool { return n.Text() == "prepare" }):
		r.Caveat = errors.New("a prepare hook may change its files, and none is run; " + viaHelmfile)
	}
	dir := filepath.Dir(file.path)
	mayLack := !slices.Contains([]string{"", "Error"}, setting("missingFileHandler").Text())
	return cmp.Or(r.addHelmfileValues(entry.Get("values"), dir, mayLack), r.addHelmfileSets(entry, dir))
}

func (r *reading) useHelmfileChart(entry *tree.Node, file helmfile, devel bool) error {
	dir, version := filepath.Dir(file.path), entry.Get("version").Text()
	chart := cmp.Or(file.Get("chart"), entry.Get("chart"), entry.Get("directory")).Text()
	if devel && version == "" {
		version = ">0.0.0-0"
	}
	alias, name, _ := strings.Cut(chart, "/")
	repositories := file.Get("repositories").Items()
	i := slices.IndexFunc(repositories, func(n *tree.Node) bool { return n.Get("name").Text() == alias })
	switch {
	case isChart(from(dir, chart)):
		r.useLocal(from(dir, chart))
		return nil
	case strings.HasPrefix(chart, "oci://"):
		return r.useRemote(remote{name: chart, version: version})
	case i < 0:
		return errors.New("its chart is neither a chart here nor in one of the file's repositories; " + viaHelmfile)
	}
	url := repositories[i].Get("url").Text()
	if repositories[i].Get("oci").IsTrue() {
		url = "oci://" + strings.TrimPrefix(url, "oci://")
	}
	return r.useRemote(remote{url, name, cmp.Or(file.locked(name, version), version)})
}

// locked returns the version that `helmfile deps` chose within a range, if any.
func (f helmfile) locked(chart, versions string) string {
	stem, _, _ := strings.Cut(filepath.Base(f.path), ".y")
	lock, err := openFile(from(filepath.Dir(f.path), cmp.Or(f.Get("lockFilePath").Text(), stem+".lock")))
	wanted, errRange := semver.NewConstraint(cmp.Or(versions, "*"))
	if err != nil || errRange != nil {
		return ""
	}
	for _, entry := range lock.Root.Get("dependencies").Items() {
		if version, err := semver.NewVersion(entry.Get("version").Text()); err == nil && entry.Get("name").Text() == chart && wanted.Check(version) {
			return version.Original()
		}
	}
	return ""
}

// secretReference starts a value that helmfile fetches from a store.
const secretReference = "ref+"

func (r *reading) addHelmfileValues(list *tree.Node, dir string, mayLack bool) (err error) {
	for _, item := range list.Items() {
		name, data := "values", item.JSON()
		if !item.IsMap() {
			name = item.Text()
			path := from(dir, name)
			switch matches, _ := filepath.Glob(path); {
			case strings.HasSuffix(name, ".gotmpl"):
				return fmt.Errorf("%s is a template; %s", name, viaHelmfile)
			case len(matches) == 0 && mayLack && !strings.Contains(name, "://"):
				continue
			case len(matches) == 1:
				path = matches[0]
			}
			if data, err = readValues(path, name); err != nil {
				return err
			}
		}
		if bytes.Contains(data, []byte(secretReference)) {
			return onlyHelmfile("references to secrets")
		}
		if err := r.addValues(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) addHelmfileSets(entry *tree.Node, dir string) error {
	given, escape := &r.Render.Values, strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	for field, into := range map[string]*[]string{"set": &given.Set, "setString": &given.SetString} {
		for _, set := range entry.Get(field).Items() {
			name, items := escape(set.Get("name").Text()), set.Get("values").Texts()
			for i := range items {
				items[i] = escape(items[i])
			}
			switch {
			case bytes.Contains(set.JSON(), []byte(secretReference)):
				return onlyHelmfile("references to secrets")
			case set.Get("value").Text() != "":
				*into = append(*into, name+"="+escape(set.Get("value").Text()))
			case set.Get("file").Text() != "" && field == "set":
				given.SetFile = append(given.SetFile, name+"="+escape(filepath.ToSlash(from(dir, set.Get("file").Text()))))
			case len(items) > 0:
				*into = append(*into, name+"={"+strings.Join(items, ",")+"}")
			}
		}
	}
	return nil
}
