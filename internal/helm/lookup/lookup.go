// Package lookup finds the objects that a chart asks for with Helm's function of that name.
package lookup

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// Query holds the function's arguments. With no name, it asks for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Func returns an object or a list as JSON, or nil if there is none.
type Func func(context.Context, Query) ([]byte, error)

// InCluster asks a cluster. As in Helm, a read that fails is an error, and not an absent object.
func InCluster(client *cluster.Client) Func {
	return func(ctx context.Context, q Query) ([]byte, error) {
		resource, err := client.Locate(ctx, q.APIVersion, q.Kind)
		var found []byte
		if resource != nil {
			found, err = client.Get(ctx, resource.Path(q.Namespace, q.Name))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("lookup cannot read %s objects from the cluster: %w; --lookup takes them from files instead", q.Kind, err)
		}
		return found, nil
	}
}
