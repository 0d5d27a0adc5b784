// Package cluster talks to a live API server.
package cluster

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Options choose a cluster as kubectl's flags do. An empty field takes its
// default: $KUBECONFIG, else ~/.kube/config, else the pod's service account.
type Options struct {
	Kubeconfig, Context, Namespace string
	// Overrides, if set, replace single settings of the context, as Helm's --kube-token does.
	Overrides *clientcmd.ConfigOverrides
}

// Connection is the cluster that Options chose.
type Connection struct {
	Config *rest.Config
	// Context is the kubeconfig's context. It is empty for a pod's service account.
	Context   string
	Namespace string

	client *Client
}

// Load reads the kubeconfig. It does not contact the cluster.
func Load(options Options) (*Connection, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil // they write to the home folder
	rules.WarnIfAllMissing = false
	overrides := *cmp.Or(options.Overrides, &clientcmd.ConfigOverrides{})
	overrides.CurrentContext = options.Context
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to ask: set KUBECONFIG or --kubeconfig, and choose a context with --kube-context")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Connection{Config: config, Context: cmp.Or(options.Context, raw.CurrentContext), Namespace: namespace}, nil
}

// Client returns the connection's one client, which remembers what Discover learnt.
func (c *Connection) Client() (client *Client, err error) {
	if c.client == nil {
		c.client, err = NewClient(c.Config)
	}
	return c.client, err
}

// String names the cluster for a message.
func (c *Connection) String() string {
	if c.Context == "" {
		return "the pod's own cluster"
	}
	return fmt.Sprintf("context %q", c.Context)
}
