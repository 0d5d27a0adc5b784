package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

// requestTimeout bounds each request, not the whole, so that an aggregated API
// that hangs leaves time to report the others. It is client-go's default, and so Helm's.
const requestTimeout = 32 * time.Second

// Discover asks a cluster for its version and its APIs, and lists them as Helm
// does. Each aggregated API that does not answer gives a warning; the target's
// own Warnings are not among them. Config.Timeout, if set, bounds each request.
func (c *Connection) Discover(ctx context.Context) (*capabilities.Target, []string, error) {
	client, err := c.Client()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	target, warnings, err := client.discover(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	return targetcrds.AsComplete(target), warnings, nil
}

func (c *Client) discover(ctx context.Context) (*capabilities.Target, []string, error) {
	if err := c.logIn(ctx); err != nil {
		return nil, nil, fmt.Errorf("log in: %w", err)
	}
	config := rest.CopyConfig(c.config)
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	version, err := retried(ctx, func() (*version.Info, error) { return client.ServerVersionWithContext(ctx) })
	if err != nil {
		return nil, nil, fmt.Errorf("ask the cluster for its version: %w", err)
	}
	c.version = *version
	groups, resources, err := client.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && (!partial || ctx.Err() != nil) {
		return nil, nil, fmt.Errorf("ask the cluster for its APIs: %w", err)
	}

	var warnings []string
	for groupVersion, cause := range failed {
		// Without a built-in group, rules would convert objects that need nothing.
		if len(lifecycle.Kinds(groupVersion.String())) > 0 {
			return nil, nil, fmt.Errorf("ask the cluster for %s: %w", groupVersion, cause)
		}
		warnings = append(warnings, fmt.Sprintf("the cluster's API %s does not answer, so charts will not see its kinds (%v); see `kubectl get apiservice %s.%s`",
			groupVersion, cause, groupVersion.Version, groupVersion.Group))
	}
	slices.Sort(warnings)

	var apiVersions []string
	for _, group := range groups {
		for _, version := range group.Versions {
			apiVersions = append(apiVersions, version.GroupVersion)
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, list := range resources {
		c.resources[list.GroupVersion] = list.APIResources
		for _, resource := range list.APIResources {
			apiVersions = append(apiVersions, path.Join(list.GroupVersion, resource.Kind))
		}
	}
	target, err := capabilities.New(version.GitVersion, apiVersions)
	if err != nil {
		return nil, nil, fmt.Errorf("the cluster's answer: %w", err)
	}
	return target, warnings, nil
}
