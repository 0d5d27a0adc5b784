package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

const (
	sizeOnly      = "size: {type: integer}"
	sizeAndColour = sizeOnly + ", colour: {type: string}"
	updateCRDs    = "CHARTSHIM_ENABLE=update-crds"
)

// ownWidgets is a kind that only this Helm's namespace uses.
func ownWidgets(helm *harness.Helm) widgetAPI { return widgetAPI{helm.Namespace + ".example.com"} }

func (w widgetAPI) crdName() string    { return "crd/widgets." + w.group }
func (w widgetAPI) objectName() string { return "widgets." + w.group + "/web" }

// chart has the CRD at a path, and one object.
func (w widgetAPI) chart(t *testing.T, path, properties, spec string) string {
	t.Helper()
	return appChart(t, map[string]string{path: w.crd(properties), "templates/widget.yaml": w.object("v1", spec)})
}

func emptyChart(t *testing.T, files map[string]string) string {
	t.Helper()
	files["templates/plain.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }}\n"
	return appChart(t, files)
}

func eachHelmWithWidgets(t *testing.T, test func(t *testing.T, helm *harness.Helm, api widgetAPI)) {
	t.Helper()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) { test(t, helm, ownWidgets(helm)) })
}

func TestANewCRDIsCreatedOnAnUpgrade(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		helm.Command("install", "app", emptyChart(t, map[string]string{})).OK()
		chart := api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1")
		helm.Wrapped("upgrade", "app", chart, "--skip-crds").Fails("Widget")
		wantText(t, helm.Wrapped("upgrade", "app", chart, "--dry-run=server").Run().Stderr, "chart-crds: would fix")
		helm.Kubectl("get", api.crdName()).Fails("NotFound")

		wantText(t, helm.Wrapped("upgrade", "app", chart).Succeeds().Stderr, "chart-crds: fixed")
		wantField(t, helm, api.objectName(), "{.spec.size}", "1")
		helm.Command("upgrade", "app", chart).OK()
	})
}

func TestAStaleCRDIsReportedOrUpdated(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		old, chart := api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1"), api.chart(t, "crds/widget.yaml", sizeAndColour, "size: 1, colour: red")
		helm.Command("install", "app", old).OK()
		helm.Kubectl("annotate", api.crdName(), "example.com/note=kept", "--field-manager=other").OK()
		helm.Wrapped("upgrade", "app", chart).Fails("chart-crds: unfixed", "would drop spec.colour of Widget/web", "update-crds")
		helm.Command("upgrade", "app", chart).With(helm.PostRenderer()...).Fails("would drop spec.colour of Widget/web", "chartshim helm upgrade")
		helm.Wrapped("upgrade", "app", api.chart(t, "crds/widget.yaml", sizeAndColour, "size: 2")).OK()
		helm.Wrapped("upgrade", "app", chart).Env(updateCRDs).OK()
		wantField(t, helm, api.objectName(), "{.spec.colour}", "red")
		wantField(t, helm, api.crdName(), `{.metadata.annotations.example\.com/note}`, "kept")

		// The older CRD would now drop a field in use. Helm 4's install would overwrite it unasked.
		older := emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly)})
		told := helm.Wrapped("install", "other", older).Succeeds().Stderr
		if helm.Major == 4 {
			wantText(t, told, "kept it from Helm 4")
		}
		helm.Wrapped("upgrade", "other", older).Env(updateCRDs).Fails("data-loss: unfixed", "would drop spec.colour")
		wantField(t, helm, api.crdName(), "{..colour.type}", "string")
	})
}

func TestACRDIsNotUpdatedWhereThatWouldHarm(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		helm.Command("install", "app", api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1")).OK()
		refused := func(crd, why string, env ...string) {
			t.Helper()
			chart := appChart(t, map[string]string{"crds/widget.yaml": crd, "templates/widget.yaml": api.object("v1", "size: 1")})
			wantText(t, helm.Wrapped("upgrade", "app", chart).Env(updateCRDs).Env(env...).Succeeds().Stderr, "unfixed", why)
			wantField(t, helm, api.crdName(), "{.metadata.generation}", "1")
		}
		refused(strings.Replace(api.crd(sizeOnly), "name: v1,", "name: v2,", 1), "drops the version v1")
		refused(api.crd(sizeAndColour), "could not be read", "CHARTSHIM_ACCEPT=update-crds", harness.Shared(t, "1.34").Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/customresourcedefinitions") {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		}))
		helm.Kubectl("label", api.crdName(), "kustomize.toolkit.fluxcd.io/name=crds").OK()
		refused(api.crd(sizeAndColour), "another tool's")
	})
}

