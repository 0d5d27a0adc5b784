package custom

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

// ChartCRDsName is the name of the rule for a chart's crds/, most of which needs a cluster.
const ChartCRDsName = "chart-crds"

const (
	annotationsLimit = 256 << 10
	// trackingAllowance is for the label and annotations that Argo CD adds later.
	trackingAllowance = 1 << 10
	// serverSideApplySince is the release from which it is on by default.
	serverSideApplySince = 16
)

// SyncLargeCRD has Argo CD apply a CRD server-side where it would not fit into the last-applied annotation.
func SyncLargeCRD(p *engine.Pass, o *engine.Object) {
	if o.Kind != crd.Kind || o.Group() != "apiextensions.k8s.io" || annotationsSize(o.Root())+trackingAllowance <= annotationsLimit {
		return
	}
	const fault = "it is too large for Argo CD's client-side apply"
	options, option := syncoptions.Of(o.Root()), syncoptions.ServerSideApply
	if slices.Contains(options, "ServerSideApply=false") || p.Target.Minor() < serverSideApplySince {
		option = syncoptions.Replace
	}
	switch {
	case slices.Contains(options, syncoptions.ServerSideApply), slices.Contains(options, syncoptions.Replace):
	case option == syncoptions.Replace:
		p.Unfixed(o, nil, "%s, and server-side apply is ruled out: give it the sync option %s", fault, option)
	case syncoptions.Add(o.Root(), option):
		p.Fixed(o, nil, "%s; added the sync option %s", fault, option)
	}
}

// annotationsSize is that of an object's annotations once kubectl has added its copy to them.
func annotationsSize(root *tree.Node) int {
	var applied bytes.Buffer
	json.HTMLEscape(&applied, root.JSON())
	size := applied.Len()
	for key, value := range root.Get("metadata", "annotations").Fields() {
		size += len(key) + len(value.Text())
	}
	return size
}
