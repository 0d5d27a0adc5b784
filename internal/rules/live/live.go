// Package live names and explains the rules that need more than a stream: the
// cluster's objects, or a chart. internal/helm/upgrade carries most of them out.
package live

import (
	"fmt"

	"github.com/chartshim/chartshim/internal/engine"
)

// The rules' names.
const (
	KubeVersionName      = "kube-version"
	OwnershipName        = "ownership"
	FieldConflictName    = "field-conflict"
	ImmutableFieldName   = "immutable-field"
	ReplaceImmutableName = "replace-immutable"
	ServerRefusalName    = "server-refusal"
	DestructiveHookName  = "destructive-hook"
)

var needsCluster = engine.Needs{Cluster: true}

// KubeVersion stands for the findings of UnmetKubeVersion.
func KubeVersion() engine.Rule {
	return engine.Rule{
		Name:    KubeVersionName,
		Summary: "Reports a chart's kubeVersion that --ignore-kube-version has passed over",
		Doc: "Helm refuses a chart whose `kubeVersion` leaves out the cluster, which is often only a ceiling that nobody raised. " +
			"With `--ignore-kube-version` the chart is rendered all the same, and still sees the true version. That is `lossy`, since its author does not vouch for the result.",
		Link:  "https://helm.sh/docs/topics/charts/#the-kubeversion-field",
		Needs: engine.Needs{Chart: true},
	}
}

// UnmetKubeVersion is the finding for a chart whose constraint was passed over.
func UnmetKubeVersion(chart, constraint string, minor int) engine.Finding {
	return engine.Finding{
		Rule: KubeVersionName, Outcome: engine.Lossy, Ref: engine.Ref{Kind: "Chart", Name: chart}, Source: chart + "/Chart.yaml",
		Message: fmt.Sprintf("the chart requires kubeVersion %s, and was rendered for 1.%d all the same, as --ignore-kube-version asks", constraint, minor),
	}
}

// Ownership reports an object that exists and is not the release's.
func Ownership() engine.Rule {
	return engine.Rule{
		Name:    OwnershipName,
		Summary: "Reports an object that exists and is not the release's",
		Doc: "Helm refuses to install an object that exists without its release's marks: `invalid ownership metadata`. " +
			"This rule names every such object in one run, with the release that has it, and stops the run. `--take-ownership` lets Helm take them over.",
		Link:  "https://helm.sh/docs/helm/helm_upgrade/",
		Needs: needsCluster,
	}
}

// FieldConflict leaves a field to its other manager.
func FieldConflict() engine.Rule {
	return engine.Rule{
		Name:    FieldConflictName,
		Summary: "Leaves to another manager a field that the chart did not change",
		Doc: "Server-side apply refuses an object in which another manager owns a field and has set it otherwise, such as `replicas` or a `caBundle`. " +
			"Where the chart has not changed that field, this rule leaves it out of the release, as `lossy`, so the other manager's value stays. " +
			"The live value is never copied into the release.\n\n" +
			"It is `unfixed`, and stops the run, where the chart changes the field, now or in a later upgrade, or where a person set it with kubectl, scaling aside. " +
			"`--force-conflicts` puts the chart's value in force, and switches that part of the rule off.\n\n" +
			"A container that the chart drops stays behind with no image if another manager owns a field in it, with or without that flag. " +
			"The rule has it removed whole, as Helm 3 would, which is `lossy`.",
		Link:  "https://kubernetes.io/docs/reference/using-api/server-side-apply/#conflicts",
		Needs: needsCluster,
	}
}

// ImmutableField keeps a live value that cannot change.
func ImmutableField() engine.Rule {
	return engine.Rule{
		Name:    ImmutableFieldName,
		Summary: "Keeps the live value of a field that cannot change, where that means the same",
		Doc: "The server says, in a dry run, which changes it refuses. This rule keeps a workload's live selector where the new pods have its labels or can also carry them, " +
			"and the labels of a StatefulSet's claim templates. It does so only if every Service, PodDisruptionBudget, NetworkPolicy, autoscaler and affinity of the chart " +
			"still selects what the chart meant.\n\n" +
			"It also clears what the server itself left behind and now refuses, such as `rollingUpdate` under the strategy `Recreate`.\n\n" +
			"Any other change that the server would take only in a new object is `unfixed`, and stops the run before the first write.",
		Link:  "https://kubernetes.io/docs/concepts/workloads/controllers/deployment/#label-selector-updates",
		Needs: needsCluster,
	}
}

// ReplaceImmutable replaces an object that cannot be changed.
func ReplaceImmutable() engine.Rule {
	return engine.Rule{
		Name:    ReplaceImmutableName,
		Summary: "Replaces an object that cannot be changed, and leaves its pods running",
		Doc: "Where `immutable-field` can keep no value, this rule deletes the object, so that Helm makes exactly the chart's. " +
			"It covers workloads, Jobs, Pods, Services, role bindings, StorageClasses, ConfigMaps and Secrets, and objects with duplicates that cannot be merged. " +
			"A workload's pods and claims stay, and the new workload adopts the pods and rolls them. The finding is `lossy`, and says what differs.\n\n" +
			"It never deletes a claim, a volume, a namespace, a CRD, an unfinished Job, or a binding that may give this user their rights. " +
			"If Helm then fails, the old object is put back.",
		Link:  "https://kubernetes.io/docs/tasks/administer-cluster/use-cascading-deletion/#set-orphan-deletion-policy",
		OptIn: true,
		Needs: needsCluster,
	}
}

// ServerRefusal reports whatever else the server refuses.
func ServerRefusal() engine.Rule {
	return engine.Rule{
		Name:    ServerRefusalName,
		Summary: "Reports whatever else the server refuses in a dry run",
		Doc: "Helm's own `--dry-run=server` does not send the objects, so the real run can stop halfway. " +
			"chartshim sends each object that would change as a dry run, the way that Helm will send it. " +
			"This rule names each refusal, with no Secret or env value, and stops the run before the first write.\n\n" +
			"A refusal that the same run may lift, by a namespace, CRD or role that it makes or by a hook that runs first, is only a warning.",
		Link:  "https://kubernetes.io/docs/reference/using-api/api-concepts/#dry-run",
		Needs: needsCluster,
	}
}

// DestructiveHook reports a hook that would delete data.
func DestructiveHook() engine.Rule {
	return engine.Rule{
		Name:    DestructiveHookName,
		Summary: "Reports a hook that would delete a namespace or claim that exists",
		Doc: "Unless a hook names a delete policy, Helm deletes its object before each run. For a Namespace or a PersistentVolumeClaim that loses all that is in it, and Helm still succeeds. " +
			"The finding is `unfixed`, and is shown before Helm runs. It stops the run only at `--fail-on`.",
		Link:  "https://helm.sh/docs/topics/charts_hooks/#hook-deletion-policies",
		Needs: needsCluster,
	}
}
