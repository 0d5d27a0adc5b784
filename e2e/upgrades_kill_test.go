package e2e

import (
	"fmt"

	"github.com/chartshim/chartshim/e2e/harness"
)

// killStories kill a replacement before and after each of its writes, with the Helms in turn. The new
// pods never start, and none is rolled unasked, so the old ones must all be there at the end.
func killStories() []upgradeStory {
	const onDelete = "updateStrategy: {type: OnDelete},"
	var stories []upgradeStory
	for i, c := range []struct {
		kind, old, updated string
		// writes are the copy, the deletion, a label for each dependent, and the copy's deletion.
		writes     int
		path, want string
	}{
		{
			kind: "Deployment", old: versioned("Deployment", "1", ""), updated: workloadOf("Deployment", "app: web, version: v2", harness.StuckImage, ""),
			writes: 4, path: "{.spec.selector.matchLabels.version} {.status.replicas} {.status.readyReplicas}", want: "v2 2 1",
		},
		{
			kind: "StatefulSet", old: versioned("StatefulSet", "1", onDelete+claimsOf("1Gi")), updated: versioned("StatefulSet", "2", onDelete+claimsOf("2Gi")),
			writes: 5, path: "{..storage} {.status.readyReplicas}", want: "2Gi 1",
		},
		{
			kind: "Service", old: serviceOf("ports: [{port: 80}]"), updated: serviceOf("clusterIP: None, ports: [{port: 80}]"),
			writes: 3, path: "{.spec.clusterIP}", want: "None",
		},
	} {
		for point := range 2 * c.writes {
			stories = append(stories, upgradeStory{name: fmt.Sprint("killed ", c.kind, " ", point), only: 3 + (point+i)%2, play: func(r *releaseRig) {
				const held = "{range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp};{end}"
				r.install(c.old)
				if c.kind != "Service" {
					r.await(c.kind+"/web", "{.status.readyReplicas}", "1")
				}
				survivors := func() string {
					return r.Kubectl("get", "pods,pvc", "--selector=app=web", "-o=jsonpath="+held).OK()
				}
				before, upgrade := survivors(), []string{"upgrade", "app", r.chart(c.updated)}
				if result, reached := r.Killed(r.t, point, []string{replacing}, upgrade...); !reached {
					r.t.Fatalf("the run has fewer writes:\n%s", result.Stderr)
				}
				r.Wrapped(upgrade...).Env(replacing).OK()
				r.await(c.kind+"/web", c.path, c.want)
				wantText(r.t, survivors(), before)
				r.wantNoCopies()
			}})
		}
	}
	return stories
}