func TestACRDThatMovesIntoTheTemplatesOutlivesARollback(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	for _, major := range []int{3, 4} {
		// Before and after each of the three writes. The last point is past them, so that run is not stopped.
		for point := range 7 {
			t.Run(fmt.Sprint("helm", major, " point", point), func(t *testing.T) {
				t.Parallel()
				helm := harness.NewHelm(t, major, cluster)
				api := ownWidgets(helm)
				helm.Command("install", "app", api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1")).OK()
				uid := helm.Kubectl("get", api.objectName(), "-o=jsonpath={.metadata.uid}").OK()
				upgrade := []string{"upgrade", "app", api.chart(t, "templates/crd.yaml", sizeAndColour, "size: 2, colour: red")}
				if result, stopped := helm.Killed(t, point, nil, upgrade...); stopped != (point < 6) {
					t.Fatalf("stopped is %v\n%s", stopped, result.Stderr)
				}
				for range 2 {
					helm.Wrapped(upgrade...).OK()
					wantField(t, helm, api.objectName(), "{.spec.size} {.spec.colour}", "2 red")
				}
				helm.Command("rollback", "app", "1").OK()
				wantField(t, helm, api.objectName(), "{.metadata.uid}", uid)
				helm.Command("uninstall", "app").OK()
				wantField(t, helm, api.crdName(), "{.metadata.deletionTimestamp}", "")
			})
		}
	}
}

func TestAnUpgradeIsStoppedAroundEachCRDWrite(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	for point := range 4 {
		t.Run(fmt.Sprint("point", point), func(t *testing.T) {
			t.Parallel()
			helm := harness.NewHelm(t, 4, cluster)
			api, added := ownWidgets(helm), widgetAPI{"added." + ownWidgets(helm).group}
			helm.Command("install", "app", api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1")).OK()
			upgrade := []string{"upgrade", "app", appChart(t, map[string]string{
				"crds/widgets.yaml":      api.crd(sizeAndColour) + added.crd(sizeOnly),
				"templates/widgets.yaml": api.object("v1", "size: 1, colour: red") + added.object("v1", "size: 3"),
			})}
			if result, stopped := helm.Killed(t, point, []string{updateCRDs}, upgrade...); !stopped {
				t.Fatalf("not stopped\n%s", result.Stderr)
			}
			helm.Wrapped(upgrade...).Env(updateCRDs).OK()
			wantField(t, helm, api.objectName(), "{.spec.colour}", "red")
			wantField(t, helm, added.objectName(), "{.spec.size}", "3")
		})
	}
}

func TestAHelm2CRDHookIsInstalled(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		hook := strings.Replace(api.crd(sizeOnly), "metadata: {", "metadata: {annotations: {helm.sh/hook: crd-install}, ", 1)
		chart := appChart(t, map[string]string{"templates/crd.yaml": hook, "templates/widget.yaml": api.object("v1", "size: 1")})
		helm.Wrapped("install", "app", chart).OK()
		helm.Wrapped("upgrade", "app", chart).OK()
		wantField(t, helm, api.objectName(), "{.spec.size}", "1")
	})
}

