//go:build unix

package main

import (
	"fmt"
	"log"
	"path/filepath"
	"slices"

	"github.com/chartshim/chartshim/e2e/harness"
)

// upgrades has each Helm upgrade a release by itself, through the wrapper, and with the post-renderer.
func (b *bench) upgrades() []row {
	chart := b.chart
	if chart == "" {
		chart = b.generateChart("sound", 0)
	}
	var rows []row
	for _, major := range []int{3, 4} {
		t := &outsideTest{}
		cluster := harness.Start(t, "1.34")
		helm := b.tool(fmt.Sprint("helm", major), "helm")
		// No pod runs, so no hook would end.
		line := []string{"upgrade", "--install", "bench", chart, "--no-hooks", "--history-max", "3"}
		env := []string{"KUBECONFIG=" + cluster.Kubeconfig, "HELM_BIN=" + helm, "KUBECACHEDIR=" + filepath.Join(t.TempDir(), "cache")}
		postRenderer := b.chartshim
		if major == 4 {
			plugins := t.TempDir()
			b.run(command{args: []string{b.chartshim, "install-plugin", plugins}, env: env})
			postRenderer, env = "chartshim", append(env, "HELM_PLUGINS="+plugins)
		}
		for _, changes := range []bool{false, true} {
			line := append(line, fmt.Sprint("--set=stamped=", changes))
			plain := command{args: append([]string{helm}, line...), env: env}
			b.run(plain)
			ratio := b.slowdown(11, plain, command{args: append([]string{b.chartshim, "helm"}, line...), env: env})
			which := map[bool]string{false: "no", true: "every"}[changes]
			rows = append(rows, row{fmt.Sprintf("an upgrade that changes %s object: times Helm %d's time", which, major), ratio, 1.5, 1.1})
			ratio = b.slowdown(11, plain, command{args: append(slices.Clone(plain.args), "--post-renderer="+postRenderer), env: env})
			rows = append(rows, row{fmt.Sprintf("the same with the post-renderer: times Helm %d's time", major), ratio, 1.5, 1.1})
			log.Print(rows[len(rows)-2], rows[len(rows)-1]) // these take minutes
			if b.chart != "" {                              // only the generated chart knows the value
				break
			}
		}
		t.end()
	}
	return rows
}
