package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// released holds a config file that the first release read, and the capabilities
// file, output and report that it wrote. They are never regenerated.
const released = "testdata/released/"

func readReleased(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(released + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAReleasedCapabilitiesFileOpensWhole(t *testing.T) {
	call{args: "capabilities --capabilities " + released + "capabilities.yaml"}.run(t).exits(0).prints(readReleased(t, "capabilities.yaml"))
}

func TestAReleasedConfigFileMeansTheSameAndTheReportKeepsItsFields(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	call{args: "--config " + released + "config.yaml --report " + path, stdin: readReleased(t, "in.yaml")}.run(t).exits(0).prints(readReleased(t, "out.yaml"))

	type report struct {
		APIVersion, Kind, KubeVersion string
		Findings                      []map[string]json.RawMessage
	}
	var got, want report
	text, _ := os.ReadFile(path)
	if json.Unmarshal(text, &got) != nil || json.Unmarshal([]byte(readReleased(t, "report.json")), &want) != nil || len(got.Findings) != len(want.Findings) ||
		got.APIVersion != want.APIVersion || got.Kind != want.Kind || got.KubeVersion != want.KubeVersion {
		t.Fatalf("the report is\n%s", text)
	}
	for i, finding := range want.Findings {
		for field, value := range finding {
			// Messages may be reworded.
			if now := got.Findings[i][field]; now == nil || field != "message" && string(now) != string(value) {
				t.Errorf("finding %d has the %s %s, want %s", i, field, now, value)
			}
		}
	}
}
