package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// objectTimeout is the server's own limit for a request that is no watch.
const objectTimeout = time.Minute

// Client reads and writes objects as JSON, so that it loses no field.
type Client struct {
	server    *url.URL
	transport http.RoundTripper
}

// NewClient returns a client with config's credentials. It does not contact the cluster.
func NewClient(config *rest.Config) (*Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &Client{server: server, transport: transport}, nil
}

// Do sends a request for a path, which may have a query, and returns the answer.
// A PATCH is a JSON merge patch. The server's refusal is an *apierrors.StatusError.
func (c *Client) Do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, objectTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.server.String(), "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "chartshim")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return answer, err
	}
	return nil, refusal(response, answer)
}

func refusal(response *http.Response, answer []byte) error {
	var status metav1.Status
	if json.Unmarshal(answer, &status) != nil || status.Message == "" {
		status.Message = response.Status
	}
	status.Code = int32(response.StatusCode)
	if status.Reason == metav1.StatusReasonInvalid && status.Details != nil {
		// The server's own message quotes the values.
		status.Message = "the server finds it invalid"
		for _, cause := range status.Details.Causes {
			status.Message += fmt.Sprintf("; %s: %s", cause.Field, cause.Type)
		}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Path returns where an object is, or "" if the cluster does not serve its kind.
func (c *Client) Path(ctx context.Context, apiVersion, kind, namespace, name string) (string, error) {
	path := "/api/" + url.PathEscape(apiVersion)
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		path = "/apis/" + url.PathEscape(group) + "/" + url.PathEscape(version)
	}
	answer, err := c.Do(ctx, http.MethodGet, path, nil)
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(answer, &list); err != nil {
		return "", err
	}
	for _, resource := range list.APIResources {
		if resource.Kind != kind || strings.Contains(resource.Name, "/") {
			continue
		}
		if resource.Namespaced {
			path += "/namespaces/" + url.PathEscape(namespace)
		}
		return path + "/" + resource.Name + "/" + url.PathEscape(name), nil
	}
	return "", nil
}
