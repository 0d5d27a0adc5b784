package object

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// The marks that Helm reads on an object.
const (
	ResourcePolicyAnnotation      = "helm.sh/resource-policy"
	releaseNameAnnotation         = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation    = "meta.helm.sh/release-namespace"
	ManagedByLabel, managedByHelm = "app.kubernetes.io/managed-by", "Helm"
)

// The marks that chartshim leaves. Clusters hold them, so they never change.
const (
	// AdoptedAnnotation marks a CRD that came from crds/, and so must outlive its release.
	AdoptedAnnotation = "chartshim/adopted.v1"
	// FinishedAnnotation marks a finished Job that was put back, suspended so that it does not run again.
	FinishedAnnotation = "chartshim/finished.v1"
)

// ReleasePaths are where Helm notes an object's release.
func ReleasePaths() []fieldpath.Path {
	return []fieldpath.Path{FieldPath("metadata", "annotations", releaseNameAnnotation), FieldPath("metadata", "annotations", releaseNamespaceAnnotation)}
}

// Release names a Helm release.
type Release struct{ Name, Namespace string }

func (r Release) String() string { return "release " + r.Name + " in namespace " + r.Namespace }

// Mark gives an object the marks by which Helm knows it as the release's.
func (r Release) Mark(root *tree.Node) {
	root.Ensure("metadata", "labels").Set(ManagedByLabel, tree.String(managedByHelm))
	root.Ensure("metadata", "annotations").Put(tree.F(releaseNameAnnotation, tree.String(r.Name)), tree.F(releaseNamespaceAnnotation, tree.String(r.Namespace)))
}

// HasMarked reports whether an object has all of those marks.
func (r Release) HasMarked(l *Live) bool {
	return l.Release() == r && l.Root.Get("metadata", "labels", ManagedByLabel).Text() == managedByHelm
}

// Release returns the release that has marked the object as its own. Its name is empty if none has.
func (l *Live) Release() Release {
	return Release{l.Annotation(releaseNameAnnotation), l.Annotation(releaseNamespaceAnnotation)}
}

// IsOfOtherRelease reports whether a release other than own has marked the object.
func (l *Live) IsOfOtherRelease(own Release) bool {
	return l.Release().Name != "" && l.Release() != own
}

// Kept reports whether the object has Helm's resource policy keep, in any spelling that an uninstall honours.
func (o *Object) Kept() bool { return isKept(o.Root) }

func isKept(root *tree.Node) bool {
	return strings.EqualFold(strings.TrimSpace(root.Get("metadata", "annotations", ResourcePolicyAnnotation).Text()), "keep")
}

// KeptOnUpgrade reports whether the object has that policy in the one spelling that an upgrade and a rollback honour.
func (l *Live) KeptOnUpgrade() bool { return l.Annotation(ResourcePolicyAnnotation) == "keep" }

// The delete policies of a hook.
const (
	BeforeHookCreation = "before-hook-creation"
	HookSucceeded      = "hook-succeeded"
	HookFailed         = "hook-failed"
)

// DeletedAsHook reports whether a hook has a delete policy, stated or by default. Helm deletes no CRD for those.
func (o *Object) DeletedAsHook(when string) bool {
	policy := cmp.Or(strings.TrimSpace(o.Annotation("helm.sh/hook-delete-policy")), BeforeHookCreation)
	return !o.Is(CRD) && strings.Contains(strings.ToLower(policy), when)
}

// MarkAdopted gives a CRD the marks that keep Helm from deleting it.
func MarkAdopted(root *tree.Node) {
	root.Ensure("metadata", "annotations").Put(tree.F(ResourcePolicyAnnotation, tree.String("keep")), tree.F(AdoptedAnnotation, tree.String("true")))
}

// IsFinished reports whether a Job has run to its end.
func (l *Live) IsFinished() bool {
	return l.Annotation(FinishedAnnotation) != "" && l.Root.Get("spec", "suspend").IsTrue() || l.HasCondition("Complete") || l.HasCondition("Failed")
}

// HasCondition reports whether a condition of the status is true.
func (l *Live) HasCondition(name string) bool {
	return slices.ContainsFunc(l.Root.All("status.conditions[]"), func(condition *tree.Node) bool {
		return condition.Get("type").Text() == name && condition.Get("status").Text() == "True"
	})
}

// ConversionWebhook returns how the server reaches a CRD's conversion webhook, in v1 or v1beta1, or nil.
func ConversionWebhook(crd *tree.Node) *tree.Node {
	conversion := crd.Get("spec", "conversion")
	return cmp.Or(conversion.Get("webhook", "clientConfig"), conversion.Get("webhookClientConfig"))
}
