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
		Summary: "Reports a chart's kubeVersion constraint that --ignore-kube-version has overridden",
		Doc: "Helm refuses a chart whose `kubeVersion` excludes the cluster's version. Often the cause is only an upper bound that " +
			"nobody has raised. With `--ignore-kube-version`, the chart is rendered anyway, and its templates still see the true " +
			"version. The finding is `lossy`, because the chart's author does not vouch for the result.",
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
		Summary: "Reports an object that already exists and does not belong to the release",
		Doc: "Helm refuses to install over an object that lacks the release's labels and annotations, with `invalid ownership metadata`. " +
			"This rule names all such objects at once, each with the release that owns it, and stops the run. To let Helm take the " +
			"objects over, pass `--take-ownership`.",
		Link:  "https://helm.sh/docs/helm/helm_upgrade/",
		Needs: needsCluster,
	}
}

// FieldConflict leaves a field to its other manager.
func FieldConflict() engine.Rule {
	return engine.Rule{
		Name:    FieldConflictName,
		Summary: "Lets another field manager keep a field that the chart did not change",
		Doc: "Server-side apply refuses an object if another field manager owns one of its fields and has set a different value, as " +
			"happens with `replicas` or a `caBundle`. If the chart has not changed that field, this rule leaves the field out of the " +
			"release, so the other manager's value stays. The repair is `lossy`. The live value is never copied into the release.\n\n" +
			"Roll back to such a revision only with `chartshim helm`. If the other manager no longer holds the field, plain Helm resets it to its " +
			"default, while chartshim takes the chart's value from an earlier revision. If `--history-max` has deleted all of those, the live value stays.\n\n" +
			"The conflict is `unfixed`, and stops the run, if the chart changes the field, in this upgrade or in a later one. The same " +
			"applies if a person set the field with kubectl, unless they only scaled the workload. `--force-conflicts` applies the " +
			"chart's value, and switches off this part of the rule.\n\n" +
			"If the chart removes a container in which another manager owns a field, server-side apply leaves the container behind with " +
			"no image, even with `--force-conflicts`. The rule has the whole container removed, as Helm 3 would. That repair is also " +
			"`lossy`.",
		Link:  "https://kubernetes.io/docs/reference/using-api/server-side-apply/#conflicts",
		Needs: needsCluster,
	}
}

// ImmutableField keeps a live value that cannot change.
func ImmutableField() engine.Rule {
	return engine.Rule{
		Name:    ImmutableFieldName,
		Summary: "Keeps the live value of an immutable field, if the chart then means the same",
		Doc: "This rule keeps a workload's live selector if the new pods have its labels, or can be given them as well. It also keeps " +
			"the live labels of a StatefulSet's claim templates. It does either only if every Service, PodDisruptionBudget, " +
			"NetworkPolicy, autoscaler and affinity in the chart still selects what the chart meant it to. It does not check what " +
			"objects outside the chart select.\n\n" +
			"The rule also clears a value that the server filled in earlier and now refuses, such as `rollingUpdate` under the strategy " +
			"`Recreate`.\n\n" +
			"Any other change to an immutable field is `unfixed`, and stops the run unless you enable `replace-immutable`.",
		Link:  "https://kubernetes.io/docs/concepts/workloads/controllers/deployment/#label-selector-updates",
		Needs: needsCluster,
	}
}

// ReplaceImmutable replaces an object that cannot be changed.
func ReplaceImmutable() engine.Rule {
	return engine.Rule{
		Name:    ReplaceImmutableName,
		Summary: "Replaces an object that cannot be changed, and leaves its pods running",
		Doc: "If `immutable-field` cannot keep the live value, this rule deletes the object, so that Helm creates it exactly as the " +
			"chart has it. It covers workloads, Jobs, Pods, Services, role bindings, StorageClasses, ConfigMaps and Secrets. It also " +
			"replaces such an object if it holds duplicates that cannot be merged.\n\n" +
			"The finding is `lossy`, and says what differs. Read [the steps and their limits](upgrades.md#replacing-an-object) before " +
			"you enable the rule.\n\n" +
			"The rule never deletes a volume claim, a volume, a namespace, a CRD, an unfinished Job, a role binding that may give you " +
			"your own rights, or any object whose claims would be deleted with it.",
		Link:  "https://kubernetes.io/docs/tasks/administer-cluster/use-cascading-deletion/#set-orphan-deletion-policy",
		OptIn: true,
		Needs: needsCluster,
	}
}

// ServerRefusal reports whatever else the server refuses.
func ServerRefusal() engine.Rule {
	return engine.Rule{
		Name:    ServerRefusalName,
		Summary: "Reports anything else that the server refuses in a dry run",
		Doc: "Helm's own `--dry-run=server` does not send the objects to the server, so the real run can still fail halfway. This rule " +
			"names each object that is invalid, or that your rights, a quota or a policy forbid, and [stops the " +
			"run](upgrades.md#what-stops-a-run) before the first write.",
		Link:  "https://kubernetes.io/docs/reference/using-api/api-concepts/#dry-run",
		Needs: needsCluster,
	}
}

// DestructiveHook reports a hook that would delete data.
func DestructiveHook() engine.Rule {
	return engine.Rule{
		Name:    DestructiveHookName,
		Summary: "Reports a hook that would delete an existing namespace or volume claim",
		Doc: "Unless a hook has a delete policy, Helm deletes the hook's object before each time that it runs the hook. If that object " +
			"is a Namespace or a PersistentVolumeClaim, everything in it is lost, and Helm still reports success.\n\n" +
			"The `unfixed` finding is shown before Helm runs, and stops the run only if you set `--fail-on`.",
		Link:  "https://helm.sh/docs/topics/charts_hooks/#hook-deletion-policies",
		Needs: needsCluster,
	}
}
