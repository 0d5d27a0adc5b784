package checks

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules/admission"
)

// openShift stands in for a cluster, since none can be run in a test. An administrator's pods all pass.
type openShift struct {
	snapshot.Cluster
	// usable is the SCC that RBAC gives the ServiceAccount.
	usable                  string
	isDeveloper, refusesPod bool
}

func (c openShift) Read(_ context.Context, r cluster.Request) (response cluster.Response) {
	forbidden := &cluster.Rejection{Code: http.StatusForbidden}
	switch {
	case r.Kind == "Namespace":
		response.Body = json.RawMessage(`{"metadata":{"annotations":{"openshift.io/sa.scc.uid-range":"5000/100","openshift.io/sa.scc.supplemental-groups":"7000/100,1-2"}}}`)
	case r.Kind == sccKind && c.isDeveloper, r.Kind == "Pod" && c.refusesPod:
		response.Rejection = forbidden
	case r.Kind == sccKind:
		for _, scc := range []string{
			`"restricted"},"groups":["system:authenticated"],"runAsUser":{"type":"MustRunAsRange"},"fsGroup":{"type":"MustRunAs"}`,
			`"nonroot"},"runAsUser":{"type":"MustRunAsNonRoot"},"fsGroup":{"type":"RunAsAny"}`,
			`"anyuid"},"users":["system:serviceaccount:shop:root"],"runAsUser":{"type":"RunAsAny"},"fsGroup":{"type":"RunAsAny"}`,
			`"fixed"},"runAsUser":{"type":"MustRunAs","uid":9},"fsGroup":{"type":"MustRunAs","ranges":[{"min":8,"max":9}]}`,
		} {
			response.Items = append(response.Items, json.RawMessage(`{"metadata":{"name":`+scc+`}`))
		}
	case strings.HasSuffix(r.Kind, "Review"):
		response.Body, _ = json.Marshal(map[string]map[string]bool{"status": {"allowed": strings.Contains(r.Body, `"name":"`+c.usable+`"`)}})
	}
	return response
}

func TestOpenShiftRefusesIDsThatNoSCCAllows(t *testing.T) {
	const outside = "{securityContext: {runAsUser: 1001, runAsGroup: 1001, fsGroup: 1001}}"
	target, _ := capabilities.New("v1.34.0", []string{"v1", "v1/Pod", sccGroup + "/v1", sccGroup + "/v1/" + sccKind})
	for _, c := range []struct {
		cluster       openShift
		spec, refused string
	}{
		{openShift{}, outside, "runAsUser, runAsGroup, fsGroup"},
		{openShift{}, "{securityContext: {runAsUser: 5099, fsGroup: 7000, runAsGroup: 2}}", ""},
		{openShift{}, "{containers: [{securityContext: {runAsUser: 5100}}]}", "runAsUser"},
		{openShift{}, "{securityContext: {fsGroup: 7001}}", "fsGroup"},
		{openShift{usable: "nonroot"}, outside, ""},
		{openShift{usable: "nonroot"}, "{securityContext: {runAsUser: 0}}", "runAsUser"},
		{openShift{}, "{serviceAccountName: root, securityContext: {runAsUser: 0}}", ""},
		{openShift{usable: "fixed"}, "{securityContext: {runAsUser: 9, fsGroup: 10}}", "fsGroup"},
		{openShift{isDeveloper: true}, outside, ""},
		{openShift{isDeveloper: true, refusesPod: true}, outside, "runAsUser, runAsGroup, fsGroup"},
	} {
		r := &Run{Target: target, Cluster: snapshot.New(t.Context(), c.cluster)}
		spec := parse(t, c.spec)
		if got := admission.FieldsOf(r.RefusedIDs("shop", spec)); got != c.refused {
			t.Errorf("%+v refuses %q of %s, want %q", c.cluster, got, c.spec, c.refused)
		}
		workload := &object.Object{ID: object.ID{Kind: "Deployment", Namespace: "shop", Name: "web"}}
		if _, message := r.refusalOf(workload, parse(t, "spec: "+c.spec)); (message != "") != (c.refused != "") {
			t.Errorf("%+v says of %s: %q", c.cluster, c.spec, message)
		}
	}
}
