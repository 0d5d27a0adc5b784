package e2e

import (
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestTheWrapperAppliesAPatchOnce(t *testing.T) {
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
		config := func(patch string) string {
			return harness.Files(t, map[string]string{".chartshim.yaml": "apiVersion: chartshim/v1\nkind: Config\nfailOn: unfixed\npatches: [" + patch + "]\n"})
		}
		const label = `patch: "[{\"op\": \"add\", \"path\": \"/metadata/labels\", \"value\": {\"mine\": \"yes\"}}]"`
		chart := emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly), "templates/hook.yaml": oldRoleHook("later", "pre-delete")})
		helm.Wrapped("install", "app", chart, "--no-hooks").Dir(config("{release: app, target: {kind: Role}, " + label + "}")).OK()
		wantText(t, helm.Command("get", "hooks", "app").OK(), "mine")

		onCRD := config("{target: {kind: CustomResourceDefinition}, " + label + "}")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).Fails("patch: unfixed", "update-crds")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).Env(updateCRDs).OK()
		wantField(t, helm, api.crdName(), "{.metadata.labels.mine}", "yes")
		helm.Wrapped("upgrade", "app", chart).Dir(onCRD).OK()
	})
}
