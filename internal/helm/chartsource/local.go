package chartsource

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// LoadLocal loads a folder or an archive for a Helm of the given major version,
// 3 or 4, that runs as a program of its own. That Helm may be older or newer
// than our library, so this takes what any release of it takes: a file over
// 5 MiB, and a Chart.yaml that only later releases refuse.
func LoadLocal(name string, helmVersion int) (*chart.Chart, error) {
	c := &Client{helmVersion: helmVersion}
	files, err := c.readLocal(name)
	if err != nil {
		return nil, err
	}
	loaded, err := c.loadLeniently(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return loaded, nil
}

func (c *Client) readLocal(name string) ([]*loader.BufferedFile, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return c.readDir(name, maxFolderBytes)
	}
	packed, err := c.readArchive(name)
	if err != nil {
		return nil, err
	}
	files, err := unpackAnyFile(bytes.NewReader(packed.data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return files, nil
}

// loadLeniently gives Helm's loader one chart at a time, since it would be
// strict with the subcharts, and would stop before them at a fault in their parent.
func (c *Client) loadLeniently(files []*loader.BufferedFile) (*chart.Chart, error) {
	var own []*loader.BufferedFile
	subcharts := map[string][]*loader.BufferedFile{}
	for _, file := range files {
		below, isBelow := strings.CutPrefix(file.Name, "charts/")
		if !isBelow || path.Ext(below) == ".prov" {
			own = append(own, file)
			continue
		}
		entry, name, _ := strings.Cut(below, "/")
		if strings.IndexAny(entry, "_.") != 0 {
			subcharts[entry] = append(subcharts[entry], &loader.BufferedFile{Name: name, Data: file.Data})
		}
	}
	loaded, err := c.loadFiles(own)
	if err != nil && !isLaterCheck(err) {
		return nil, err
	}
	loaded.Raw = convertEach(files, func(file *loader.BufferedFile) *chart.File { return &chart.File{Name: file.Name, Data: file.Data} })
	for _, entry := range slices.Sorted(maps.Keys(subcharts)) {
		subchart, err := c.loadSubchart(entry, subcharts[entry])
		if err != nil {
			return nil, fmt.Errorf("charts/%s: %w", entry, err)
		}
		loaded.AddDependency(subchart)
	}
	return loaded, nil
}

func (c *Client) loadSubchart(entry string, files []*loader.BufferedFile) (*chart.Chart, error) {
	if path.Ext(entry) == ".tgz" {
		var err error
		if files, err = unpackAnyFile(bytes.NewReader(files[0].Data)); err != nil {
			return nil, err
		}
	}
	return c.loadLeniently(files)
}

// isLaterCheck spots the faults in Chart.yaml that Helm 3.9 let pass.
func isLaterCheck(err error) bool {
	return strings.HasPrefix(err.Error(), "validation: more than one dependency with name or alias") ||
		strings.HasPrefix(err.Error(), `validation: chart.metadata.name "`)
}
