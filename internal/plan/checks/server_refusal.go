package checks

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

func serverRefusal() check {
	return check{
		Rule: engine.Rule{
			Name:    serverRefusalName,
			Summary: "Reports anything else that the server refuses in a dry run",
			Doc: "Helm's own `--dry-run=server` does not send the objects. This rule [stops the run](upgrades.md#what-stops-a-run) for each one " +
				"that is invalid, or that RBAC or a policy forbids, and if together they exceed a quota.",
			Link: "https://kubernetes.io/docs/reference/using-api/api-concepts/#dry-run",
		},
		resource: (*subject).dropNameless,
		rejected: func(s *subject, rejection *cluster.Rejection) resolution {
			s.refuse(rejection)
			return decided
		},
		changes: (*Run).checkObjectQuotas,
		// Only what is wrong with a hook itself counts: what the cluster holds will have changed by the time that it runs.
		hook: func(s *subject) {
			if !s.offline() {
				create := request(cluster.Create, s.o.Located(), s.sent())
				create.Strict = s.Method == action.Apply
				s.refuseIfMalformed(s.Cluster.Read(create).Rejection)
			}
		},
	}
}

const alreadyAllocated = "already allocated"

// isMalformed reports whether a rejection is of the object itself, whatever else the cluster holds.
func isMalformed(r *cluster.Rejection) bool {
	return r != nil && (r.NamesFields() && !r.IsFieldConflict() && !r.Says(alreadyAllocated) || r.Code == http.StatusRequestEntityTooLarge ||
		r.Says("failed to create typed patch object", "cannot be handled as a", "strict decoding error", cannotPatch) ||
		r.Says("failed to convert new object") && !r.Says("conversion webhook"))
}

func lacksNamespace(r *cluster.Rejection) bool {
	return r.Code == http.StatusNotFound && r.Details != nil && r.Details.Kind == "namespaces"
}

// refuse stops the run for a rejection, unless the real run may not meet it.
func (s *subject) refuse(rejection *cluster.Rejection) {
	if lacksNamespace(rejection) && s.makesNamespace(s.o.Namespace) {
		s.tryElsewhere()
	} else if reason := s.whatMayLift(rejection); reason != "" {
		s.giveUpUnsure(serverRefusalName, s.describe(rejection)[0]+"; "+reason)
	} else {
		s.stop(serverRefusalName, s.withFix(rejection)...)
	}
}

func (s *subject) refuseIfMalformed(rejection *cluster.Rejection) {
	if isMalformed(rejection) && s.whatMayLift(rejection) == "" {
		s.stop(serverRefusalName, s.withFix(rejection)...)
	}
}

// tryElsewhere has an object of a namespace that is not made yet validated in the
// default one. Only what would be wrong with it anywhere counts.
func (s *subject) tryElsewhere() {
	moved, goal := s.o.Located(), s.unrepaired()
	moved.Namespace = metav1.NamespaceDefault
	goal.Get("metadata").Delete("namespace")
	creation := s.creation(moved, goal)
	if there, _ := s.Cluster.Get(moved); there != nil {
		creation = request(cluster.Create, moved, goal) // an apply would be a change of that one
	}
	// A limit range there can fill in what makes the resources invalid.
	if rejection := s.Cluster.Read(creation).Rejection; !s.o.Is("Pod") || !rejection.Says("limit") {
		s.refuseIfMalformed(rejection)
	}
}

