package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func crdOf(kind string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  names: {kind: %s, plural: things}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: string}}}}}
`, kind)
}

func TestOnlyHelmReleaseNamesTheRenderedRelease(t *testing.T) {
	inFolder(t, map[string]string{"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "templates/a.yaml": soundAccount + "# of {{ .Release.Name }}\n"})
	for variable, want := range map[string]string{"CHARTSHIM_RELEASE=v2": "# of release-name", "CHARTSHIM_HELM_RELEASE=web": "# of web"} {
		wantIn(t, call{args: "template .", env: for134 + " " + variable}.run(t).exits(0).stdout, want)
	}
}

func TestCRDsTakesCommas(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": crdOf("Widget"), "b.yaml": crdOf("Gadget")})
	for _, c := range []call{{args: "capabilities --crds a.yaml,b.yaml", env: for134}, {args: "capabilities", env: for134 + " CHARTSHIM_CRDS=a.yaml,b.yaml"}} {
		wantIn(t, c.run(t).exits(0).stdout, "example.com/v1/Widget", "example.com/v1/Gadget")
	}
}

func TestNoVariableFetches(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the repository was asked") }))
	defer server.Close()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	inFolder(t, map[string]string{"kustomization.yaml": "helmCharts: [{name: web, releaseName: web, version: 1.0.0, repo: '" + server.URL + "'}]"})
	wantIn(t, call{args: "check", env: for134 + " CHARTSHIM_FETCH=true"}.run(t).exits(1).stdout, "--fetch")
}
