package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// TestRemovedGates gives each pinned kube-scheduler every gate that it or an older
// one lists. It must know each that the repair keeps, and refuse each that it drops.
func TestRemovedGates(t *testing.T) {
	t.Parallel()
	pins, err := os.ReadFile(harness.Path(".ci/tools.txt"))
	harness.Check(t, err)
	var (
		listed = regexp.MustCompile(`(\w+)=true\|false \(\w+ - default=(\w+)\)`)
		locked = regexp.MustCompile(`cannot set feature gate (\w+) to \w+, feature is locked to (true|false)`)
		gates  = map[string]string{}
		tried  int
	)
	flag := func() string {
		var settings []string
		for _, name := range slices.Sorted(maps.Keys(gates)) {
			settings = append(settings, name+"="+gates[name])
		}
		return "--feature-gates=" + strings.Join(settings, ",")
	}
	for _, pin := range regexp.MustCompile(`(?m)^(kubernetes-1\.\d+) +kubernetes-server +(\S+)`).FindAllStringSubmatch(string(pins), -1) {
		scheduler, version := harness.Tool(t, pin[1], "kube-scheduler"), pin[2]
		// With --version it checks its flags, and starts nothing.
		start := func(flag string) harness.Result { return harness.Command(t, scheduler, flag, "--version").Run() }
		for _, gate := range listed.FindAllStringSubmatch(harness.Command(t, scheduler, "--help").OK(), -1) {
			gates[gate[1]] = gate[2]
		}
		pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: s}, spec: {containers: [{name: s, image: 'kube-scheduler:v%s', command: [kube-scheduler, '%s']}]}}", version, flag())
		repaired := harness.Command(t, harness.Chartshim(t), "--kube-version", version, "--disable=all", "--enable=scheduler-config").Stdin(pod).OK()

		for name, value := range gates {
			if regexp.MustCompile(`[=,]` + name + `=`).MatchString(repaired) {
				continue
			}
			if got := start("--feature-gates=" + name + "=" + value); !strings.Contains(got.Stdout+got.Stderr, "unrecognized feature gate: "+name) {
				t.Errorf("%s was dropped, but %s does not refuse it", name, version)
			}
			delete(gates, name)
			tried++
		}
		for got := start(flag()); got.Code != 0; got = start(flag()) {
			lock := locked.FindStringSubmatch(got.Stdout + got.Stderr)
			if lock == nil {
				t.Fatalf("%s refuses the gates that were kept: %s", version, regexp.MustCompile(`unrecognized.*|$`).FindString(got.Stdout+got.Stderr))
			}
			gates[lock[1]] = lock[2]
		}
	}
	if t.Logf("%d dropped gates were refused", tried); tried == 0 {
		t.Error("no gate was dropped")
	}
}
