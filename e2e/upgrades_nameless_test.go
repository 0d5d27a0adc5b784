package e2e

import (
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestANamelessPullSecretBlocksNoUpgrade(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		withSecrets := func(list string) string {
			return appChart(t, map[string]string{"templates/web.yaml": deploymentWith("", "imagePullSecrets: "+list)})
		}
		for _, c := range []struct{ next, want string }{{"[{name: null}]", ""}, {`[{name: ""}, {name: pull}]`, `[{"name":"pull"}]`}} {
			helm.Major3().Command("install", "app", withSecrets("[{name: null}]")).OK()
			helm.Major3().Command("upgrade", "app", withSecrets("[{name: null}]")).Fails("merge key")
			wantText(t, helm.Program(harness.Chartshim(t), "scan", "--output=json", "--namespace", helm.Namespace).Run().Stdout, `"needsChartshim": true`)
			for range 2 {
				helm.Wrapped("upgrade", "app", withSecrets(c.next)).OK()
				wantField(t, helm, "deployment/web", "{..imagePullSecrets}", c.want)
			}
			helm.Wrapped("uninstall", "app").OK()
		}
	})
}
