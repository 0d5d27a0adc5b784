package wrapper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// chartCopy is the user's chart, in which to edit what no post-renderer is given.
// Helm gets the copy only if something was edited.
type chartCopy struct {
	session *session
	// path is the chart on this machine, or empty if it could not be fetched.
	path   string
	pulled bool
	// name is the release's, where Helm made it up. It stays the same from then on.
	name string

	loaded  *chart.Chart
	changed bool
}

// fetchChart has Helm download a remote chart, with its own credentials and plugins.
func (s *session) fetchChart(ctx context.Context) (*chartCopy, error) {
	c := &chartCopy{session: s}
	reference := strings.TrimSpace(s.line.chart())
	if _, err := os.Stat(reference); err == nil && s.line.value("repo", "") == "" {
		c.path = reference
		return c, nil
	}
	folder, err := s.tempDir()
	if err != nil {
		return nil, err
	}
	pull := commandLine{command: "pull", arguments: s.line.only(fetchFlags + " " + fetchSwitches + " " + homeFlags)}
	_, err = s.helm.ask(ctx, pull.with(flag("destination", folder), operand(reference)).words()...)
	if _, failed := errors.AsType[*quietError](err); failed {
		return c, nil // the rehearsal tells why, in the words of the user's own command
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".prov" {
			c.path, c.pulled = filepath.Join(folder, entry.Name()), true
		}
	}
	return c, err
}

// fetched returns a line that needs no second download.
func (c *chartCopy) fetched(line commandLine) commandLine {
	if c.pulled {
		return line.withChart(c.path)
	}
	return line
}

// load returns nil for a chart that cannot be read, which is Helm's to tell of.
// It comes after the rehearsal, which may have updated the dependencies.
func (c *chartCopy) load() *chart.Chart {
	if c.loaded == nil && c.path != "" {
		if loaded, err := loader.Load(c.path); err == nil {
			c.loaded = loaded
		}
	}
	return c.loaded
}

// edited returns a line that names the copy, if that differs from the chart.
func (c *chartCopy) edited(line commandLine) (commandLine, error) {
	if !c.changed {
		return line, nil
	}
	file, err := c.session.tempFile("chart.tgz", archive(c.loaded))
	if err != nil {
		return line, fmt.Errorf("write a repaired copy of the chart: %w", err)
	}
	return c.named(line.withChart(file)), nil
}

// named returns a line that keeps to the name that Helm made up in the rehearsal.
func (c *chartCopy) named(line commandLine) commandLine {
	if len(line.operands()) > 1 || c.name == "" {
		return line
	}
	return line.without("generate-name name-template").with(operand(c.name))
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

// repairCRDs repairs crds/ in the copy, and reports whether there are any. Helm
// still chooses which of them to install, and how.
func (d *deployment) repairCRDs() bool {
	root := d.chart.load()
	if root == nil {
		return false
	}
	crds := root.CRDObjects()
	for _, crd := range crds {
		result, err := d.repairFile(path.Clean(filepath.ToSlash(crd.Filename)), crd.File.Data, d.Options)
		if err != nil {
			// It may be a subchart's that is switched off.
			d.aside.Warnings = append(d.aside.Warnings, fmt.Sprintf("not repaired: %v", err))
			continue
		}
		d.aside.Findings = append(d.aside.Findings, result.Findings...)
		if !slices.ContainsFunc(result.Findings, matters) {
			continue
		}
		crd.File.Data, d.chart.changed = result.Stream, true
		if len(bytes.TrimSpace(result.Stream)) == 0 {
			eachChart(root, func(c *chart.Chart) {
				c.Files = slices.DeleteFunc(c.Files, func(file *chart.File) bool { return file == crd.File })
			})
		}
	}
	return len(crds) > 0
}
