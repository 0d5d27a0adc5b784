package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"
)

// objectTimeout is the server's own limit for a request that is no watch.
const objectTimeout = time.Minute

// Client reads and writes objects as JSON, so that it loses no field.
type Client struct {
	config *rest.Config
	rest   *rest.RESTClient
	// server and transport are the proxy's way out.
	server    *url.URL
	transport http.RoundTripper

	// version is what discovery was told.
	version version.Info

	mutex sync.Mutex
	// resources holds what is known of each group/version.
	resources map[string][]metav1.APIResource
}

// NewClient returns a client with config's credentials. It does not contact the cluster.
func NewClient(config *rest.Config) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), resources: map[string][]metav1.APIResource{}}
	c.config.QPS = -1 // the server's own fairness paces us
	c.config.UserAgent = "chartshim"
	c.config.WarningHandler = rest.NoWarnings{}
	var serverErr, transportErr, restErr error
	c.server, _, serverErr = rest.DefaultServerUrlFor(config)
	c.transport, transportErr = rest.TransportFor(config)
	c.rest, restErr = rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.config))
	if err := cmp.Or(serverErr, transportErr, restErr); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return c, nil
}

// HTTPRequest is one call of the API, by its path.
type HTTPRequest struct {
	Method, Path string
	Query        url.Values
	// PatchType says what the Body of a PATCH is. Any other is a JSON object.
	PatchType types.PatchType
	Body      []byte

	accept string
}

// AsDryRun returns a request that the server checks in full, and does not store.
func (r HTTPRequest) AsDryRun() HTTPRequest {
	query := url.Values{"dryRun": {metav1.DryRunAll}}
	maps.Copy(query, r.Query)
	r.Query = query
	return r
}

// Do sends a request, and returns the answer. The server's refusal is an
// *apierrors.StatusError, without the values that it quoted.
// A GET that meets a passing fault is sent again.
func (c *Client) Do(ctx context.Context, r HTTPRequest) (body []byte, err error) {
	if r.Method != http.MethodGet {
		return c.send(ctx, r)
	}
	return retried(ctx, func() ([]byte, error) { return c.send(ctx, r) })
}

// retried tries a read three times within a second. One that took the whole of its time limit is not tried again.
func retried[T any](ctx context.Context, read func() (T, error)) (result T, err error) {
	isPassing := func(err error) bool {
		return ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) && RejectionOf(err).IsPassing()
	}
	_ = retry.OnError(wait.Backoff{Steps: 3, Duration: 200 * time.Millisecond, Factor: 3}, isPassing, func() error {
		result, err = read()
		return err
	}) // which gives no error for one of the context
	return result, err
}

func (c *Client) send(ctx context.Context, r HTTPRequest) ([]byte, error) {
	request := c.rest.Verb(r.Method).AbsPath(r.Path).SetHeader("Accept", cmp.Or(r.accept, runtime.ContentTypeJSON))
	for name, values := range r.Query {
		for _, value := range values {
			request.Param(name, value)
		}
	}
	if r.Body != nil {
		request.SetHeader("Content-Type", cmp.Or(string(r.PatchType), runtime.ContentTypeJSON)).Body(r.Body)
	}
	ctx, cancel := context.WithTimeout(ctx, objectTimeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, withoutValues(err, r.Body)
	}
	return result.Raw()
}

// Get reads what is at a path.
func (c *Client) Get(ctx context.Context, path string) ([]byte, error) {
	return c.Do(ctx, HTTPRequest{Method: http.MethodGet, Path: path})
}

// Metrics returns the server's own, as text.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) {
	return c.Do(ctx, HTTPRequest{Method: http.MethodGet, Path: "/metrics", accept: "text/plain"})
}

// List returns the objects of a collection that a label selector picks, read page by page.
func (c *Client) List(ctx context.Context, path, selector string) ([]json.RawMessage, error) {
	var items []json.RawMessage
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		query := url.Values{"labelSelector": {selector}, "limit": {strconv.FormatInt(options.Limit, 10)}, "continue": {options.Continue}}
		answer, err := c.Do(ctx, HTTPRequest{Method: http.MethodGet, Path: path, Query: query})
		if err != nil {
			return nil, err
		}
		var page struct {
			Metadata metav1.ListMeta
			Items    []json.RawMessage
		}
		err = json.Unmarshal(answer, &page)
		// The items stay JSON, so the pager is shown only the way to the next page.
		items = append(items, page.Items...)
		return &metav1.List{ListMeta: page.Metadata}, err
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(runtime.Object) error { return nil })
	return items, err
}

// Resource is where the objects of a kind are.
type Resource struct {
	APIVersion, Plural string
	Namespaced         bool
}

// Path is that of an object, or of its collection where name is empty.
func (r Resource) Path(namespace, name string) string {
	root := "/api"
	if strings.Contains(r.APIVersion, "/") {
		root = "/apis"
	}
	if !r.Namespaced || namespace == "" {
		return path.Join(root, r.APIVersion, r.Plural, name)
	}
	return path.Join(root, r.APIVersion, "namespaces", namespace, r.Plural, name)
}

// Locate finds a kind's resource. It returns nil if the cluster does not serve the kind.
func (c *Client) Locate(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, known := c.resources[apiVersion]; !known {
		list, err := retried(ctx, func() (*metav1.APIResourceList, error) {
			return discovery.NewDiscoveryClient(c.rest).ServerResourcesForGroupVersionWithContext(ctx, apiVersion)
		})
		switch {
		case apierrors.IsNotFound(err):
			c.resources[apiVersion] = nil
		case err != nil:
			return nil, err
		default:
			c.resources[apiVersion] = list.APIResources
		}
	}
	for _, resource := range c.resources[apiVersion] {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return &Resource{APIVersion: apiVersion, Plural: resource.Name, Namespaced: resource.Namespaced}, nil
		}
	}
	return nil, nil
}
