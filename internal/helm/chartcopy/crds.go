package chartcopy

import (
	"bytes"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// Enabled leaves out the files of subcharts that some values switch off. values is JSON.
func (c *Copy) Enabled(files []File, values []byte) []File {
	if !slices.ContainsFunc(files, func(f File) bool { return f.inSubchart }) {
		return files
	}
	given := map[string]any{}
	_ = json.Unmarshal(values, &given) // with none known, the chart's own decide
	c.PrepareEnabled()
	root := c.spare
	if c.spare = nil; root == nil || chartutil.ProcessDependenciesWithMerge(root, given) != nil {
		return files
	}
	enabled := root.CRDObjects()
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return !slices.ContainsFunc(enabled, func(crd chart.CRD) bool { return bytes.Equal(crd.File.Data, f.Text) })
	})
}

// PrepareEnabled does the slow part of Enabled, which needs no values. Helm's processing changes a chart, so it gets one of its own.
func (c *Copy) PrepareEnabled() {
	if c.spare == nil && c.HasSubchartCRDs() {
		if root, err := chartsource.LoadLocal(c.path, c.helm.Major); err == nil {
			c.spare = root
		}
	}
}

// HasSubchartCRDs reports whether Enabled may leave any file out.
func (c *Copy) HasSubchartCRDs() bool {
	files, _ := c.CRDs()
	return slices.ContainsFunc(files, func(f File) bool { return f.inSubchart })
}

const crdInstall = "crd-install"

// HasCRDHooks reports whether a template may hold Helm 2's crd-install hook.
func (c *Copy) HasCRDHooks() (found bool) {
	eachChart(c.load(), func(c *chart.Chart) {
		found = found || slices.ContainsFunc(c.Templates, func(t *chart.File) bool { return bytes.Contains(t.Data, []byte(crdInstall)) })
	})
	return found
}

// ShownCRDHook is a spelling of the event test that no chart uses. Helm shows such a hook in a dry run.
const ShownCRDHook = "tEsT-sUcCeSs"

// ShowingCRDHooks returns a line whose chart has ShownCRDHook for crd-install, which Helm would skip.
func (c *Copy) ShowingCRDHooks(line exec.Line) (exec.Line, error) {
	shown := &Copy{helm: c.helm, path: c.path, Name: c.Name, changed: true}
	eachChart(shown.load(), func(c *chart.Chart) {
		for _, template := range c.Templates {
			template.Data = bytes.ReplaceAll(template.Data, []byte(crdInstall), []byte(ShownCRDHook))
		}
	})
	return shown.Edited(line)
}

// File is a file of crds/.
type File struct {
	Path string
	Text []byte

	file       *chart.File
	inSubchart bool
}

// CRDs returns the files of crds/, those of subcharts that are switched off too.
func (c *Copy) CRDs() ([]File, error) {
	root := c.load()
	if root == nil {
		return nil, c.loadErr
	}
	var files []File
	for _, crd := range root.CRDObjects() {
		files = append(files, File{Path: path.Clean(filepath.ToSlash(crd.Filename)), Text: crd.File.Data, file: crd.File, inSubchart: !slices.Contains(root.Files, crd.File)})
	}
	return files, nil
}

// Replace gives a file of crds/ another text. Helm still chooses which to install, and how.
func (c *Copy) Replace(crd File, text []byte) {
	crd.file.Data, c.changed = text, true
	if len(bytes.TrimSpace(text)) == 0 {
		eachChart(c.loaded, func(c *chart.Chart) {
			c.Files = slices.DeleteFunc(c.Files, func(file *chart.File) bool { return file == crd.file })
		})
	}
}
