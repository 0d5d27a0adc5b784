package checks

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// hookMayWrite reports whether a hook runs a program, before Helm sends the manifest, that may change or delete an object.
func (r *Run) hookMayWrite(ref engine.Ref) bool {
	return r.UnseenHooks || slices.ContainsFunc(r.pending.first, func(hook *object.Object) bool { return r.mayWrite(hook, ref) })
}

// leftToHook reports whether such a hook looks written to delete an object, so that the object is best left to it.
func (r *Run) leftToHook(o *object.Object) bool {
	return slices.ContainsFunc(r.pending.first, func(hook *object.Object) bool {
		text := string(hook.Root.Get("spec").JSON())
		return hook.ID == o.ID || strings.Contains(text, o.Name) && strings.Contains(strings.ToLower(text), "delete") && r.mayWrite(hook, o.Located())
	})
}

// mayWrite goes by the RBAC permissions of a hook's ServiceAccount: those that it has, and those that earlier hooks give it.
func (r *Run) mayWrite(hook *object.Object, ref engine.Ref) bool {
	if !hook.HasFixedPods() {
		return hook.ID == object.IDOf(ref, "")
	}
	account := accountOf(hook.Namespace, pods.Spec(hook.GroupKind(), hook.Root))
	where := r.Cluster.Read(cluster.Request{Verb: cluster.Get, Ref: ref})
	scope := rbac.Scope{Cluster: where.ClusterScoped}
	if !scope.Cluster {
		scope.Namespace = ref.Namespace
	}
	group, _ := lifecycle.SplitAPIVersion(ref.APIVersion)
	access := r.policyOf(slices.Concat(r.pending.first, r.Stored.Resources)).Access(account, scope)
	// Where the server cannot be asked, only an account from outside the chart may have more than the chart shows.
	id := object.ID{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}
	isForeign := account.Name != "default" && !slices.ContainsFunc(slices.Concat(r.Hooks, r.Stored.Resources), func(o *object.Object) bool { return o.ID == id })
	verbs := []string{"delete", "patch", "update"}
	if live, _ := r.Cluster.Get(ref); live == nil {
		verbs = append(verbs, "create")
	}
	return len(access.Outside) > 0 || slices.ContainsFunc(rbac.Rights(group, where.Resource, ref.Name, verbs...), func(right rbac.Right) bool {
		allowed, known := r.serverAllows(account, scope, right)
		return allowed || !known && isForeign || access.Allows(right)
	})
}

// policyOf returns the roles and bindings among some objects, with the cluster's roles that they bind.
func (r *Run) policyOf(objects []*object.Object) *rbac.Policy {
	var all []*rbac.Object
	add := func(o *object.Object) {
		namespace := o.Namespace
		if strings.HasPrefix(o.Kind, "Cluster") {
			namespace = ""
		}
		if !slices.ContainsFunc(all, func(other *rbac.Object) bool {
			return other.Kind == o.Kind && other.Namespace == namespace && other.Name == o.Name
		}) {
			all = append(all, &rbac.Object{Kind: o.Kind, Namespace: namespace, Name: o.Name, Root: o.Whole, MayHold: func(string) bool { return true }})
		}
	}
	objects = slices.DeleteFunc(objects, func(o *object.Object) bool { return o.GroupKind().Group != rbacv1.GroupName })
	for _, o := range objects {
		add(o)
	}
	for _, o := range objects {
		role := engine.Ref{APIVersion: o.Ref.APIVersion, Kind: o.Root.Get("roleRef", "kind").Text(), Namespace: o.Namespace, Name: o.Root.Get("roleRef", "name").Text()}
		if live, _ := r.Cluster.Get(role); live != nil {
			live = new(*live)
			live.Root = live.Root.Clone()
			live.Root.Delete("aggregationRule") // the cluster has filled in its rules
			add(&live.Object)
		}
	}
	return rbac.NewPolicy(all, nil)
}

func (r *Run) serverAllows(account rbac.Account, scope rbac.Scope, right rbac.Right) (allowed, known bool) {
	ref := engine.Ref{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"}
	if !scope.Cluster { // which the administrator of a namespace may send too
		ref.Kind, ref.Namespace = "Local"+ref.Kind, scope.Namespace
	}
	user, groups := identityOf(account)
	body, _ := json.Marshal(authorizationv1.SubjectAccessReview{ // it holds strings
		TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind},
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			Groups:             groups,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: scope.Namespace, Verb: right.Verb, Group: right.Group, Resource: right.Resource, Name: right.Name},
		},
	})
	review, _ := r.Cluster.Result(cluster.Request{Verb: cluster.Create, Ref: ref, Body: string(body)})
	return review != nil && review.Root.Get("status", "allowed").IsTrue(), review != nil
}

func identityOf(account rbac.Account) (user string, groups []string) {
	return "system:serviceaccount:" + account.Namespace + ":" + account.Name, []string{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"}
}

// mayBindUser reports whether a role binding may be what gives this user a permission.
func (r *Run) mayBindUser(binding *tree.Node) bool {
	var user *tree.Node
	// A server answers this from Kubernetes 1.28 on.
	whoAmI := engine.Ref{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}
	if review, _ := r.Cluster.Result(request(cluster.Create, whoAmI, typeMeta(whoAmI))); review != nil {
		user = review.Root.Get("status", "userInfo")
	}
	name, groups := user.Get("username").Text(), user.Get("groups").Texts()
	if slices.Contains(groups, "system:masters") { // which needs no binding
		return false
	}
	return slices.ContainsFunc(binding.All("subjects[]"), func(subject *tree.Node) bool {
		kind, subjectName := subject.Get("kind").Text(), subject.Get("name").Text()
		namespace := cmp.Or(subject.Get("namespace").Text(), binding.Get("metadata", "namespace").Text(), r.Release.Namespace)
		switch {
		case name == "": // then only the release's own accounts are taken to be someone else
			account := object.ID{Kind: kind, Namespace: namespace, Name: subjectName}
			return kind != "ServiceAccount" || r.Stored.Get(account) == nil && r.Next.Get(account) == nil
		case kind == "ServiceAccount":
			return name == "system:serviceaccount:"+namespace+":"+subjectName
		case kind == "Group":
			return slices.Contains(groups, subjectName)
		}
		return name == subjectName
	})
}

// typeMeta is the start of an object.
func typeMeta(ref engine.Ref) *tree.Node {
	return tree.Map(tree.F("apiVersion", tree.String(ref.APIVersion)), tree.F("kind", tree.String(ref.Kind)))
}
