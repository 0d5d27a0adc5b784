package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func levelInForce(helm *harness.Helm) string {
	levels := strings.Fields(helm.Kubectl("get", "deployment/web", "-o=jsonpath="+levelPath).OK())
	return strings.Join(levels[max(len(levels)-1, 0):], "")
}

// After each stop a person goes on in one of three ways. The wrapper then has to put right whatever plain Helm did.
func TestTheWrapperIsStoppedAtEachWrite(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	for _, major := range []int{3, 4} {
		for name, env := range map[string]string{"same chart": levelTwice, "fixed chart": levelOnce} {
			t.Run(fmt.Sprint("helm", major, " ", name), func(t *testing.T) {
				t.Parallel()
				old, chart := envChart(t, levelTwice), envChart(t, env)
				upgrade := []string{"upgrade", "app", chart, "--set=level=warn"}
				const points = 2 * 3 // around the backup, the record and the live object
				for point := range points + 1 {
					for _, then := range [][]string{nil, upgrade, {"rollback", "app", "1"}} {
						helm := harness.NewHelm(t, major, cluster)
						helm.Major3().Command("install", "app", old).OK()
						result, stopped := helm.Killed(t, point, nil, upgrade...)
						if stopped != (point < points) {
							t.Fatalf("point %d: stopped is %v\n%s", point, stopped, result.Stderr)
						}
						if !stopped {
							break
						}
						wantText(t, result.Stderr, "run it again", "plain Helm can make the first of two values the effective one", "Deployment/web")
						if got := levelInForce(helm); got != "debug" {
							t.Fatalf("point %d: the stop itself leaves %q in force", point, got)
						}
						if then != nil {
							helm.Command(then...).OK()
						}
						helm.Wrapped(upgrade...).OK()
						wantLevels(t, helm, "warn")
						if then == nil {
							helm.Wrapped("rollback", "app", "1").OK()
							wantLevels(t, helm, "debug")
						}
					}
				}
			})
		}
	}
}

func TestNoWriteIsMadeUnlessAllCanBe(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		helm.Major3().Command("install", "app", envChart(t, levelTwice)).OK()
		before := objectVersions(helm)
		helm.Wrapped("upgrade", "app", envChart(t, levelOnce)).Env(refusing(t, cluster, "PATCH", "/deployments/web")).Fails("the server refuses their merge", "before its first write")

		// No controller counts here. There is room for the backup, but not for Helm's own record after it.
		helm.Kubectl("create", "quota", "tight", "--hard=secrets=2").OK()
		helm.Kubectl("patch", "quota/tight", "--subresource=status", `--patch={"status":{"hard":{"secrets":"2"},"used":{"secrets":"1"}}}`).OK()
		helm.Wrapped("upgrade", "app", envChart(t, levelOnce)).Fails("ResourceQuota tight", "raise secrets to 3")
		if after := objectVersions(helm); after != before {
			t.Errorf("from %s\nto   %s", before, after)
		}
	})
}
