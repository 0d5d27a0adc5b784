package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

const everyAPI = "--runtime-config=api/all=true"

// conversionJudges are servers that serve old versions together with a successor.
// Each judges the cases whose apiVersion and kind match its pattern.
var conversionJudges = []struct {
	release, judges string
	flags           []string
}{
	{
		"1.17", `^(extensions|apps|rbac\S+|scheduling\S+|api\S+)/|Webhook|Lease|v2alpha1|v1alpha1 VolumeAttachment`,
		[]string{everyAPI + ",extensions/v1beta1/deployments=true,extensions/v1beta1/daemonsets=true,extensions/v1beta1/replicasets=true," +
			"extensions/v1beta1/networkpolicies=true,extensions/v1beta1/podsecuritypolicies=true"},
	},
	{"1.20", `flowcontrol\S+v1alpha1`, []string{everyAPI}},
	{
		"1.21", `Ingress|batch/v1beta1|PodDisruptionBudget|EndpointSlice|Event|RuntimeClass|SigningRequest|autoscaling/v2beta1|` +
			`storage\S+v1beta1 (CSIDriver|CSINode|StorageClass|VolumeAttachment)|v1alpha1 CSIStorageCapacity`,
		[]string{everyAPI, "--feature-gates=HPAContainerMetrics=true"},
	},
	{"1.24", `autoscaling/v2beta|flowcontrol\S+v1beta1|v1beta1 CSIStorageCapacity`, []string{"--feature-gates=HPAContainerMetrics=true"}},
	{"1.29", `flowcontrol\S+v1beta[23]`, []string{everyAPI, "KUBE_APISERVER_SERVE_REMOVED_APIS_FOR_ONE_RELEASE=true"}},
	{
		"1.31", `v1(alpha|beta)1 ValidatingAdmissionPolicy|v1alpha1 VolumeAttributesClass`,
		[]string{everyAPI, "--feature-gates=VolumeAttributesClass=true"},
	},
	{
		"1.33", `resource\S+v1alpha3|IPAddress|ServiceCIDR|ClusterTrustBundle`,
		[]string{everyAPI, "--feature-gates=DynamicResourceAllocation=true,DRAPrioritizedList=true,ClusterTrustBundle=true"},
	},
	{
		"1.34", `resource\S+v1beta|v1beta1 VolumeAttributesClass|v1alpha1 MutatingAdmissionPolicy`,
		[]string{everyAPI, "--feature-gates=MutatingAdmissionPolicy=true", "--disable-admission-plugins=StorageObjectInUseProtection"},
	},
}

// TestConversionsMatchTheServers stores each case's object under its old version
// and reads it back under the new. That must be what the server makes of ours.
func TestConversionsMatchTheServers(t *testing.T) {
	t.Parallel()
	documents := caseDocuments(t, "api-version/*")
	for _, judge := range conversionJudges {
		t.Run(judge.release, func(t *testing.T) {
			api := rawAPI{t, harness.Start(t, judge.release, judge.flags...)}
			served := strings.Fields(api.cluster.Kubectl(t, "api-versions").OK())
			pattern := regexp.MustCompile(judge.judges)
			compared := map[string]bool{}
			for _, old := range documents {
				versionKind := old.apiVersion + " " + old.kind
				isStable := strings.HasSuffix(old.apiVersion, "/v1")
				if !isStable && pattern.MatchString(versionKind) && api.collection(old) != "" {
					compared[versionKind] = compareConversion(api, served, old) || compared[versionKind]
				}
			}
			if len(compared) == 0 {
				t.Error("nothing was compared")
			}
			for _, versionKind := range slices.Sorted(maps.Keys(compared)) {
				t.Log(versionKind)
				if !compared[versionKind] {
					t.Errorf("no %s could be compared", versionKind)
				}
			}
		})
	}
}

// compareConversion reports whether it could compare: the old server must accept
// the object, and the conversion must claim to be exact.
func compareConversion(api rawAPI, served []string, old caseDocument) bool {
	t := api.t
	target, err := json.Marshal(jsonObject{
		"apiVersion": "chartshim/v1", "kind": "Capabilities", "kubeVersion": api.cluster.Version,
		"apiVersions": slices.DeleteFunc(slices.Clone(served), func(version string) bool { return version == old.apiVersion }),
	})
	harness.Check(t, err)
	file := filepath.Join(harness.Files(t, map[string]string{"target.json": string(target)}), "target.json")
	ours, exact := old.repaired(t, "--capabilities", file, "--disable=all", "--enable=api-version", "--fail-on=lossy")
	if !exact {
		return false
	}
	collection := api.collection(ours)
	got, accepted := api.call(http.MethodPost, collection+"?dryRun=All", ours.text)
	if _, valid := api.call(http.MethodPost, api.collection(old), old.text); !valid {
		return false
	}
	want, _ := api.call(http.MethodGet, collection+"/"+old.name, "")
	api.remove(collection + "/" + old.name)
	if !accepted {
		t.Errorf("%s is refused as %s: %s", old, ours.apiVersion, got["message"])
		return true
	}
	for _, difference := range jsonDifferences(want, got, "", notConverted) {
		t.Errorf("%s as %s: %s", old, ours.apiVersion, difference)
	}
	return true
}

