package chartcopy

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// archive packs a loaded chart. Helm's own chartutil.Save would put two subcharts
// of one name, such as two versions under aliases, into one folder, and so lose one.
// files returns what is to stand for a chart's Templates and Files.
func archive(root *chart.Chart, files func(*chart.Chart) []*chart.File) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	var add func(c *chart.Chart, folder string)
	add = func(c *chart.Chart, folder string) {
		for _, file := range ownFiles(c, files(c)) {
			// The writes are to memory, and the names are those of files that Helm read.
			_ = writer.WriteHeader(&tar.Header{Name: path.Join(folder, file.Name), Mode: 0o600, Size: int64(len(file.Data))})
			_, _ = writer.Write(file.Data)
		}
		subcharts := slices.SortedStableFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
			return strings.Compare(a.Name()+"-"+a.Metadata.Version, b.Name()+"-"+b.Metadata.Version)
		})
		for i, subchart := range subcharts {
			add(subchart, path.Join(folder, "charts", fmt.Sprintf("%04d", i)))
		}
	}
	add(root, "chart")
	_, _ = writer.Close(), zipper.Close()
	return packed.Bytes()
}

// ownFiles returns a chart's files as they stand now, but for its subcharts'.
func ownFiles(c *chart.Chart, files []*chart.File) []*chart.File {
	// The loader keeps these only in parsed form.
	parsed := []string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json", "requirements.yaml", "requirements.lock"}
	isParsed := func(file *chart.File) bool { return slices.Contains(parsed, file.Name) }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(c.Raw), func(file *chart.File) bool { return !isParsed(file) }),
		slices.DeleteFunc(files, isParsed),
	)
}
