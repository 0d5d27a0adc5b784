package e2e

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestTheWrapperAppliesAPatchOnce(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		folder := harness.Files(t, map[string]string{".chartshim.yaml": `apiVersion: chartshim/v1
kind: Config
failOn: unfixed
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "MINE", "value": "y"}}]'
  - target: {kind: Role}
    patch: '[{"op": "add", "path": "/rules/0/verbs/-", "value": "list"}]'
`})
		const names = "{..env[*].name}"
		chart := appChart(t, map[string]string{
			"values.yaml": "level: debug\n", "templates/web.yaml": webDeployment(levelOnce), "templates/hook.yaml": oldRoleHook("setup", "pre-install,pre-upgrade,pre-rollback"),
		})
		for _, command := range [][]string{{"install", "app", chart}, {"upgrade", "app", chart, "--set=level=warn"}, {"rollback", "app", "1"}} {
			helm.Wrapped(command...).Dir(folder).OK()
			wantField(t, helm, "deployment/web", names, "OTHER LEVEL MINE")
			wantField(t, helm, "role/setup", "{.rules[0].verbs[*]}", "get list")
		}
		helm.Wrapped("upgrade", "app", envChart(t, levelOnce)).Dir(folder).Fails("patch: unfixed", "patches[1]")
	})
}

func TestTheWrapperRendersWhatAGoneAPIHides(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := emptyChart(t, map[string]string{"templates/cron.yaml": "{{- if .Capabilities.APIVersions.Has \"batch/v1beta1\" }}\n" + oldCronJob + "{{- end }}\n"})
		wantText(t, helm.Wrapped("install", "app", chart).Succeeds().Stderr, "CronJob/tidy: gated-object: advice")
		helm.Kubectl("get", "cronjob/tidy").Fails("NotFound")
		helm.Wrapped("upgrade", "app", chart).Env("CHARTSHIM_ENABLE=gated-object").OK()
		wantField(t, helm, "cronjob/tidy", "{.spec.schedule}", "0 3 * * *")

		secret := emptyChart(t, map[string]string{"templates/secret.yaml": `{{- if .Capabilities.APIVersions.Has "batch/v1beta1" }}
{apiVersion: v1, kind: Secret, metadata: {name: kept}, data: {{ (lookup "v1" "Secret" .Release.Namespace "kept").data | toJson }} }
{{- end }}`})
		helm.Wrapped("upgrade", "app", secret).Env("CHARTSHIM_ENABLE=gated-object", "CHARTSHIM_FAIL_ON=unfixed").Fails("Secret/kept: gated-object: unfixed", "lookup")
	})
}

func TestNoPatchIsDroppedUnseen(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		const label = `patch: "[{\"op\": \"add\", \"path\": \"/metadata/labels\", \"value\": {\"mine\": \"yes\"}}]"`
		chart := emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly), "templates/hook.yaml": oldRoleHook("later", "pre-delete")})
		helm.Wrapped("install", "app", chart, "--no-hooks").Dir(patchConfig(t, "{release: app, target: {kind: Role}, "+label+"}")).OK()
		wantText(t, helm.Command("get", "hooks", "app").OK(), "mine")

		onCRD := patchConfig(t, "{target: {kind: CustomResourceDefinition}, "+label+"}")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).Fails("patch: unfixed", "update-crds")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).Env(updateCRDs).OK()
		wantField(t, helm, api.crdName(), "{.metadata.labels.mine}", "yes")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).OK()
	})
}

func patchConfig(t *testing.T, patches string) (folder string) {
	t.Helper()
	return harness.Files(t, map[string]string{".chartshim.yaml": "apiVersion: chartshim/v1\nkind: Config\nfailOn: unfixed\npatches: [" + patches + "]\n"})
}

// Under Helm 3 it would reach the post-renderer as an ordinary object, and be patched again.
func TestAHookThatAPatchWouldMakeOrdinaryIsNotPatchedTwice(t *testing.T) {
	t.Parallel()
	helm := harness.NewHelm(t, 3, harness.Shared(t, "1.34"))
	config := patchConfig(t, `{target: {kind: Role}, patch: '[{"op": "add", "path": "/rules/0/verbs/-", "value": "list"}, {"op": "remove", "path": "/metadata/annotations"}]'}`)
	chart := emptyChart(t, map[string]string{"templates/hook.yaml": strings.Replace(oldRoleHook("setup", "pre-install"), "v1beta1", "v1", 1)})
	wantText(t, helm.Wrapped("install", "app", chart).Dir(config).Env("CHARTSHIM_FAIL_ON=never").Succeeds().Stderr, "Role/setup: patch: unfixed", "out of reach")
	wantField(t, helm, "role/setup", "{.rules[0].verbs[*]}", "get")
}

func TestAPatchReachesACRDInstallHook(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		hook := strings.Replace(api.crd(sizeOnly), "metadata: {", "metadata: {annotations: {helm.sh/hook: crd-install}, ", 1)
		chart := appChart(t, map[string]string{"templates/crd.yaml": hook, "templates/widget.yaml": api.object("v1", "size: 1")})
		config := patchConfig(t, `{target: {kind: CustomResourceDefinition}, patch: '[{"op": "add", "path": "/metadata/annotations/team", "value": "shop"}]'}`)
		helm.Wrapped("install", "app", chart).Dir(config).OK()
		wantField(t, helm, api.crdName(), "{.metadata.annotations.team}", "shop")
	})
}

func TestAPatchOfOneReleaseTakesOutWhatHelmWouldRefuse(t *testing.T) {
	eachHelmWithWidgets(t, func(t *testing.T, helm *harness.Helm, api widgetAPI) {
		helm.Major3().Command("install", "app", envChart(t, levelTwice)).OK()
		chart := appChart(t, map[string]string{"values.yaml": "level: debug", "templates/web.yaml": webDeployment(levelTwice), "templates/widget.yaml": api.object("v1", "size: 1")})
		config := patchConfig(t, `{release: app, target: {kind: Widget}, patch: "{$patch: delete, apiVersion: any/v1, kind: Widget, metadata: {name: web}}"}`)
		helm.Wrapped("upgrade", "app", chart).Dir(config).OK()
		wantLevels(t, helm, "debug")
	})
}