// notConverted is what the server keeps for itself, and what has to differ: a
// schema is judged by the custom resources that it stores.
var notConverted = regexp.MustCompile(`^\.(status|metadata\.(uid|resourceVersion|creationTimestamp|generation|selfLink|managedFields)|` +
	`metadata\.annotations\.api-approved.*|metadata\.annotations\.deprecated\.daemonset.*|` +
	`spec\.(preserveUnknownFields|versions\[\d+\]\.schema|scaleTargetRef\.apiVersion))$`)

func jsonDifferences(want, got any, path string, ignored *regexp.Regexp) []string {
	if ignored.MatchString(path) {
		return nil
	}
	wantFields, wantIsObject := want.(jsonObject)
	gotFields, gotIsObject := got.(jsonObject)
	wantItems, _ := want.([]any)
	gotItems, _ := got.([]any)
	var found []string
	switch {
	case wantIsObject && gotIsObject || path == ".metadata.annotations":
		keys := slices.AppendSeq(slices.Collect(maps.Keys(wantFields)), maps.Keys(gotFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			found = append(found, jsonDifferences(wantFields[key], gotFields[key], path+"."+key, ignored)...)
		}
	case len(wantItems) > 0 && len(wantItems) == len(gotItems):
		for i := range wantItems {
			found = append(found, jsonDifferences(wantItems[i], gotItems[i], fmt.Sprintf("%s[%d]", path, i), ignored)...)
		}
	case !reflect.DeepEqual(want, got):
		found = append(found, fmt.Sprintf("%s is %v, want %v", path, got, want))
	}
	return found
}

// TestConvertedObjectsAreAccepted sends each case's object that is not unfixed as
// Helm 3 and as Helm 4 would.
func TestConvertedObjectsAreAccepted(t *testing.T) {
	api := rawAPI{t, harness.Shared(t, "1.34")}
	sent := 0
	for _, given := range slices.Concat(caseDocuments(t, "api-version/*"), caseDocuments(t, "stale-body/*")) {
		ours, repaired := given.repaired(t, "--kube-version=1.34", "--fail-on=unfixed")
		if !repaired || ours.text == given.text {
			continue
		}
		sent++
		collection := api.collection(ours)
		if reply, ok := api.call(http.MethodPost, collection+"?dryRun=All&fieldValidation=Strict", ours.text); !ok {
			t.Errorf("%s cannot be created: %s", given, reply["message"])
		}
		if reply, ok := api.call(http.MethodPatch, collection+"/"+ours.name+"?dryRun=All&fieldManager=e2e", ours.text); !ok {
			t.Errorf("%s cannot be applied: %s", given, reply["message"])
		}
	}
	if sent < 100 {
		t.Errorf("only %d objects were repaired", sent)
	}
}

// TestRecoveryFromAChartLabelInTheSelector follows docs/conversions.md.
func TestRecoveryFromAChartLabelInTheSelector(t *testing.T) {
	t.Parallel()
	chart := func(version string) string {
		return harness.Files(t, map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}",
			"templates/web.yaml": `apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: web
spec:
  template:
    metadata:
      labels: {app: web, chart: "web-{{ .Chart.Version }}"}
    spec:
      containers: [{name: web, image: web}]
`,
		})
	}
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		wantSelector := func(want string) {
			if got := helm.Kubectl("get", "deployment/web", "-o=jsonpath={.spec.selector.matchLabels.chart}").OK(); got != want {
				t.Errorf("the selector holds %q, want %q", got, want)
			}
		}
		shim := helm.PostRenderer("--kube-version=1.34")
		helm.Command("install", "web", chart("1.2.3")).With(shim...).OK()
		helm.Command("upgrade", "web", chart("1.2.4")).With(shim...).OK()
		wantSelector("web-1.2.3")

		helm.Kubectl("delete", "deployment", "web", "--cascade=orphan", "--wait=false").OK()
		// The garbage collector would do this.
		helm.Kubectl("patch", "deployment", "web", "--type=merge", `--patch={"metadata":{"finalizers":null}}`).OK()
		helm.Command("upgrade", "web", chart("1.2.4")).With(shim...).OK()
		wantSelector("web-1.2.4")
	})
}
