package chartsource

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

func packed(t *testing.T, files testfiles.Files) string {
	t.Helper()
	var data bytes.Buffer
	zipper := gzip.NewWriter(&data)
	writer := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		headerErr := writer.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(files[name]))})
		if _, err := writer.Write([]byte(files[name])); err != nil || headerErr != nil {
			t.Fatal(err, headerErr)
		}
	}
	if err := errors.Join(writer.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestLoadLocalTakesWhatAnyReleaseTakes(t *testing.T) {
	large := strings.Repeat("#", maxFile+1)
	files := testfiles.Files{
		"Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db}, {name: db}]}",
		"values.yaml":      "a: first\n---\na: second",
		"templates/a.yaml": "", "crds/large.yaml": large, "charts/_off/x": "", "charts/db.tgz.prov": "",
		"charts/db.tgz":         packed(t, testfiles.Files{"Chart.yaml": "{name: db, version: 1.0.0}", "crds/db.yaml": large}),
		"charts/web/Chart.yaml": "{name: team/web, version: 1.0.0}", "charts/web/crds/web.yaml": "",
	}
	archive := filepath.Join(testfiles.Write(t, testfiles.Files{"app.tgz": packed(t, files)}), "app.tgz")
	for _, name := range []string{testfiles.Write(t, files), archive} {
		for helm, want := range map[int]string{3: "first", 4: "second"} {
			loaded, err := LoadLocal(name, helm)
			if err != nil {
				t.Fatal(err)
			}
			var crds []string
			for _, crd := range loaded.CRDObjects() {
				crds = append(crds, filepath.ToSlash(crd.Filename))
			}
			if !slices.Equal(crds, []string{"app/crds/large.yaml", "app/charts/db/crds/db.yaml", "app/charts/team/web/crds/web.yaml"}) {
				t.Errorf("Helm %d: got the CRDs %q", helm, crds)
			}
			if loaded.Values["a"] != want || len(loaded.Raw) != len(files) || len(loaded.Templates) != 1 || len(loaded.Files) != 2 {
				t.Errorf("Helm %d: got %v, %d raw files, %d templates and %d files", helm, loaded.Values, len(loaded.Raw), len(loaded.Templates), len(loaded.Files))
			}
		}
	}
}

func TestLoadLocalRefusesWhatNoReleaseTakes(t *testing.T) {
	for want, layer := range map[string]testfiles.Files{
		"version is required":           {"Chart.yaml": "name: app"},
		"cannot load values.yaml":       {"values.yaml": "["},
		"charts/db: Chart.yaml file is": {"charts/db/values.yaml": ""},
	} {
		for _, helm := range []int{3, 4} {
			_, err := LoadLocal(testfiles.Write(t, testfiles.Files{"Chart.yaml": "{name: app, version: 1.0.0}"}, layer), helm)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Helm %d: got %v, want %q", helm, err, want)
			}
		}
	}
}
