package checks

import (
	"net/http"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/admission"
)

const podRefusalName = "pod-refusal"

func podRefusal() check {
	return check{
		Rule: engine.Rule{
			Name:    podRefusalName,
			Summary: "Reports pods that admission will reject",
			Doc: "For each pod template that a run creates or changes, the rule sends the pod as a dry run, which policy engines and " +
				"LimitRanges judge too. For a quota, it adds up the run's net change. On OpenShift, it also compares the pod's ids with its " +
				"ServiceAccount's SCCs, which follows OpenShift's source and was not run there.\n\n" +
				"The run stops if running pods would go first, or if Helm would wait for the new ones, unless the live template is rejected " +
				"too. The dry run is yours and not the controller's, so with no live template to compare, an admission policy that looks at the user stops nothing.",
			Link: "https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/",
		},
		alsoFor: admission.PodSecurityName,
		changes: func(r *Run, changes []*change.Change) []engine.Finding {
			return slices.Concat(slices.Concat(snapshot.Map(newPods(changes), func(c *change.Change) []engine.Finding {
				rule, refusal := r.refusalOf(c.Object, templateOf(c))
				// Helm sends a plain Pod itself, and server-refusal tells of that.
				if refusal == "" || !r.runs(rule, c.Object) || c.Is("Pod") && c.By != change.Hook && !r.NoHelm {
					return nil
				}
				finding := c.Finding(rule, engine.Unfixed, refusal)
				if why := r.needsPods(c, changes); why != "" && !r.mayPassAllTheSame(c, refusal) {
					finding.Message, finding.Stops = strings.Replace(refusal, "; ", "; "+why+"; ", 1), true
				}
				return []engine.Finding{finding}
			})...), r.checkPodQuotas(changes))
		},
	}
}

// mayPassAllTheSame reports whether a refusal may be of the user, and not of the controller's pod. The live template shows that best.
func (r *Run) mayPassAllTheSame(c *change.Change, refusal string) bool {
	if c.Before == nil || c.By == change.Hook {
		return !c.Is("Pod") && r.goesByUser(refusal)
	}
	_, refusal = r.refusalOf(&c.Before.Object, pods.Template(c.GroupKind(), c.Before.Root))
	return refusal != ""
}

// refusalOf says why admission will reject a template's pods, with the fix, or is empty.
func (r *Run) refusalOf(workload *object.Object, template *tree.Node) (rule, message string) {
	if r.offline() {
		return r.refusalByLabels(workload, template)
	}
	rejection := r.tryPod(workload.Namespace, podOf(workload, template))
	fix := "; change that " + inValues + ", or with a patch"
	ids := func() []admission.ID { return r.RefusedIDs(workload.Namespace, template.Get("spec")) }
	switch {
	case rejection.Says(`cannot create resource "pods"`):
		r.NotRead("the pods", "this user may not create any")
		return r.refusalByLabels(workload, template)
	case rejection == nil || r.isInconclusive(workload, rejection):
		// An administrator's dry run passes SCCs that the pod's ServiceAccount would not.
		if !r.isOpenShift() || !slices.ContainsFunc(ids(), func(id admission.ID) bool { return id.Field != "runAsGroup" }) {
			return "", ""
		}
		return podRefusalName, "OpenShift will reject its pods: no SCC of their ServiceAccount allows their " + admission.FieldsOf(ids()) + "; " + rules.Enabling(admission.OpenShiftIDsName)
	case rejection.Says(`violates PodSecurity "`):
		_, rest, _ := strings.Cut(rejection.String(), `violates PodSecurity "`)
		level, violations, _ := strings.Cut(rest, `": `)
		return admission.PodSecurityName, admission.RefusedPods(strings.TrimSuffix(level, ":latest"), violations)
	case r.passesWithoutIDs(workload, template) || rejection.Says("runAsUser", "fsGroup") && len(ids()) > 0:
		fix = "; " + rules.Enabling(admission.OpenShiftIDsName)
	}
	reason := rejection.String()
	if _, rest, isPrefixed := strings.Cut(reason, `" is forbidden: `); isPrefixed { // the made-up name
		reason = rest
	}
	return podRefusalName, "admission will reject its pods: " + strings.ReplaceAll(reason, "; ", ", ") + fix
}

// passesWithoutIDs reports whether openshift-ids would be all that a template's pods need.
func (r *Run) passesWithoutIDs(workload *object.Object, template *tree.Node) bool {
	template = template.Clone()
	ids := r.RefusedIDs(workload.Namespace, template.Get("spec"))
	for _, id := range ids {
		id.Context.Delete(id.Field)
	}
	return len(ids) > 0 && r.tryPod(workload.Namespace, podOf(workload, template)) == nil
}

// isInconclusive reports whether the real pod may not meet a rejection.
func (r *Run) isInconclusive(workload *object.Object, rejection *cluster.Rejection) bool {
	p := r.pending
	return !slices.Contains([]int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, rejection.Code) ||
		rejection.Says("exceeded quota", "status unknown for quota", "does not support dry run", "error looking up service account", "No API token found") ||
		rejection.Says("failed quota", "usage per", "ratio per", "limit") && p.changesKind("ResourceQuota", "LimitRange") ||
		rejection.Says("admission webhook", "AdmissionPolicy") && p.changesAdmission() ||
		rejection.Says("security context constraint") && p.any(func(o *object.Object) bool { return o.Kind == sccKind || o.Is("RoleBinding", "ClusterRoleBinding") }) && len(r.RefusedIDs(workload.Namespace, pods.Spec(workload.GroupKind(), workload.Root))) == 0 ||
		rejection.Says("RuntimeClass") && p.changesKind("RuntimeClass") ||
		rejection.Says("PodSecurity") && p.any(func(o *object.Object) bool { return o.Is("Namespace") && o.Name == workload.Namespace })
}

// goesByUser reports whether a refusal is a policy's that looks at who asks.
func (r *Run) goesByUser(refusal string) bool {
	_, rest, isPolicys := strings.Cut(refusal, "ValidatingAdmissionPolicy '")
	if !isPolicys {
		return false
	}
	name, _, _ := strings.Cut(rest, "'")
	policy, _ := r.Cluster.Get(engine.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy", Name: name})
	if policy == nil {
		return false
	}
	spec := string(policy.Root.Get("spec").JSON())
	return strings.Contains(spec, "userInfo") || strings.Contains(spec, "authorizer.")
}

// refusalByLabels is for a run that sends no pod. The stream's own rule has judged where the chart or a flag gives the level.
func (r *Run) refusalByLabels(workload *object.Object, template *tree.Node) (rule, message string) {
	levels := r.Options.Admission
	if levels.Violations == nil || levels.Level != "" || admission.SetsLevel(r.Next.RootOf(object.ID{Kind: "Namespace", Namespace: r.Release.Namespace, Name: workload.Namespace})) {
		return "", ""
	}
	if namespace, _ := r.Cluster.Get(engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: workload.Namespace}); namespace != nil {
		message = levels.Refusal(namespace.Root, template, r.Target.Minor())
	}
	return admission.PodSecurityName, message
}
