package upgrade

import (
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// whoAmI is answered from Kubernetes 1.28 on.
var whoAmI = Question{
	Verb: create, APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview",
	Body: `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`,
}

// mayBindUser reports whether a role binding may be what gives this user a right.
func (p *planner) mayBindUser(binding *tree.Node) (bool, error) {
	answer, err := p.ask(whoAmI)
	if err != nil {
		return false, err
	}
	review, err := parseLive(ID{Kind: whoAmI.Kind}, answer.Body)
	if err != nil {
		return false, err
	}
	user := review.root.Get("status", "userInfo")
	name, groups := user.Get("username").Text(), user.Get("groups").Texts()
	if slices.Contains(groups, "system:masters") { // which needs no binding
		return false, nil
	}
	return slices.ContainsFunc(binding.All("subjects[]"), func(subject *tree.Node) bool {
		kind, subjectName := subject.Get("kind").Text(), subject.Get("name").Text()
		namespace := cmp.Or(subject.Get("namespace").Text(), binding.Get("metadata", "namespace").Text(), p.Namespace)
		switch {
		case name == "": // then only the release's own accounts are taken to be someone else
			account := ID{Kind: kind, Namespace: namespace, Name: subjectName}
			return kind != "ServiceAccount" || p.before.byID[account] == nil && p.after.byID[account] == nil
		case kind == "ServiceAccount":
			return name == "system:serviceaccount:"+namespace+":"+subjectName
		case kind == "Group":
			return slices.Contains(groups, subjectName)
		}
		return name == subjectName
	}), nil
}
