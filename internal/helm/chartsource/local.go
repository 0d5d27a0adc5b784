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
	archive4 "helm.sh/helm/v4/pkg/chart/loader/archive"
)

// LoadLocal loads a folder or an archive for a Helm of the given major version,
// 3 or 4, that runs as a program of its own. That Helm may be older or newer
// than our library, so this takes what any release of it takes: a file over
// 5 MiB, and a Chart.yaml that only later releases refuse. The limits on a chart
// as a whole hold all the same.
func LoadLocal(name string, helmVersion int) (*chart.Chart, error) {
	l := newLenientLoader(helmVersion)
	files, err := l.read(name)
	if err != nil {
		return nil, err
	}
	loaded, err := l.load(files, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return loaded, nil
}

type lenientLoader struct {
	client *Client
	// budget is shared by all the archives of one chart.
	budget *archive4.BudgetedReader
}

func newLenientLoader(helmVersion int) *lenientLoader {
	return &lenientLoader{&Client{helmVersion: helmVersion}, archive4.NewBudgetedReader(archive4.MaxDecompressedChartSize, archive4.MaxChartTarEntryCount)}
}

func (l *lenientLoader) read(name string) ([]*loader.BufferedFile, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		files, err := l.client.readDir(name, int(archive4.MaxDecompressedChartSize))
		l.budget = archive4.NewBudgetedReader(bytesLeft(files), archive4.MaxChartTarEntryCount)
		return files, err
	}
	packed, err := l.client.readArchive(name)
	if err != nil {
		return nil, err
	}
	files, err := l.unpack(packed.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return files, nil
}

// unpack uses Helm 4's reader, which has no limit on one file.
func (l *lenientLoader) unpack(data []byte) ([]*loader.BufferedFile, error) {
	files, err := archive4.LoadArchiveFilesWithBudget(bytes.NewReader(data), l.budget)
	return convertEach(files, func(file *archive4.BufferedFile) *loader.BufferedFile {
		return &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}), err
}

// load gives Helm's loader one chart at a time, since it would be
// strict with the subcharts, and would stop before them at a fault in their parent.
func (l *lenientLoader) load(files []*loader.BufferedFile, depth int) (*chart.Chart, error) {
	if depth > archive4.MaxChartDependencyDepth {
		return nil, fmt.Errorf("chart dependency depth exceeds the maximum of %d", archive4.MaxChartDependencyDepth)
	}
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
	loaded, err := l.client.loadFiles(own)
	if err != nil && !isLaterCheck(err) {
		return nil, err
	}
	loaded.Raw = convertEach(files, func(file *loader.BufferedFile) *chart.File { return &chart.File{Name: file.Name, Data: file.Data} })
	for _, entry := range slices.Sorted(maps.Keys(subcharts)) {
		subchart, err := l.loadSubchart(entry, subcharts[entry], depth+1)
		if err != nil {
			return nil, fmt.Errorf("charts/%s: %w", entry, err)
		}
		loaded.AddDependency(subchart)
	}
	return loaded, nil
}

func (l *lenientLoader) loadSubchart(entry string, files []*loader.BufferedFile, depth int) (*chart.Chart, error) {
	if path.Ext(entry) == ".tgz" {
		var err error
		if files, err = l.unpack(files[0].Data); err != nil {
			return nil, err
		}
	}
	return l.load(files, depth)
}

// isLaterCheck spots the faults in Chart.yaml that Helm 3.9 let pass.
func isLaterCheck(err error) bool {
	return strings.HasPrefix(err.Error(), "validation: more than one dependency with name or alias") ||
		strings.HasPrefix(err.Error(), `validation: chart.metadata.name "`)
}
