package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
)

// Verb is what a request does.
type Verb string

// The verbs. ListKinds names, as TypeMeta, the kinds whose objects go with their namespace.
const (
	Get            Verb = "get"
	List           Verb = "list"
	ListMetadata   Verb = "list-metadata"
	ListKinds      Verb = "list-kinds"
	Create         Verb = "create"
	Put            Verb = "put"
	StrategicPatch Verb = "strategic-patch"
	MergePatch     Verb = "merge-patch"
	Apply          Verb = "apply"
	ForcedApply    Verb = "forced-apply"
	Delete         Verb = "delete"
)

// Request is about an object, or about all of a kind. A list with no namespace is of the whole cluster.
type Request struct {
	Verb Verb `json:"verb"`
	engine.Ref
	Selector string `json:"selector,omitempty"`
	// Body is JSON.
	Body string `json:"body,omitempty"`
	// Strict has the server reject a field that the API does not declare.
	Strict bool `json:"strict,omitempty"`
	// Manager is Helm's unless it is set, so that Helm's next server-side apply meets no conflict.
	Manager string `json:"manager,omitempty"`
}

// Response is the server's. It is empty for a kind that is not served, and has no Body for an object that does not exist.
type Response struct {
	Body      json.RawMessage   `json:"body,omitempty"`
	Items     []json.RawMessage `json:"items,omitempty"`
	Rejection *Rejection        `json:"rejection,omitempty"`
	// Resource is the kind's plural.
	Resource      string `json:"resource,omitempty"`
	ClusterScoped bool   `json:"clusterScoped,omitempty"`
}

// Read sends a request that changes nothing: each that would is sent as a dry run.
func (c *Client) Read(ctx context.Context, r Request) Response {
	if r.Verb == ListKinds {
		return Response{Items: c.namespacedKinds()}
	}
	resource, err := c.Locate(ctx, r.APIVersion, r.Kind)
	if err != nil || resource == nil {
		return Response{Rejection: RejectionOf(err)}
	}
	response := Response{Resource: resource.Plural, ClusterScoped: !resource.Namespaced}
	switch {
	case r.Verb == List:
		response.Items, err = c.List(ctx, resource.Path(r.Namespace, ""), r.Selector)
	case r.Verb == ListMetadata:
		err = EachMetadata(ctx, c, resource.Path(r.Namespace, ""), r.Selector, func(metadata json.RawMessage) {
			response.Items = append(response.Items, fmt.Appendf(nil, `{"metadata":%s}`, metadata))
		})
	case resource.Namespaced && r.Namespace == "": // as a pipe may not know it
	case r.Verb == Get:
		response.Body, err = c.Get(ctx, resource.Path(r.Namespace, r.Name))
	default:
		response.Body, err = c.Do(ctx, r.at(resource).AsDryRun())
	}
	// A list that is not found is of a kind whose CRD has just gone.
	if !apierrors.IsNotFound(err) || r.Verb != Get && r.Verb != List && r.Verb != ListMetadata {
		response.Rejection = RejectionOf(err)
	}
	return response
}

// Write sends a request for real, and returns the response's body.
func (c *Client) Write(ctx context.Context, r Request) ([]byte, error) {
	resource, err := c.Locate(ctx, r.APIVersion, r.Kind)
	if err != nil {
		return nil, err
	}
	if resource == nil {
		return nil, fmt.Errorf("the cluster does not serve %s under %s", r.Kind, r.APIVersion)
	}
	return c.Do(ctx, r.at(resource))
}

func (r Request) at(resource *Resource) HTTPRequest {
	call := HTTPRequest{Method: http.MethodPatch, Path: resource.Path(r.Namespace, r.Name), Query: url.Values{"fieldManager": {cmp.Or(r.Manager, object.HelmManager)}}}
	if r.Body != "" {
		call.Body = []byte(r.Body)
	}
	if r.Strict {
		call.Query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	switch r.Verb {
	case Create:
		call.Method, call.Path = http.MethodPost, resource.Path(r.Namespace, "")
	case Put:
		call.Method = http.MethodPut
	case Delete:
		call.Method, call.Query = http.MethodDelete, nil
	case StrategicPatch:
		call.PatchType = types.StrategicMergePatchType
	case MergePatch:
		call.PatchType = types.MergePatchType
	case ForcedApply:
		call.Query.Set("force", "true")
		fallthrough
	default:
		call.PatchType = types.ApplyYAMLPatchType
	}
	return call
}

// namespacedKinds has each kind that discovery has shown in one of its versions.
func (c *Client) namespacedKinds() []json.RawMessage {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var kinds []json.RawMessage
	seen := map[object.ID]bool{}
	for _, apiVersion := range slices.Sorted(maps.Keys(c.resources)) {
		for _, resource := range c.resources[apiVersion] {
			id := object.IDOf(engine.Ref{APIVersion: apiVersion, Kind: resource.Kind}, "")
			if resource.Namespaced && !seen[id] && !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete") {
				text, _ := json.Marshal(metav1.TypeMeta{APIVersion: apiVersion, Kind: resource.Kind}) // they are strings
				kinds, seen[id] = append(kinds, text), true
			}
		}
	}
	return kinds
}

// Live parses the response to a request about one object. It is nil where there is no body.
func (r Response) Live(of engine.Ref) (*object.Live, *Rejection) {
	if len(r.Body) == 0 {
		return nil, r.Rejection
	}
	live, err := object.ParseLive(of.APIVersion, of.Kind, r.Body)
	return live, RejectionOf(err)
}

// Lives parses the response to a list.
func (r Response) Lives(of engine.Ref) ([]*object.Live, *Rejection) {
	lives := make([]*object.Live, len(r.Items))
	for i, item := range r.Items {
		var err error
		if lives[i], err = object.ParseLive(of.APIVersion, of.Kind, item); err != nil {
			return nil, RejectionOf(err)
		}
	}
	return lives, r.Rejection
}
