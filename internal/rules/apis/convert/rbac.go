package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

// subjectsFromV1alpha1 leaves apiGroup out: v1 derives it from the kind, as v1alpha1 did.
func subjectsFromV1alpha1(c *Changes, root *tree.Node) {
	dropSubjectVersions(c, root)
	for _, subject := range root.All("subjects[]") {
		kind, name := subject.Get("kind"), subject.Get("name")
		if kind.Text() == "User" && name.Text() == "*" {
			kind.SetText("Group")
			name.SetText("system:authenticated")
			c.did(name, "wrote the User * as the Group system:authenticated, which it stood for")
		}
		if group := subject.Get("apiGroup").Text(); group != "" && (kind.Text() == "ServiceAccount" || group+"/" != rbac) {
			subject.Delete("apiGroup")
			c.did(subject, "dropped a subject's wrong apiGroup, which v1alpha1 ignored")
		}
	}
}

func dropSubjectVersions(c *Changes, root *tree.Node) {
	for _, subject := range root.All("subjects[]") {
		if at := subject.Key("apiVersion"); subject.Delete("apiVersion") {
			c.did(at, "dropped the subjects' apiVersion, which only v1alpha1 had")
		}
	}
}
