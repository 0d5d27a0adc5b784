package render

import (
	"context"
	"encoding/base64"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/chartshim/chartshim/internal/helm/lookup"
)

// lookupFunc is Helm's template function.
type lookupFunc func(apiVersion, kind, namespace, name string) (table, error)

// lookupFunc returns nil where there is nothing to find.
func (r *renderer) lookupFunc(ctx context.Context) lookupFunc {
	if r.Lookup == nil {
		return nil
	}
	return func(apiVersion, kind, namespace, name string) (table, error) {
		data, err := r.Lookup(ctx, lookup.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
		if r.lookupErr = err; data == nil || err != nil {
			return table{}, err
		}
		// This decoder gives the items of a list their kind, as Helm's client does.
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(data, nil, nil)
		if list, isList := decoded.(*unstructured.UnstructuredList); isList {
			r.noteSecrets(list.Items...)
			return list.UnstructuredContent(), err
		}
		if object, isObject := decoded.(*unstructured.Unstructured); isObject {
			r.noteSecrets(*object)
			return object.Object, err
		}
		return table{}, err
	}
}

func (r *renderer) noteSecrets(objects ...unstructured.Unstructured) {
	for _, object := range objects {
		if object.GetKind() != "Secret" {
			continue
		}
		data, _, _ := unstructured.NestedStringMap(object.Object, "data")
		for _, encoded := range data {
			plain, _ := base64.StdEncoding.DecodeString(encoded)
			r.Secrets = append(r.Secrets, encoded, string(plain))
		}
	}
}

// hidden holds all that an error may not show, under keys that say so.
func (r *renderer) hidden() table {
	var secrets []any
	for _, secret := range r.Secrets {
		secrets = append(secrets, secret)
	}
	return table{"values": r.values, "secrets": secrets}
}

// GetClientFor is Helm 3's only way to replace the function.
func (f lookupFunc) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookupClient{find: f, apiVersion: apiVersion, kind: kind}, true, nil
}

// lookupClient has the three methods that Helm calls.
type lookupClient struct {
	dynamic.ResourceInterface
	find                        lookupFunc
	apiVersion, kind, namespace string
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	found, err := c.find(c.apiVersion, c.kind, c.namespace, name)
	return &unstructured.Unstructured{Object: found}, err
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.find(c.apiVersion, c.kind, c.namespace, "")
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(found)
	return list, err
}
