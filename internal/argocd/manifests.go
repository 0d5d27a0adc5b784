package argocd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
)

// Argo CD only warns of empty output, and then prunes.
var errEmpty = errors.New("the app has no objects, and empty output would let Argo CD delete all that it has deployed")

// IsChart reports whether the source's folder is a chart. A Chart.yaml that
// cannot be read counts, so that rendering says why.
func (a *App) IsChart(repository *confine.Files) bool {
	_, err := repository.Stat(filepath.Join(a.Dir, "Chart.yaml"))
	return !errors.Is(err, fs.ErrNotExist)
}

// RequireObjects refuses a stream of only comments and empty lists. A repair
// never empties a stream, so it is enough to ask before.
func RequireObjects(stream []byte, limits manifest.Limits) error {
	split, err := manifest.Split("the rendered chart", stream, limits)
	if err != nil {
		return err
	}
	for _, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return err
		}
		if objects, err := draft.Objects(); err != nil || len(objects) > 0 {
			return err
		}
	}
	return errEmpty
}

// Manifests joins the plain manifests in the source's folder into one stream. It
// takes the files that Argo CD's own directory source would.
func (a *App) Manifests(repository *confine.Files, limits manifest.Limits, warn func(...string)) ([]byte, error) {
	if a.chartOnly != "" {
		return nil, fmt.Errorf("parameter %s is for a chart, and this folder has no Chart.yaml", a.chartOnly)
	}
	f := &folder{repository: repository, dir: a.Dir, limits: limits, recurse: a.recurse, warn: warn}
	if err := f.read("."); err != nil {
		return nil, err
	}
	return f.stream, RequireObjects(f.stream, limits)
}

// folder collects plain manifests.
type folder struct {
	repository *confine.Files
	dir        string
	limits     manifest.Limits
	recurse    bool
	warn       func(...string)

	stream []byte
}

func (f *folder) read(dir string) error {
	opened, err := f.repository.Open(filepath.Join(f.dir, dir))
	if err != nil {
		return err
	}
	defer opened.Close()
	entries, err := opened.ReadDir(-1)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		name, extension := path.Join(dir, entry.Name()), path.Ext(entry.Name())
		switch {
		case entry.Name() == ".git":
		case entry.IsDir() && f.recurse:
			err = f.read(name)
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			f.warn(fmt.Sprintf("the folder %s was left out; the parameter recurse takes it in", name))
		case extension == ".jsonnet", slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, entry.Name()):
			err = fmt.Errorf("%s needs another tool: this plugin takes a chart or plain manifests", name)
		case extension == ".yaml", extension == ".yml", extension == ".json":
			err = f.add(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add passes over a file that is no manifest, such as values. One that is
// partly a manifest is an error, since Argo CD would prune what was left out.
func (f *folder) add(name string) error {
	file, err := f.repository.Open(filepath.Join(f.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := manifest.Read(name, file, f.limits)
	if err != nil || bytes.Contains(data, []byte("+argocd:skip-file-rendering")) {
		return err
	}
	split, err := manifest.Split(name, data, f.limits)
	if err != nil {
		return err
	}
	var (
		notObject error
		hasObject bool
	)
	for _, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return err
		}
		apiVersion := draft.Root.Get("apiVersion")
		if draft.Root == nil || apiVersion.Text() == config.APIVersion {
			continue
		}
		hasObject = hasObject || apiVersion != nil || draft.Root.Get("kind") != nil || slices.ContainsFunc(draft.Root.Items(), isObject)
		if _, err := draft.Objects(); err != nil {
			notObject = err
			continue
		}
		f.stream = fmt.Appendf(f.stream, "---\n# Source: %s\n%s", report.Escape(name), asYAML(document.Text()))
		if !bytes.HasSuffix(f.stream, []byte("\n")) {
			f.stream = append(f.stream, '\n')
		}
	}
	if hasObject && notObject != nil {
		return notObject
	}
	// Many links to one large file must not fill the memory.
	return f.limits.CheckStream("the app's manifests", len(f.stream))
}

func isObject(n *tree.Node) bool { return n.Get("apiVersion") != nil && n.Get("kind") != nil }

// asYAML writes JSON anew: Argo CD reads our output as YAML, which lacks some
// of JSON's escapes.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return text
	}
	return encoded
}