func TestAReleaseOutlivesItsCustomVersion(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		serve := func(old bool) {
			helm.Kubectl("apply", "-f-").Stdin(api.withOld(sizeOnly, old, false)).OK()
			harness.Eventually(t, "discovery to follow", func() bool {
				served := helm.Kubectl("api-versions").OK()
				return strings.Contains(served, api.group+"/v1\n") && strings.Contains(served, api.group+"/v1beta1") == old
			})
		}
		chart := func(spec string) string {
			return appChart(t, map[string]string{"templates/widget.yaml": api.object("v1beta1", spec)})
		}
		serve(true)
		helm.Command("install", "app", chart("size: 1")).OK()
		uid := helm.Kubectl("get", api.objectName(), "-o=jsonpath={.metadata.uid}").OK()
		serve(false)

		helm.Wrapped("upgrade", "app", chart("colour: red")).Fails("custom-version: unfixed", "spec.colour")
		wantText(t, helm.Wrapped("upgrade", "app", chart("size: 2")).Succeeds().Stderr, "custom-version: fixed")
		wantField(t, helm, api.objectName(), "{.metadata.uid} {.spec.size}", uid+" 2")
		helm.Wrapped("rollback", "app", "1").OK()
		wantField(t, helm, api.objectName(), "{.metadata.uid} {.spec.size}", uid+" 1")
		helm.Wrapped("uninstall", "app").OK()
		helm.Kubectl("get", api.objectName()).Fails("NotFound")
	})
}

func TestAnAdoptedCRDSurvivesWhatTakesItsMarksOff(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		const policy = `{.metadata.annotations.helm\.sh/resource-policy}`
		inCRDs, inTemplates := api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1"), api.chart(t, "templates/crd.yaml", sizeOnly, "size: 2")
		helm.Command("install", "app", inCRDs).OK()
		helm.Wrapped("upgrade", "app", inTemplates).OK()
		helm.Wrapped("install", "other", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly)})).OK()
		wantField(t, helm, api.crdName(), policy, "keep")

		for _, back := range [][]string{{"rollback", "app", "1"}, {"upgrade", "app", inCRDs}} {
			helm.Command("upgrade", "app", inTemplates).OK()
			helm.Kubectl("annotate", api.crdName(), "helm.sh/resource-policy-").OK()
			helm.Wrapped(back...).OK()
			wantField(t, helm, api.crdName(), policy+"{.metadata.deletionTimestamp}", "keep")
			wantField(t, helm, api.objectName(), "{.spec.size}", "1")
		}
	})
}

// withOld is the CRD with a second version, v1beta1.
func (w widgetAPI) withOld(old string, served, storage bool) string {
	return strings.Replace(w.crd(sizeOnly), "storage: true", fmt.Sprint("storage: ", !storage), 1) + fmt.Sprintf(
		"    - {name: v1beta1, served: %v, storage: %v, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}\n", served, storage, old)
}

func TestAFieldInUseCountsInEveryStoredVersion(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		helm.Command("install", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.withOld(sizeAndColour, true, true)})).OK()
		helm.Kubectl("create", "-f-").Stdin(api.object("v1beta1", "colour: red")).OK()
		helm.Kubectl("apply", "--server-side", "--force-conflicts", "-f-").Stdin(api.withOld(sizeAndColour, true, false)).OK()
		chart := emptyChart(t, map[string]string{"crds/widget.yaml": api.withOld(sizeOnly, true, false)})
		helm.Wrapped("upgrade", "app", chart).Env(updateCRDs).Fails("data-loss: unfixed", "would drop spec.colour")
	})
}

func TestACRDInAHookAndATemplateIsHelms(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		hook := strings.Replace(api.crd(sizeOnly), "metadata: {", "metadata: {annotations: {helm.sh/hook: crd-install}, ", 1)
		helm.Wrapped("install", "app", appChart(t, map[string]string{"templates/hook.yaml": hook, "templates/crd.yaml": api.crd(sizeOnly)})).OK()
		wantField(t, helm, api.crdName(), `{.metadata.annotations.meta\.helm\.sh/release-name}`, "app")
	})
}

func TestANewCRDExcusesNoOtherKindOfItsGroup(t *testing.T) {
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.34"))
	api := ownWidgets(helm)
	helm.Command("install", "app", api.chart(t, "crds/widget.yaml", sizeOnly, "size: 1")).OK()
	gadgets := strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(api.crd(sizeOnly))
	chart := appChart(t, map[string]string{"crds/both.yaml": api.crd(sizeAndColour) + gadgets, "templates/widget.yaml": api.object("v1", "colour: red")})
	helm.Wrapped("upgrade", "app", chart).Fails("before its first write")
	helm.Kubectl("get", "crd/gadgets."+api.group).Fails("NotFound")
}

