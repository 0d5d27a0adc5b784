// Package chartcopy edits, in a copy of the user's chart, what no post-renderer is given.
package chartcopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Copy is the user's chart. Helm gets the copy only if something was edited.
type Copy struct {
	helm *exec.Helm
	// path is the chart on this machine, or empty if it could not be fetched.
	path    string
	pulled  bool
	loaded  *chart.Chart
	loadErr error
	// changed says that path is no longer the chart as the user gave it.
	changed bool
	// spare is a second reading of the chart, for Enabled to use up.
	spare func() *chart.Chart
}

// Fetch has Helm download a remote chart, with its own credentials and plugins.
func Fetch(ctx context.Context, helm *exec.Helm, line exec.Line) (*Copy, error) {
	c := &Copy{helm: helm}
	reference := strings.TrimSpace(line.Chart())
	// Beside --repo, Helm 3 still takes a local path, and Helm 4 asks the repository.
	if _, err := os.Stat(reference); err == nil && (helm.Major < 4 || line.Value("repo", "") == "") {
		c.path = reference
		return c, nil
	}
	var err error
	c.path, err = helm.Download(ctx, line)
	c.pulled = c.path != ""
	return c, err
}

// Fetched returns a line that needs no second download.
func (c *Copy) Fetched(line exec.Line) exec.Line {
	if !c.pulled {
		return line
	}
	// Helm would make the name of our file's.
	if line.Command == "install" && line.On("generate-name") && len(line.Operands()) == 1 && line.Value("name-template", "") == "" {
		line = line.With(exec.Flag("name-template", generatedName(line.Chart())))
	}
	return line.WithChart(c.path)
}

// generatedName is the one that Helm gives the release of a chart under --generate-name.
func generatedName(reference string) string {
	base := filepath.Base(reference)
	if base == "." {
		base = "chart"
	}
	base, _, _ = strings.Cut(base, ".")
	return fmt.Sprintf("%s-%d", base, time.Now().Unix())
}

// load returns nil for a chart that cannot be read.
func (c *Copy) load() *chart.Chart {
	if c.loaded == nil && c.loadErr == nil && c.path != "" {
		c.loaded, c.loadErr = chartsource.LoadLocal(c.path, c.helm.Major)
	}
	return c.loaded
}

// Load reads an unedited chart now, or again once Helm has fetched its dependencies.
func (c *Copy) Load() {
	c.loaded, c.loadErr, c.spare = nil, nil, nil
	c.load()
}

// Edited returns a line that names a copy with some repairs, if that differs from the chart.
func (c *Copy) Edited(line exec.Line, repairs action.Repairs) (exec.Line, error) {
	if len(repairs.Hooks)+len(repairs.CRDs) == 0 || c.load() == nil {
		if c.changed {
			line = line.WithChart(c.path)
		}
		return line, nil
	}
	return c.naming(line, func(of *chart.Chart) []*chart.File {
		return slices.Concat(replacingHooks(of.Templates, repairs.Hooks), replacingCRDs(of, repairs.CRDs))
	})
}

// naming returns a line that names a copy in which each chart has other templates and files.
func (c *Copy) naming(line exec.Line, files func(*chart.Chart) []*chart.File) (exec.Line, error) {
	file, err := c.helm.TempFile("chart.tgz", archive(c.loaded, files))
	if err != nil {
		return line, fmt.Errorf("write a repaired copy of the chart: %w", err)
	}
	return line.WithChart(file), nil
}

// eachChart visits a chart and all its subcharts.
func eachChart(root *chart.Chart, visit func(*chart.Chart)) {
	if root == nil {
		return
	}
	visit(root)
	for _, subchart := range root.Dependencies() {
		eachChart(subchart, visit)
	}
}

// DropKubeVersion takes kubeVersion out of Chart.yaml, and returns the chart's name and that
// constraint. From then on even the line of Fetched names the copy: no other would render.
func (c *Copy) DropKubeVersion() (name, constraint string, err error) {
	root := c.load()
	if root == nil {
		return "", "", cmp.Or(c.loadErr, errors.New("the chart could not be fetched"))
	}
	for _, file := range root.Raw {
		if file.Name != "Chart.yaml" {
			continue
		}
		draft, err := manifest.Open(file.Name, file.Data)
		if err != nil {
			return "", "", err
		}
		// Helm reads the key in any case.
		draft.Root.DeleteFields(func(key string, _ *tree.Node) bool { return strings.EqualFold(key, "kubeVersion") })
		if file.Data, err = draft.Bytes(); err != nil {
			return "", "", err
		}
	}
	c.pulled = true
	c.changed = true
	c.path, err = c.helm.TempFile("chart.tgz", archive(root, func(of *chart.Chart) []*chart.File { return slices.Concat(of.Templates, of.Files) }))
	return root.Name(), root.Metadata.KubeVersion, err
}

// Path is the chart on this machine.
func (c *Copy) Path() string { return c.path }

// Loaded is the chart as the user gave it, or nil if it cannot be read.
func (c *Copy) Loaded() *chart.Chart { return c.load() }

// Title returns the chart's own name and version, or nothing for one that cannot be read.
func (c *Copy) Title() (name, version string) {
	if root := c.load(); root != nil {
		return root.Name(), root.Metadata.Version
	}
	return "", ""
}

// Templates yields the text of each template, those of subcharts too.
func (c *Copy) Templates() iter.Seq[[]byte] {
	if c.load() == nil {
		return slices.Values([][]byte(nil))
	}
	return gated.Templates(c.loaded)
}

// ReadsCluster reports whether a template of the chart depends on what only a run against the cluster knows.
func (c *Copy) ReadsCluster(source string) bool {
	return c.load() != nil && gated.ReadsCluster(c.loaded, source)
}
