// Package admission holds the rules for pods that admission will refuse.
package admission

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// PodSecurityName is the name of PodSecurity's rule.
const PodSecurityName = "pod-security"

const (
	enforceLabel        = "pod-security.kubernetes.io/enforce"
	enforceVersionLabel = enforceLabel + "-version"
)

// Levels is what is known of the levels that pods must meet.
type Levels struct {
	// Violations names the checks of a level that a pod template fails, as of a
	// version such as "v1.34". The rule does nothing without it.
	Violations func(level, version string, template *tree.Node) []string
	// Level is for a namespace that the stream does not label.
	Level string
	// InCluster has the Namespaces of the cluster by name, for where neither of those gives a level.
	InCluster map[string]*tree.Node
	// Namespace is for objects that name none.
	Namespace string
	// RefusedIDs is nil where there is no cluster.
	RefusedIDs RefusedIDs
}

// PodSecurity reports pods that their namespace will refuse.
func PodSecurity(levels Levels) engine.Rule {
	rule := engine.Rule{
		Name:    PodSecurityName,
		Summary: "Reports pods that the namespace's Pod Security level will refuse",
		Doc: "The server accepts a workload even if it will refuse its pods. Where chartshim deploys, it asks the server as " +
			"[`pod-refusal`](#pod-refusal) does, and stops the run in the same cases.\n\n" +
			"Elsewhere it runs Kubernetes' own checks, for the level of a Namespace in the input, of `--pod-security`, or of the cluster's " +
			"namespace. Those cannot see the server's own admission configuration.",
		Link:  "https://kubernetes.io/docs/concepts/security/pod-security-standards/",
		Needs: engine.Needs{Cluster: true},
	}
	if levels.Violations != nil {
		rule.Last = levels.check
	}
	return rule
}

func (a Levels) check(p *engine.Pass) {
	namespaces := map[string]*tree.Node{}
	for _, o := range p.Objects() {
		if o.APIVersion == "v1" && o.Kind == "Namespace" && o.MayHold(enforceLabel) && SetsLevel(o.Root()) {
			namespaces[o.Name] = o.Root()
		}
	}
	var byFlag *tree.Node
	if a.Level != "" {
		byFlag = tree.Map(tree.F("metadata", tree.Map(tree.F("labels", tree.Map(tree.F(enforceLabel, tree.String(a.Level)))))))
	}
	for _, o := range p.Objects() {
		name := cmp.Or(o.Namespace, a.Namespace)
		namespace := cmp.Or(namespaces[name], byFlag, a.InCluster[name])
		if namespace == nil || !pods.IsWorkload(o.GroupKind()) || o.Kind == "PodTemplate" {
			continue
		}
		if message := a.Refusal(namespace, pods.Template(o.GroupKind(), o.Root()), p.Target.Minor()); message != "" {
			p.Unfixed(o, nil, "%s", message)
		}
	}
}

// SetsLevel reports whether a Namespace has a level that pods must meet.
func SetsLevel(namespace *tree.Node) bool {
	return namespace.Get("metadata", "labels", enforceLabel) != nil
}

// Refusal says why a Namespace will refuse the pods of a template, or is empty.
func (a Levels) Refusal(namespace, template *tree.Node, minor int) string {
	const firstWithAdmission = 23
	labels := namespace.Get("metadata", "labels")
	level, version := labels.Get(enforceLabel).Text(), labels.Get(enforceVersionLabel).Text()
	if level == "" || minor < firstWithAdmission {
		return ""
	}
	if version == "" || version == "latest" {
		version = fmt.Sprint("v1.", minor)
	}
	failed := a.Violations(level, version, template)
	if len(failed) == 0 {
		return ""
	}
	return RefusedPods(level, strings.Join(failed, "; "))
}

// RefusedPods is the message of a finding of pod-security.
func RefusedPods(level, violations string) string {
	return "the Pod Security level " + level + " will refuse its pods, for " + violations +
		"; set that in the chart's values, or lower the namespace's label " + enforceLabel
}
