package cli

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

// inApp makes apps/web of a new repository the working folder. Beside the
// repository lie files that must stay unread.
func inApp(t *testing.T, layers ...testfiles.Files) {
	top := testfiles.Write(t, testfiles.Files{
		"outside.yaml": soundAccount, "config.yaml": configHeader,
		"repo/values/prod.yaml": "a: file\nb: file\nc: file", "repo/shared.yaml": soundAccount, "repo/apps/web/.keep": "",
	})
	for _, files := range layers {
		testfiles.WriteIn(t, filepath.Join(top, "repo/apps/web"), files)
	}
	t.Chdir(filepath.Join(top, "repo/apps/web"))
}

// generates runs the plugin. Neither parameters nor env may hold a blank.
func generates(t *testing.T, parameters, env string) ending {
	t.Helper()
	return call{args: "argocd generate", env: "KUBE_VERSION=1.34 ARGOCD_APP_NAME=team_web ARGOCD_APP_NAMESPACE=shop " +
		"ARGOCD_APP_SOURCE_PATH=apps/web ARGOCD_APP_PARAMETERS=" + parameters + " " + env}.run(t)
}

var pluginChart = testfiles.Files{"Chart.yaml": appChartYAML, "templates/seen.yaml": showsRelease, "crds/role.yaml": oldRole + "first"}

func inlineConfig(fields string) string {
	return `[{"name":"config","string":` + strconv.Quote(`{"apiVersion":"chartshim/v1","kind":"Config",`+fields+"}") + "}]"
}

func TestPluginReadsArgosVariables(t *testing.T) {
	inApp(t, pluginChart, testfiles.Files{".chartshim.yaml": configHeader + "kubeVersion: 1.21\ndisable: [api-version]"})
	for _, c := range [][3]string{
		{"", "", "web shop v1.34.0 false {}"},
		{"null", "KUBE_VERSION=1.28+ ARGOCD_APP_NAME=plain", "plain shop v1.28.0 false"},
		{"[]", "KUBE_VERSION=1.27.3 KUBE_API_VERSIONS=v1,x.io/v1,x.io/v1/X", "v1.27.3 true"},
		{"", "CHARTSHIM_NAMESPACE=own", "web own"},
		{"", "KUBE_VERSION= KUBE_API_VERSIONS=x.io/v1/X", "v1.21.0 true"},
		{"", "", "k8s.io/v1beta1\nkind: Role"},
		{`[{"name":"enable","array":["api-version"]}]`, "", "k8s.io/v1\nkind: Role"},
		// A short list does not make batch/v1beta1 and the rest absent.
		{`[{"name":"enable","array":["api-version"]}]`, "KUBE_VERSION=1.21 KUBE_API_VERSIONS=v1,rbac.authorization.k8s.io/v1", "k8s.io/v1beta1\nkind: Role"},
		{`[{"name":"release-name","string":"own"},{"name":"values-files","array":[""]},{"name":"set"}]`, "", "own shop"},
		{`[{"name":"values-files","array":["/values/prod.yaml"]}]`, "", `"a":"file"`},
		{`[{"name":"values-files","array":["/*/$ARGOCD_APP_PROJECT_NAME.yaml"]}]`, "ARGOCD_APP_PROJECT_NAME=prod", `"a":"file"`},
		{`[{"name":"set-string","map":{"a":"${ARGOCD_APP_NAMESPACE}$TOKEN$$","b":"1"}}]`, "TOKEN=leaked", `{"a":"shop$TOKEN$","b":"1"}`},
		{`[{"name":"kube-version","string":"1.30.1"},{"name":"api-versions","array":["x.io/v1/X"]}]`, "", "v1.30.1 true"},
		{inlineConfig(`"enable":["api-version"]`), "", "k8s.io/v1\nkind: Role"},
		{
			`[{"name":"set","map":{"c":"x,y=z","d":"{1,2}"}},{"name":"values","string":"{\"b\":2,\"c\":2}"},{"name":"values-files","array":["../../values/prod.yaml"]}]`,
			"", `{"a":"file","b":2,"c":"x,y=z","d":[1,2]}`,
		},
	} {
		wantIn(t, generates(t, c[0], c[1]).exits(0).stdout, c[2])
	}
	if got := generates(t, `[{"name":"skip-crds","string":"true"}]`, "").exits(0).stdout; strings.Contains(got, "Role") {
		t.Errorf("crds/ was not skipped:\n%s", got)
	}
}