// whatMayLift says why the real run may not meet a rejection, or is empty.
func (s *subject) whatMayLift(r *cluster.Rejection) string {
	const sameRun, byHook = "this run changes what that depends on", "a hook runs first, and may see to that"
	p := s.pending
	switch {
	case p.definesKind(s.o):
		return "this run changes its CRD"
	case s.o.Group != "" && (isMalformed(r) || r.Code == http.StatusNotFound) && s.hookMayWrite(s.crdRef()):
		return byHook
	case isMalformed(r):
		return ""
	case r.Says("does not support dry run"):
		return "that webhook takes no dry run"
	case r.Says("attempting to grant") && p.changesKind("Role", "ClusterRole") && s.o.Is("RoleBinding", "ClusterRoleBinding"):
		return sameRun
	case r.Says(" cannot ") && r.Says("in API group"), r.Says("attempting to grant"):
		return s.whatMayGrant()
	case !slices.Contains([]int32{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}, r.Code) && !r.IsFieldConflict():
		return "that may pass"
	case r.Says(alreadyAllocated) && p.altersOther(s.o, "Service"),
		r.Says("quota", "usage per", "ratio per") && p.changesKind("ResourceQuota", "LimitRange"),
		r.Says("status unknown for quota"),
		r.Says("exceeded quota") && p.altersOther(s.o, s.o.Kind),
		r.Says("PodSecurity") && p.changesKind("Namespace"),
		r.Says("admission webhook", "AdmissionPolicy") && p.changesAdmission(),
		r.Says("service account") && r.Says(`"default" not found`),
		p.changesWhatItCites(s.o, r.Message):
		return sameRun
	case lacksNamespace(r) && s.hookMayWrite(engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.o.Namespace}), s.hookMayWrite(s.o.Located()):
		return byHook
	}
	return ""
}

// crdRef names the CRD of a custom resource.
func (s *subject) crdRef() engine.Ref {
	plural := s.Cluster.Read(cluster.Request{Verb: cluster.Get, Ref: s.o.Located()}).Resource
	return engine.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: object.CRD, Name: plural + "." + s.o.Group}
}

// whatMayGrant is for a rejection by RBAC, which a binding of the same run can lift.
func (s *subject) whatMayGrant() string {
	switch {
	case s.NoHelm, s.UnseenHooks:
		return "Helm may have other permissions"
	case s.pending.any(func(o *object.Object) bool {
		return o.Is("RoleBinding", "ClusterRoleBinding") && o != s.o && s.mayBindUser(o.Root)
	}):
		return "this run may grant that permission"
	}
	return ""
}

// JoinUndeclaredFields gives the advice on an undeclared field the cause of the rejection that it foretold.
func JoinUndeclaredFields(result *engine.Result) {
	for i, f := range result.Findings {
		for j, advice := range result.Advice {
			if f.Rule == serverRefusalName && advice.Rule == fields.UndeclaredName && advice.Ref == f.Ref && advice.Cause == "" && strings.Contains(f.Message, fields.UndeclaredName) {
				result.Findings[i].Cause, result.Advice[j].Cause = f.Message, f.Message
			}
		}
	}
}

func (s *subject) withFix(r *cluster.Rejection) []string {
	fix := "change that " + inValues + ", or with a patch"
	switch misshapen := schema.MisshapenFields(s.sent(), s.o.Ref.APIVersion, s.o.Kind); {
	case len(misshapen) > 0 && isMalformed(r):
		fix = misshapen[0].Path + " must be " + misshapen[0].Shape() + ": " + misshapen[0].Fix()
	case s.o.Group != "" && isMalformed(r) && s.CRDs.outdated[s.o.GroupKind()].Name != "":
		fix = olderCRD + ": see the finding on " + s.CRDs.outdated[s.o.GroupKind()].Name
	case r.Says("not declared in schema", "unknown field"):
		fix = "remove the field, or " + rules.Enabling(fields.UndeclaredName) + ", which drops it"
	case r.Says("duplicate entries for key"):
		fix = "remove the duplicate, which " + strings.Join(duplicates.ListRules(), " and ") + " could not merge, or pass --server-side=false"
	case lacksNamespace(r):
		fix = "create the namespace; for the release's own, pass --create-namespace"
	case r.IsFieldConflict():
		fix = "pass --force-conflicts"
	case r.Says("in API group", "attempting to grant"):
		fix = "have that permission granted, or leave the object out " + inValues
	case r.Says("quota"):
		fix = "raise the quota, or ask for less " + inValues
	}
	lines := s.describe(r)
	for i := range lines {
		lines[i] += "; " + fix
	}
	return lines
}
