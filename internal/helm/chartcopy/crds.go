package chartcopy

import (
	"bytes"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// CRDs returns the files of crds/, those of subcharts that are switched off too.
func (c *Copy) CRDs() ([]action.File, error) {
	root := c.load()
	if root == nil {
		return nil, c.loadErr
	}
	var files []action.File
	for _, crd := range root.CRDObjects() {
		files = append(files, action.File{Path: path.Clean(filepath.ToSlash(crd.Filename)), Text: string(crd.File.Data)})
	}
	return files, nil
}

// Enabled leaves out the files of subcharts that some values switch off. values is JSON.
func (c *Copy) Enabled(files []action.File, values []byte) []action.File {
	if c.PrepareEnabled(); c.spare == nil {
		return files
	}
	given := map[string]any{}
	_ = json.Unmarshal(values, &given) // with none known, the chart's own decide
	root := c.spare()
	if c.spare = nil; root == nil || chartutil.ProcessDependenciesWithMerge(root, given) != nil {
		return files
	}
	enabled := root.CRDObjects()
	return slices.DeleteFunc(slices.Clone(files), func(f action.File) bool {
		return !slices.ContainsFunc(enabled, func(crd chart.CRD) bool { return string(crd.File.Data) == f.Text })
	})
}

// PrepareEnabled starts the slow part of Enabled, which needs no values. Helm's processing changes a chart, so it gets one of its own.
func (c *Copy) PrepareEnabled() {
	if file := c.path; c.spare == nil && c.HasSubchartCRDs() {
		c.spare = sync.OnceValue(func() *chart.Chart {
			root, _ := chartsource.LoadLocal(file, c.helm.Major) // it has been read before
			return root
		})
		go c.spare()
	}
}

// HasSubchartCRDs reports whether Enabled may leave any file out.
func (c *Copy) HasSubchartCRDs() bool {
	return c.load() != nil && slices.ContainsFunc(c.loaded.Dependencies(), func(subchart *chart.Chart) bool { return len(subchart.CRDObjects()) > 0 })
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
	return c.naming(line, func(of *chart.Chart) []*chart.File {
		files := slices.Clone(of.Files)
		for _, template := range of.Templates {
			files = append(files, &chart.File{Name: template.Name, Data: bytes.ReplaceAll(template.Data, []byte(crdInstall), []byte(ShownCRDHook))})
		}
		return files
	})
}

// replacingCRDs returns a chart's files, with other texts in crds/. Helm still chooses which to install, and how.
func replacingCRDs(of *chart.Chart, repairs []action.FileRepair) (files []*chart.File) {
	for _, file := range of.Files {
		i := slices.IndexFunc(repairs, func(r action.FileRepair) bool {
			return strings.HasSuffix(r.Path, "/"+file.Name) && r.Old == string(file.Data)
		})
		if i < 0 {
			files = append(files, file)
		} else if strings.TrimSpace(repairs[i].New) != "" {
			files = append(files, &chart.File{Name: file.Name, Data: []byte(repairs[i].New)})
		}
	}
	return files
}