func TestPluginRunsInALinkedCheckout(t *testing.T) {
	top := testfiles.Write(t, testfiles.Files{"link": "-> repo", "repo/prod.yaml": "a: file"})
	testfiles.WriteIn(t, filepath.Join(top, "repo/apps/web"), pluginChart)
	t.Chdir(filepath.Join(top, "link/apps/web"))
	wantIn(t, generates(t, `[{"name":"values-files","array":["../../prod.yaml"]}]`, "").exits(0).stdout, `"a":"file"`)
}

func TestPluginRefusesBadParameters(t *testing.T) {
	inApp(t, pluginChart)
	for parameters, want := range map[string]string{
		`{`: "not a JSON list",

		`[{"name":"value-files","array":["x"]}]`:                               `did you mean "values-files"`,
		`[{"name":"values-files","string":"x"}]`:                               "takes `array:`",
		`[{"name":"values","string":"{}"},{"name":"values","string":"{}"}]`:    "given twice",
		`[{"name":"skip-crds","string":"maybe"}]`:                              "neither true nor false",
		`[{"name":"dedupe-sync","string":"replace"}]`:                          "neither auto nor server-side",
		`[{"name":"helm-version","string":"v4"}]`:                              "neither 3 nor 4",
		`[{"name":"disable","array":["nothing"]}]`:                             "unknown rule",
		`[{"name":"values-files","array":["$values/prod.yaml"]}]`:              "another source",
		`[{"name":"values-files","array":["../../../outside.yaml"]}]`:          "outside the repository",
		`[{"name":"values-files","array":["/../outside.yaml"]}]`:               "outside.yaml",
		`[{"name":"values-files","array":["http://127.0.0.1:1/values.yaml"]}]`: "cannot come from a URL",
		`[{"name":"values-files","array":["-"]}]`:                              "cannot read -",
		`[{"name":"values-files","array":["../../../*.yaml"]}]`:                "outside the repository",
		`[{"name":"values-files","array":["absent/*.yaml"]}]`:                  "cannot read absent/*.yaml",
		`[{"name":"set-file","map":{"a":"../../../outside.yaml"}}]`:            "outside the repository",
		`[{"name":"lookup","array":["../../../outside.yaml"]}]`:                "outside the repository",
		`[{"name":"config","string":"{}"}]`:                                    "parameter config: config:1",
		inlineConfig(`"patches":[{"path":"../../../outside.yaml"}]`):           "outside the repository",
	} {
		generates(t, parameters, "").exits(2, want).prints("")
	}
	generates(t, "", "KUBE_VERSION=").exits(2, "no KUBE_VERSION")
	generates(t, "", "ARGOCD_ENV_CHARTSHIM_FAIL_ON=lossy").exits(2, "CHARTSHIM_FAIL_ON", ".chartshim.yaml").prints("")
	call{args: "argocd"}.run(t).exits(2, "argocd generate")
}

func TestPluginRefusesBadFolders(t *testing.T) {
	const outside, empty = "outside the repository", "no objects"
	for name, c := range map[string]struct {
		files testfiles.Files
		want  string
	}{
		"linked config":   {testfiles.Files{"a.yaml": soundAccount, ".chartshim.yaml": "-> ../../../config.yaml"}, outside},
		"linked manifest": {testfiles.Files{"a.yaml": "-> ../../../outside.yaml"}, outside},
		"linked chart":    {testfiles.Files{"Chart.yaml": "-> ../../../outside.yaml"}, outside},
		"capabilities":    {testfiles.Files{"a.yaml": soundAccount, ".chartshim.yaml": configHeader + "capabilities: ../../../outside.yaml"}, outside},
		"nothing":         {nil, empty},
		"empty list":      {testfiles.Files{"a.yaml": "{apiVersion: v1, kind: List, items: []}"}, empty},
		"only comments":   {testfiles.Files{"Chart.yaml": appChartYAML, "templates/a.yaml": "# off"}, empty},
		"broken":          {testfiles.Files{"a.yaml": soundAccount, "b.yaml": soundAccount + "\tlabels: {}"}, "b.yaml:5"},
		"cut short":       {testfiles.Files{"a.yaml": soundAccount, "b.yaml": "apiVersion: v1\n"}, "b.yaml:1"},
		"bare list":       {testfiles.Files{"a.yaml": soundAccount, "b.json": `[{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}]`}, "b.json:1"},
		"kustomization":   {testfiles.Files{"a.yaml": soundAccount, "kustomization.yaml": "resources: [a.yaml]"}, "another tool"},
	} {
		t.Run(name, func(t *testing.T) {
			inApp(t, c.files)
			env := ""
			if name == "capabilities" {
				env = "KUBE_VERSION=" // else that file is never needed
			}
			generates(t, "", env).exits(2, c.want).prints("")
		})
	}
}

