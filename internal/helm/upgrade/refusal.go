package upgrade

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/fields"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

func causesOf(refusal *metav1.Status) []metav1.StatusCause {
	if refusal == nil || refusal.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(refusal.Details.Causes), func(cause metav1.StatusCause) bool { return cause.Field == "" })
}

// namesFields tells the server's validation, and its conflicts, from a policy's refusal.
func namesFields(refusal *metav1.Status) bool {
	return len(causesOf(refusal)) > 0 && (refusal.Reason == metav1.StatusReasonInvalid || isConflict(refusal))
}

func isConflict(refusal *metav1.Status) bool {
	return slices.ContainsFunc(causesOf(refusal), func(cause metav1.StatusCause) bool { return cause.Type == metav1.CauseTypeFieldManagerConflict })
}

func says(refusal *metav1.Status, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(refusal.Message, phrase) ||
			slices.ContainsFunc(causesOf(refusal), func(cause metav1.StatusCause) bool { return strings.Contains(cause.Message, phrase) })
	})
}

const alreadyAllocated = "already allocated"

// isMalformed reports whether a refusal is of the object itself, whatever else the cluster holds.
func isMalformed(refusal *metav1.Status) bool {
	return namesFields(refusal) && !isConflict(refusal) && !says(refusal, alreadyAllocated) ||
		refusal.Code == http.StatusRequestEntityTooLarge ||
		says(refusal, "failed to create typed patch object", "cannot be handled as a", "strict decoding error", cannotPatch)
}

func lacksNamespace(refusal *metav1.Status) bool {
	return refusal.Code == http.StatusNotFound && refusal.Details != nil && refusal.Details.Kind == "namespaces"
}

// refuse stops the run for a refusal, unless the real run may not meet it.
func (x *examination) refuse(refusal *metav1.Status) error {
	if lacksNamespace(refusal) && x.changes.makesNamespace(x.o.Namespace) {
		return x.examineElsewhere()
	}
	doubt, err := x.doubtOf(refusal)
	switch {
	case err != nil:
		return err
	case doubt != "" && x.runs(liverules.ServerRefusalName, x.o):
		x.judgement = judgement{doubt: x.describe(refusal)[0] + "; " + doubt}
	case doubt != "":
	case isMalformed(refusal):
		x.stop(liverules.ServerRefusalName, x.withWayOut(refusal)...)
	default:
		x.stopUnlessMigrated(liverules.ServerRefusalName, x.withWayOut(refusal)...)
	}
	return nil
}

// examineElsewhere has an object of a namespace that is not made yet validated in the
// default one. Only what would be wrong with it anywhere counts.
func (x *examination) examineElsewhere() error {
	moved, goal := *x.o, x.asSent(x.o)
	moved.Namespace = metav1.NamespaceDefault
	goal.Get("metadata").Delete("namespace")
	q := x.creation(&moved, goal)
	if there, err := x.ask(moved.question()); err != nil {
		return err
	} else if there.Body != nil {
		q = moved.dryRun(create, goal.JSON()) // an apply would be a change of that one
	}
	refusal, err := x.refusalOf(q)
	// A limit range there can fill in what makes the resources invalid.
	if err == nil && refusal != nil && isMalformed(refusal) && !x.changes.definesKind(x.o) && (!x.o.is("Pod") || !says(refusal, "limit")) {
		x.stop(liverules.ServerRefusalName, x.withWayOut(refusal)...)
	}
	return err
}

// doubtOf says why the real run may not meet a refusal, or is empty.
func (x *examination) doubtOf(refusal *metav1.Status) (string, error) {
	const sameRun = "this run changes what that depends on"
	c := x.changes
	switch {
	case c.definesKind(x.o):
		return "this run changes its CRD", nil
	case isMalformed(refusal):
		return "", nil
	case says(refusal, "does not support dry run"):
		return "that webhook takes no dry run", nil
	case says(refusal, " cannot ") && says(refusal, "in API group"):
		return x.doubtOfRights()
	case !slices.Contains([]int32{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}, refusal.Code) && !isConflict(refusal):
		return "that may pass", nil
	case says(refusal, "attempting to grant"):
		if c.changesKind("Role", "ClusterRole") && x.o.is("RoleBinding", "ClusterRoleBinding") {
			return sameRun, nil
		}
		return x.doubtOfRights()
	case says(refusal, alreadyAllocated) && c.altersOther(x.o, "Service"),
		says(refusal, "quota", "usage per", "ratio per") && c.changesKind("ResourceQuota", "LimitRange"),
		says(refusal, "status unknown for quota"),
		says(refusal, "exceeded quota") && c.altersOther(x.o, x.o.Kind),
		says(refusal, "PodSecurity") && c.changesKind("Namespace"),
		says(refusal, "admission webhook", "AdmissionPolicy") && c.changesAdmission(),
		says(refusal, "service account") && says(refusal, `"default" not found`),
		c.namesOther(x.o, refusal.Message):
		return sameRun, nil
	}
	return "", nil
}

// doubtOfRights is for a refusal by RBAC, which a binding of the same run can lift.
func (x *examination) doubtOfRights() (string, error) {
	if x.Observing {
		return "Helm may have other rights", nil
	}
	for _, o := range x.changes.objects {
		if o.is("RoleBinding", "ClusterRoleBinding") && o != x.o {
			if binds, err := x.mayBindUser(o.root); binds || err != nil {
				return "this run may grant that right", err
			}
		}
	}
	return "", nil
}

// describe has a line for each cause.
func (x *examination) describe(refusal *metav1.Status) []string {
	known := []*tree.Node{x.o.root, x.before.rootOf(x.o.ID)}
	if x.now != nil {
		known = append(known, x.now.root)
	}
	if !namesFields(refusal) {
		// A typed patch lists several faults, a line each.
		return []string{"the server refuses it: " + strings.Join(strings.Fields(cluster.Mask(refusal.Message, known...)), " ")}
	}
	var lines []string
	for _, cause := range causesOf(refusal) {
		if line := "the server refuses " + cause.Field + ": " + cluster.Mask(cause.Message, known...); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (x *examination) withWayOut(refusal *metav1.Status) []string {
	var wayOut string
	switch {
	case says(refusal, "not declared in schema", "unknown field"):
		wayOut = "remove the field, or enable the rule " + fields.UndeclaredName + ", which drops it"
	case says(refusal, "duplicate entries for key"):
		wayOut = "remove the duplicate, which " + strings.Join(duplicates.ListRules(), " and ") + " could not merge, or pass --server-side=false"
	case lacksNamespace(refusal):
		wayOut = "create the namespace; for the release's own, pass --create-namespace"
	case isConflict(refusal):
		wayOut = "pass --force-conflicts"
	case says(refusal, "in API group", "attempting to grant"):
		wayOut = "have that right granted, or leave the object out in the chart's values"
	case says(refusal, "quota"):
		wayOut = "raise the quota, or ask for less in the chart's values"
	}
	lines := x.describe(refusal)
	for i := range lines {
		lines[i] += "; " + cmp.Or(wayOut, "change that in the chart's values or templates")
	}
	return lines
}
