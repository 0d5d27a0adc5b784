package chartsource

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	archive4 "helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

func lower[T int | int64](t *testing.T, to T, limits ...*T) {
	for _, limit := range limits {
		was := *limit
		t.Cleanup(func() { *limit = was })
		*limit = to
	}
}

// Each archive by itself is within the limits.
func TestLimitsHoldForAChartWithItsSubcharts(t *testing.T) {
	lower(t, 1_000_000, &loader.MaxDecompressedChartSize, &archive4.MaxDecompressedChartSize)
	lower(t, 100, &loader.MaxChartTarEntryCount, &archive4.MaxChartTarEntryCount)
	nested := func(depth, count, size int) testfiles.Files {
		var files testfiles.Files
		for range depth + 1 {
			parent := testfiles.Files{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
			for i := range count {
				parent[strconv.Itoa(i)] = strings.Repeat("#", size)
			}
			if files != nil {
				parent["charts/app.tgz"] = packed(t, files)
			}
			files = parent
		}
		return files
	}
	for _, c := range []struct {
		files testfiles.Files
		want  string
	}{
		{nested(30, 0, 0), ""},
		{nested(31, 0, 0), "depth exceeds"},
		{nested(0, 2, 600_000), "decompressed size"},
		{nested(1, 1, 600_000), "decompressed size"},
		{nested(2, 60, 0), "entries"},
	} {
		archive := filepath.Join(testfiles.Write(t, testfiles.Files{"app.tgz": packed(t, c.files)}), "app.tgz")
		for _, name := range []string{testfiles.Write(t, c.files), archive} {
			for _, helm := range []int{3, 4} {
				_, strict := New(Options{}, nil, helm).Load(t.Context(), name)
				_, lenient := LoadLocal(name, helm)
				for _, err := range []error{strict, lenient} {
					if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
						t.Errorf("Helm %d, %s: got %v, want %q", helm, filepath.Base(name), err, c.want)
					}
				}
			}
		}
	}
}
