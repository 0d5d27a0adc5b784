// Package live takes the schemas of custom resources from a cluster. It stands
// apart so that the rules need no Kubernetes client.
package live

import (
	"context"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

// Sources is for a target that was discovered from client's cluster. It sends no
// request until a rule needs a CRD, and then reads that one, once.
func Sources(ctx context.Context, client *cluster.Client) custom.Sources {
	find := func(kind lifecycle.GroupKind) (*crd.Definition, error) { return client.CRD(ctx, kind) }
	return custom.Sources{Cluster: crd.Finder(find).Once(), Complete: true}
}