func TestPluginRepairsPlainManifests(t *testing.T) {
	inApp(t, testfiles.Files{
		"a.yml":           "\uFEFF" + strings.ReplaceAll(oldRole, "\n", "\r\n") + "a",
		"b.json":          `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"k": "\ud83d\ude00\/"}}`,
		"c.yaml":          "-> ../../shared.yaml",
		"values.yaml":     "replicas: 1",
		"patch.json":      `[{"op": "remove", "path": "/spec"}]`,
		"subjects.yaml":   "- {kind: User, name: a}",
		"skipped.yaml":    "# +argocd:skip-file-rendering\n{{",
		"README.md":       "# Web",
		".chartshim.yaml": configHeader,
		"more/d.yaml":     oldRole + "d",
		".hidden/e.yaml":  oldRole + "e",
	})
	names := func(stream string) string {
		var found string
		for _, document := range strings.Split(stream, "---\n") {
			var object struct{ Metadata struct{ Name string } }
			if err := yaml.Unmarshal([]byte(document), &object); err != nil || strings.Contains(document, "v1beta1") {
				t.Errorf("%v in:\n%s", err, document)
			}
			found += " " + object.Metadata.Name
		}
		return strings.TrimSpace(found)
	}
	if got := names(generates(t, "", "").exits(0, "Application team_web:", "a.yml: Role/a: api-version", "more was left out").stdout); got != "a b web" {
		t.Errorf("got %s", got)
	}
	if got := names(generates(t, `[{"name":"recurse","string":"true"}]`, "").exits(0).stdout); got != "e a b web d" {
		t.Errorf("with recurse, got %s", got)
	}
	generates(t, `[{"name":"set","map":{"a":"b"}}]`, "").exits(2, "no Chart.yaml")
	generates(t, "", "CHARTSHIM_MAX_STREAM_SIZE=200").exits(2, "larger than the limit")
}

func TestPluginChoosesHowADedupedObjectIsSynced(t *testing.T) {
	inApp(t, testfiles.Files{"web.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n" +
		"spec: {replicas: 2, template: {spec: {containers: [{name: web, env: [{name: A}, {name: A}]}]}}}\n"})
	for parameters, option := range map[string]string{
		"": "Replace=true",
		`[{"name":"dedupe-sync","string":"auto"}]`:        "Replace=true",
		`[{"name":"dedupe-sync","string":"server-side"}]`: "ServerSideApply=true",
	} {
		wantIn(t, generates(t, parameters, "").exits(0).stdout, "sync-options: "+option)
	}
}

func TestPluginShowsARemovedFieldOfAReplacedObject(t *testing.T) {
	digest := func(fields string) string {
		inApp(t, testfiles.Files{"web.yaml": "apiVersion: apps/v1\nkind: DaemonSet\nmetadata:\n  name: web\n" +
			"spec: {" + fields + "template: {spec: {containers: [{name: web, env: [{name: A}, {name: A}]}]}}}\n"})
		_, rest, _ := strings.Cut(generates(t, "", "").exits(0).stdout, "chartshim/manifest-digest:")
		line, _, _ := strings.Cut(rest, "\n")
		return line
	}
	if with, without := digest("minReadySeconds: 1, "), digest(""); with == without || without != digest("") {
		t.Errorf("the digest is %q with the field, and %q without", with, without)
	}
}

func TestAnAppsConfigSaysHowToRenderAndJudge(t *testing.T) {
	inApp(t, testfiles.Files{
		"Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\nkubeVersion: <1.25.0\n",
		"templates/pod.yaml": plainPod + "# by {{ .Capabilities.HelmVersion.Version }}\n",
	})
	generates(t, "", "").exits(2, "ignoreKubeVersion")
	testfiles.WriteIn(t, ".", testfiles.Files{".chartshim.yaml": configHeader + "ignoreKubeVersion: true\nhelmVersion: 4\npodSecurity: restricted\n"})
	wantIn(t, generates(t, "", "").exits(0, "kube-version: lossy", "pod-security: unfixed").stdout, "# by v4")
	wantIn(t, generates(t, "", "CHARTSHIM_HELM_VERSION=3").exits(0).stdout, "# by v3")
	generates(t, "", "CHARTSHIM_IGNORE_KUBE_VERSION=false").exits(2, "requires kubeVersion")
}
