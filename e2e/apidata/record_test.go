package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

var record = flag.Bool("record", false, "record each pinned API server that has no recording yet")

func TestMain(m *testing.M) { harness.Main(m) }

// TestRecord is the generator's first step. It is a test because the harness,
// which starts the servers, needs one.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("`make api-data` runs this")
	}
	servers, err := pinnedServers()
	harness.Check(t, err)
	for minor := oldest; minor <= newest; minor++ {
		version, pinned := servers[minor]
		if _, err := os.Stat(recordingPath(version)); !pinned || err == nil {
			continue
		}
		var r recording
		release := fmt.Sprint("1.", minor)
		if !t.Run(release+" default", func(t *testing.T) { r.Defaults = askHelm(t, harness.Start(t, release)) }) ||
			!t.Run(release+" everything", func(t *testing.T) { r.askServer(t, harness.Start(t, release, everything(minor)...)) }) {
			continue
		}
		text, err := json.Marshal(r)
		harness.Check(t, err)
		harness.Check(t, os.MkdirAll(harness.Path(recordings), 0o755))
		harness.Check(t, os.WriteFile(recordingPath(version), text, 0o644))
	}
}

// everything returns the flags that switch on every API of a release.
func everything(minor int) []string {
	apis := "--runtime-config=api/all=true"
	if minor < 18 {
		for _, resource := range []string{"daemonsets", "deployments", "networkpolicies", "podsecuritypolicies", "replicasets"} {
			apis += ",extensions/v1beta1/" + resource + "=true"
		}
	}
	gates := "--feature-gates=AllAlpha=true,AllBeta=true"
	// These two add no API, and need a token issuer, which old servers are started without.
	if minor < 20 {
		gates += ",BoundServiceAccountTokenVolume=false"
	}
	if minor == 18 {
		gates += ",ServiceAccountIssuerDiscovery=false"
	}
	return []string{apis, gates}
}

// askHelm returns the .Capabilities.APIVersions that both Helms show a chart.
func askHelm(t *testing.T, cluster *harness.Cluster) []string {
	chart := harness.Files(t, map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: probe, version: 1.0.0}",
		"templates/NOTES.txt": "{{ range .Capabilities.APIVersions }}<<{{ . }}>>{{ end }}",
	})
	ask := func(major int) []string {
		var list []string
		output := harness.NewHelm(t, major, cluster).Command("install", "probe", chart, "--dry-run=server").OK()
		for _, match := range regexp.MustCompile(`<<(.*?)>>`).FindAllStringSubmatch(output, -1) {
			list = append(list, match[1])
		}
		slices.Sort(list)
		return list
	}
	helm3, helm4 := ask(3), ask(4)
	if len(helm3) == 0 || !slices.Equal(helm3, helm4) {
		t.Fatalf("Helm 3 sees %v\nHelm 4 sees %v", helm3, helm4)
	}
	return helm3
}

func (r *recording) askServer(t *testing.T, cluster *harness.Cluster) {
	get := func(path string, into any) {
		request, err := http.NewRequest(http.MethodGet, cluster.URL+path, nil)
		harness.Check(t, err)
		response, err := cluster.Do(request)
		harness.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s: %v", path, response.Status, err)
		}
		harness.Check(t, json.Unmarshal(body, into))
	}

	var apis struct {
		Groups []struct {
			Versions []struct{ GroupVersion string }
		}
	}
	get("/apis", &apis)
	paths := []string{"/api/v1"}
	for _, group := range apis.Groups {
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.GroupVersion)
		}
	}
	for _, path := range paths {
		var list struct {
			GroupVersion string
			Resources    []struct{ Name, Kind string }
		}
		get(path, &list)
		for _, resource := range list.Resources {
			r.Resources = append(r.Resources, recordedResource{list.GroupVersion, resource.Kind, strings.Contains(resource.Name, "/")})
		}
	}

	// The aggregator adds the definitions of its delegates a moment after it is ready.
	harness.Eventually(t, "the whole OpenAPI document", func() bool {
		get("/openapi/v2", &r.OpenAPI)
		return r.OpenAPI.Definitions["io.k8s.api.core.v1.Pod"] != nil &&
			r.OpenAPI.Definitions["io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.CustomResourceDefinition"] != nil
	})
}
