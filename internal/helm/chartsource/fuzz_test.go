package chartsource

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// An archive that Helm's loader takes, the lenient one takes as the same chart.
// Each file is a name on a line of its own, then its text, then "|".
func FuzzLenientLoader(f *testing.F) {
	const metadata = "Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}|"
	f.Add("c/" + metadata + "c/templates/a.yaml\n\xef\xbb\xbfkind: A|c/values.yaml\na: 1|c/crds/b.yaml\nkind: B")
	f.Add("c/" + metadata + "c/charts/sub/" + metadata + "c/charts/sub/templates/a\n|c/charts/_old/a\n|c/charts/sub.tgz.prov\n")
	f.Add(`c\` + metadata + `c\templates\a` + "\n|c/./d/../e\n")
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	f.Fuzz(func(t *testing.T, listing string) {
		var packed bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		writer := tar.NewWriter(zipper)
		for file := range strings.SplitSeq(listing, "|") {
			name, text, _ := strings.Cut(file, "\n")
			if writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}) == nil {
				_, _ = io.WriteString(writer, text)
			}
		}
		writer.Close()
		zipper.Close()

		lenient := newLenientLoader(3)
		files, err := lenient.unpack(packed.Bytes())
		var got *chart.Chart
		if err == nil {
			got, err = lenient.load(files, 0)
		}
		want, helmsErr := loader.LoadArchive(&packed)
		switch {
		case helmsErr != nil:
		case err != nil:
			t.Errorf("Helm takes it: %v", err)
		case contentOf(got) != contentOf(want):
			t.Errorf("got  %s\nwant %s", contentOf(got), contentOf(want))
		}
	})
}

func contentOf(c *chart.Chart) string {
	text := fmt.Sprintf("%s %v", c.Name(), c.Values)
	for _, file := range slices.Concat(c.Templates, c.Files) {
		text += fmt.Sprintf(" %q: %q", file.Name, file.Data)
	}
	return text + fmt.Sprint(slices.Sorted(slices.Values(convertEach(c.Dependencies(), contentOf))))
}
