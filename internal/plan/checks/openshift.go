package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/admission"
)

// This follows OpenShift's pkg/securitycontextconstraints, in github.com/openshift/apiserver-library-go.
const sccGroup, sccKind = "security.openshift.io", "SecurityContextConstraints"

func (r *Run) isOpenShift() bool { return r.Target.Serves(sccGroup+"/v1", sccKind) }

// RefusedIDs returns those ids of a pod spec that are outside its namespace's range, and that no SCC of its ServiceAccount allows.
func (r *Run) RefusedIDs(namespace string, spec *tree.Node) []admission.ID {
	namespace = cmp.Or(namespace, r.Release.Namespace)
	live, failure := r.Cluster.Get(engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace})
	var users, groups string
	if live != nil {
		users = live.Annotation("openshift.io/sa.scc.uid-range")
		groups = cmp.Or(live.Annotation("openshift.io/sa.scc.supplemental-groups"), users)
	}
	// A namespace that is yet to be made gets a range that no chart can know.
	if users == "" && (live != nil || !r.isOpenShift()) {
		return nil
	}
	ids := slices.DeleteFunc(admission.IDsOf(spec), func(id admission.ID) bool {
		switch {
		case id.Field == "runAsUser":
			return inBlocks(users, id.Value)
		case id.Field == "fsGroup" && r.isOpenShift(): // which takes only the first of them
			return strings.HasPrefix(groups, fmt.Sprint(id.Value, "/")) || strings.HasPrefix(groups, fmt.Sprint(id.Value, "-"))
		}
		return inBlocks(groups, id.Value)
	})
	if len(ids) == 0 {
		return nil
	}
	sccs, known := r.usableSCCs(accountOf(namespace, spec))
	if !known || failure != nil { // then this user is no administrator, and the server's word counts
		pod := podOf(&object.Object{ID: object.ID{Kind: "Pod", Namespace: namespace, Name: "chartshim"}}, tree.Map(tree.F("spec", spec)))
		if r.tryPod(namespace, pod) == nil {
			return nil
		}
	}
	return slices.DeleteFunc(ids, func(id admission.ID) bool {
		return slices.ContainsFunc(sccs, func(scc *tree.Node) bool { return allowsID(scc, id) })
	})
}

// inBlocks reads an annotation such as 1000700000/10000, or 1000700000-1000709999. Commas part several.
func inBlocks(blocks string, id int64) bool {
	for block := range strings.SplitSeq(blocks, ",") {
		var first, second int64
		var sign rune
		if _, err := fmt.Sscanf(block, "%d%c%d", &first, &sign, &second); err == nil && id >= first && (sign == '/' && id < first+second || sign == '-' && id <= second) {
			return true
		}
	}
	return false
}

// allowsID is for an id outside the namespace's range. No SCC limits runAsGroup, which so stays wherever the user can.
func allowsID(scc *tree.Node, id admission.ID) bool {
	within := func(low, high *tree.Node) bool {
		least, hasLeast := low.Int()
		most, hasMost := high.Int()
		return hasLeast && hasMost && least <= id.Value && id.Value <= most
	}
	if id.Field == "fsGroup" {
		return scc.Get("fsGroup", "type").Text() == "RunAsAny" ||
			slices.ContainsFunc(scc.All("fsGroup.ranges[]"), func(span *tree.Node) bool { return within(span.Get("min"), span.Get("max")) })
	}
	user := scc.Get("runAsUser")
	switch user.Get("type").Text() {
	case "RunAsAny":
		return true
	case "MustRunAsNonRoot":
		return id.Value != 0 || id.Field == "runAsGroup"
	case "MustRunAs":
		return within(user.Get("uid"), user.Get("uid"))
	}
	return within(user.Get("uidRangeMin"), user.Get("uidRangeMax"))
}

// usableSCCs returns the cluster's and the chart's SCCs that name an account, or that RBAC lets it use.
func (r *Run) usableSCCs(account rbac.Account) (usable []*tree.Node, known bool) {
	lives, failure := r.Cluster.List(sccGroup+"/v1", sccKind, "")
	all := slices.DeleteFunc(r.Written.All(), func(o *object.Object) bool { return o.Group != sccGroup || o.Kind != sccKind })
	for _, live := range lives {
		all = append(all, &live.Object)
	}
	known = failure == nil
	scope := rbac.Scope{Namespace: account.Namespace}
	granted := r.policyOf(r.Written.All()).Access(account, scope)
	user, groups := identityOf(account)
	for _, scc := range all {
		right := rbac.Rights(sccGroup, "securitycontextconstraints", scc.Name, "use")[0]
		allowed, answered := r.serverAllows(account, scope, right)
		isNamed := slices.Contains(scc.Root.Get("users").Texts(), user) || slices.ContainsFunc(scc.Root.Get("groups").Texts(), func(group string) bool { return slices.Contains(groups, group) })
		if known = known && answered; allowed || isNamed || granted.Allows(right) {
			usable = append(usable, scc.Root)
		}
	}
	return usable, known
}