func TestForceReplaceOverwritesNoCRDInUse(t *testing.T) {
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.34"))
	api := ownWidgets(helm)
	helm.Command("install", "app", api.chart(t, "crds/widget.yaml", sizeAndColour, "size: 1, colour: red")).OK()
	older := emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly)})
	helm.Wrapped("install", "other", older, "--force-replace").Env("CHARTSHIM_FAIL_ON=lossy").Fails("kept it from Helm 4")
	wantField(t, helm, api.crdName(), "{..colour.type}", "string")
}

func TestHelm4UpgradesAcrossARenamedField(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	helm := harness.NewHelm(t, 4, cluster)
	api := ownWidgets(helm)
	chart := func(version, spec string) string {
		return appChart(t, map[string]string{"templates/widget.yaml": api.object(version, spec)})
	}
	old := api.crd(sizeAndColour)
	api.install(t, cluster, sizeAndColour)
	helm.Command("install", "app", chart("v1", "size: 1, colour: red")).OK()

	_, version, _ := strings.Cut(api.crd(sizeOnly+", shade: {type: string}"), "  versions:\n")
	retired := strings.Replace(old, "served: true, storage: true", "served: false, storage: false", 1)
	helm.Kubectl("apply", "-f-").Stdin(retired + strings.Replace(version, "name: v1", "name: v2", 1)).OK()
	harness.Eventually(t, "v2 to take the place of v1", func() bool {
		served := cluster.Command(t, harness.Chartshim(t), "capabilities", "--from-cluster").OK()
		return strings.Contains(served, api.group+"/v2/Widget") && !strings.Contains(served, api.group+"/v1/Widget")
	})
	for range 2 {
		helm.Wrapped("upgrade", "app", chart("v2", "size: 3, shade: blue")).OK()
		wantField(t, helm, "widgets.v2."+api.group+"/web", "{.spec}", `{"shade":"blue","size":3}`)
	}
}

func TestACRDsSharedSchemaChangesOnAnOldServer(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, "1.21")
	for _, folder := range []string{"templates", "crds"} {
		helm := harness.NewHelm(t, 3, cluster)
		api := ownWidgets(helm)
		chart := func(properties string) string {
			return emptyChart(t, map[string]string{folder + "/crd.yaml": manifestOf("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "widgets."+api.group,
				"spec: {group: "+api.group+", version: v1, scope: Namespaced, names: {kind: Widget, plural: widgets}, preserveUnknownFields: false, "+
					"validation: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {"+properties+"}}}}}}")})
		}
		helm.Command("install", "app", chart(sizeOnly)).OK()
		if told := helm.Wrapped("upgrade", "app", chart(sizeOnly)).Env(updateCRDs).Succeeds().Stderr; strings.Contains(told, "update-crds") {
			t.Errorf("a CRD of %s/ that has not changed counts as stale:\n%s", folder, told)
		}
		upgraded := chart(sizeAndColour)
		if folder == "crds" { // Helm checks the new field against the server's OpenAPI document
			harness.Eventually(t, "the old schema to be published", func() bool {
				return strings.Contains(helm.Kubectl("get", "--raw=/openapi/v2").OK(), helm.Namespace+".v1.Widget")
			})
			harness.Check(t, os.WriteFile(filepath.Join(upgraded, "templates", "widget.yaml"), []byte(api.object("v1", "colour: red")), 0o600))
		}
		helm.Wrapped("upgrade", "app", upgraded).Env(updateCRDs).OK()
		wantField(t, helm, api.crdName(), "{..colour.type}", "string")
	}
}

func TestTheWrapperSeesTheDependenciesThatHelmFetches(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		chart := func(api widgetAPI) string {
			return filepath.Join(harness.Files(t, map[string]string{
				"app/Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]}",
				"app/crds/role.yaml":        "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: early, namespace: " + helm.Namespace + "}}",
				"app/templates/widget.yaml": api.object("v1", "size: 1"),
				"db/Chart.yaml":             "{apiVersion: v2, name: db, version: 1.0.0}",
				"db/crds/widget.yaml":       api.crd(sizeOnly),
			}), "app")
		}
		for _, api := range []widgetAPI{api, {"new." + api.group}} {
			helm.Wrapped("upgrade", "--install", "app", chart(api), "--dependency-update").OK()
			wantField(t, helm, api.objectName(), "{.spec.size}", "1")
		}
		helm.Kubectl("get", "role/early").OK()
	})
}
