package checks

import (
	"encoding/base64"
	"maps"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

func destructiveHook() check {
	return check{
		Rule: engine.Rule{
			Name:    destructiveHookName,
			Summary: "Stops a run whose hook would delete an existing namespace, PVC or kept Secret",
			Doc: "By default, Helm deletes a hook's object before each run of the hook, even with `helm.sh/resource-policy: keep`. This rule " +
				"stops the run if that object is a Namespace, a PVC, a PersistentVolume, a kept Secret whose data would change, or another " +
				"release's.",
			Link: "https://helm.sh/docs/topics/charts_hooks/#hook-deletion-policies",
		},
		changes: func(r *Run, changes []*change.Change) (findings []engine.Finding) {
			for _, c := range changes {
				if c.By != change.Hook || !c.Deletes() || !r.runs(destructiveHookName, c.Object) {
					continue
				}
				switch loss := r.whatHookLoses(c); {
				case loss == "":
				case c.OnFailure == change.Atomic:
					findings = append(findings, c.Finding(destructiveHookName, engine.Unfixed,
						"if this run fails, then the rollback starts this stored hook: "+loss+"; leave out "+change.Atomic).Stopping())
				default:
					findings = append(findings, c.Finding(destructiveHookName, engine.Unfixed, loss+"; switch the hook off "+inValues+", or pass --no-hooks").Stopping())
				}
			}
			return findings
		},
	}
}

func (r *Run) whatHookLoses(c *change.Change) string {
	const deletes = "it exists, and Helm deletes a hook's object, so "
	holdsData := c.Is("Namespace", object.PVC, "PersistentVolume")
	switch {
	case c.Before == nil && holdsData && r.Operation != action.Uninstall:
		return "it could not be read, and if it exists, Helm deletes it with all that is in it: " + c.Unread
	case c.Before == nil:
	case c.Before.IsOfOtherRelease(r.Release):
		return deletes + c.Before.Release().String() + " would lose it"
	case holdsData && (r.Operation != action.Uninstall || c.Is("Namespace")):
		return deletes + "all that is in it would be lost"
	case c.Is("Secret") && (c.Before.Kept() || c.Kept()) && (c.After == nil || !maps.Equal(secretData(c.Before.Root), secretData(c.After))):
		return deletes + "its data would be lost, though it has " + object.ResourcePolicyAnnotation + ": keep"
	}
	return ""
}

// secretData returns a Secret's data as the server stores it.
func secretData(secret *tree.Node) map[string]string {
	data := map[string]string{}
	for key, value := range secret.Get("data").Fields() {
		data[key] = strings.Join(strings.Fields(value.Text()), "")
	}
	for key, value := range secret.Get("stringData").Fields() {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value.Text()))
	}
	return data
}
