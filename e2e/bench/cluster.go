//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chartshim/chartshim/e2e/harness"
)

// manyCRDs renders a chart with two custom resources against a real server:
// first with only their two CRDs, and then with a thousand.
func (b *bench) manyCRDs() []row {
	const used, all = 2, 1000
	t := &outsideTest{}
	defer t.end()
	cluster := harness.Start(t, "1.34")
	install := func(first, end, fields int) {
		var text strings.Builder
		for i := first; i < end; i++ {
			fmt.Fprintf(&text, crdHead, i)
			for field := range fields {
				fmt.Fprintf(&text, crdField, field)
			}
		}
		cluster.Kubectl(t, "create", "--validate=false", "-f-").Stdin(text.String()).OK()
		harness.Eventually(t, "the CRDs to be served", func() bool {
			time.Sleep(time.Second)
			return strings.Count(cluster.Command(t, b.chartshim, "capabilities", "--from-cluster").OK(), "/v1/Widget") == end
		})
	}

	chart := filepath.Dir(b.write("widgets/Chart.yaml", "apiVersion: v2\nname: widgets\nversion: 1.0.0\n"))
	for i := range used {
		b.write(fmt.Sprintf("widgets/templates/%d.yaml", i), fmt.Sprintf(widget, i, "v1beta1"))
	}
	template := []string{"template", chart, "--from-cluster", "--kubeconfig", cluster.Kubeconfig}
	live := command{args: append([]string{b.chartshim}, template...)}
	offline := command{args: []string{b.chartshim, "template", chart, "--kube-version", "1.34"}}

	install(0, used, 600)
	few := b.compare(11, live)
	install(used, all, 10)
	if moved := cluster.Command(t, b.chartshim, template...).OK(); strings.Count(moved, "example.com/v1\n") != used {
		t.Fatalf("the chart's schemas were not read:\n%s", moved)
	}
	many := b.compare(11, live, offline, command{args: []string{b.tool("kubectl", "kubectl"), "api-resources", "--kubeconfig", cluster.Kubeconfig}})
	return []row{
		{"1,000 CRDs, two in use: seconds more than with only those two", many[0].wall - few[0].wall, 1, 0.3},
		{"1,000 CRDs, two in use: seconds more than with no cluster", many[0].wall - many[1].wall, 1, 0.3},
		{measure: "1,000 CRDs, two in use: share of kubectl api-resources' time", value: many[0].wall / many[2].wall},
	}
}

// outsideTest has as much of a test as the harness needs to run a server.
type outsideTest struct {
	testing.TB
	cleanups []func()
}

func (t *outsideTest) Helper() {}

func (t *outsideTest) Cleanup(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

func (t *outsideTest) TempDir() string {
	folder := must(os.MkdirTemp("", "chartshim-bench-"))
	t.Cleanup(func() { check(os.RemoveAll(folder)) })
	return folder
}

func (t *outsideTest) Fatal(args ...any) { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *outsideTest) Fatalf(format string, args ...any) {
	t.end()
	log.Fatalf(format, args...)
}

func (t *outsideTest) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
