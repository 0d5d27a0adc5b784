package cluster

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// Discovers asks anew whether discovery lists a kind, the way that Helm will ask. A new CRD takes a moment to show there.
func (c *Client) Discovers(ctx context.Context, apiVersion, kind string) (bool, error) {
	_, lists, err := discovery.NewDiscoveryClient(c.rest).ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return false, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, list := range lists {
		c.resources[list.GroupVersion] = list.APIResources
	}
	return slices.ContainsFunc(c.resources[apiVersion], func(resource metav1.APIResource) bool { return resource.Kind == kind }), nil
}
