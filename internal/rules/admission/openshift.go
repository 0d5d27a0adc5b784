package admission

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// OpenShiftIDsName is the name of OpenShiftIDs's rule.
const OpenShiftIDsName = "openshift-ids"

// ID is a user or group id that a pod asks for.
type ID struct {
	// Field is its name in Context, a securityContext.
	Field   string
	Value   int64
	Context *tree.Node
}

// IDsOf returns those of a pod spec and of its containers.
func IDsOf(spec *tree.Node) (ids []ID) {
	for _, holder := range append([]*tree.Node{spec}, pods.Containers(spec)...) {
		for _, field := range [...]string{"runAsUser", "runAsGroup", "fsGroup"} {
			if value, isSet := holder.Get("securityContext", field).Int(); isSet {
				ids = append(ids, ID{field, value, holder.Get("securityContext")})
			}
		}
	}
	return ids
}

// RefusedIDs returns those ids of a pod spec that a cluster refuses in a namespace, which is empty for the release's.
type RefusedIDs func(namespace string, spec *tree.Node) []ID

// OpenShiftIDs drops fixed ids. refused is nil where there is no cluster.
func OpenShiftIDs(refused RefusedIDs) engine.Rule {
	return engine.Rule{
		Name:    OpenShiftIDsName,
		Summary: "Drops fixed user and group ids, so that OpenShift assigns them",
		Doc: "The rule drops `runAsUser`, `runAsGroup` and `fsGroup`. On a cluster, it drops only an id that is outside the namespace's " +
			"range, and that no SCC of the pod's ServiceAccount allows. Offline it drops them all, as `lossy`. It never touches " +
			"`privileged`, capabilities or host paths.\n\n" +
			"This follows OpenShift's source, and was not run on OpenShift.",
		Link:  "https://docs.okd.io/latest/authentication/managing-security-context-constraints.html",
		OptIn: true, RollsPods: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1001
  containers:
    - name: web
      image: web:1
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			spec := podspecs.OfWorkload(o)
			ids := IDsOf(spec)
			if len(ids) > 0 && refused != nil {
				ids = refused(o.Namespace, spec)
			}
			if len(ids) == 0 {
				return
			}
			at := ids[0].Context.Key(ids[0].Field)
			if refused == nil {
				p.Lossy(o, at, "dropped %s, for OpenShift to assign; on any other cluster, the pods run as their image's user", FieldsOf(ids))
			} else {
				p.Fixed(o, at, "dropped %s outside the namespace's range, for OpenShift to assign", FieldsOf(ids))
			}
			for _, id := range ids {
				id.Context.Delete(id.Field)
			}
		},
	}
}

// FieldsOf names each field of some ids once.
func FieldsOf(ids []ID) string {
	var fields []string
	for _, id := range ids {
		if !slices.Contains(fields, id.Field) {
			fields = append(fields, id.Field)
		}
	}
	return strings.Join(fields, ", ")
}
