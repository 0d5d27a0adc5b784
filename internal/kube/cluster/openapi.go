package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
)

// openAPIDocuments holds the component schemas of each group/version that was read.
type openAPIDocuments map[string]map[string]json.RawMessage

// published makes a definition of a kind's served versions. It returns nil for a kind of an aggregated API.
func (c *Client) published(ctx context.Context, kind lifecycle.GroupKind, served []Resource, read openAPIDocuments) (*crd.Definition, error) {
	plural := served[0].Plural
	d := &crd.Definition{GroupKind: kind, Name: plural + "." + kind.Group, Plural: plural, Namespaced: served[0].Namespaced}
	// The server names a CRD's schema after its group, backwards.
	labels := strings.Split(kind.Group, ".")
	slices.Reverse(labels)
	for _, resource := range served {
		components, err := c.components(ctx, resource.APIVersion, read)
		if err != nil {
			return nil, fmt.Errorf("this user may not read the CRD %s, and OpenAPI v3 does not tell of %s: %w", d.Name, resource.APIVersion, err)
		}
		_, version := lifecycle.SplitAPIVersion(resource.APIVersion)
		text := components[strings.Join(labels, ".")+"."+version+"."+kind.Kind]
		if text == nil {
			return nil, nil
		}
		draft, err := manifest.Open("the cluster's OpenAPI", text)
		if err != nil {
			return nil, err
		}
		d.Versions = append(d.Versions, crd.Version{Name: version, Served: true, Schema: crd.Published(draft.Root)})
	}
	return d, nil
}

func (c *Client) components(ctx context.Context, apiVersion string, read openAPIDocuments) (map[string]json.RawMessage, error) {
	if read[apiVersion] == nil {
		text, err := c.Get(ctx, "/openapi/v3/apis/"+apiVersion)
		if err != nil {
			return nil, err
		}
		var document struct {
			Components struct{ Schemas map[string]json.RawMessage }
		}
		if err := json.Unmarshal(text, &document); err != nil {
			return nil, err
		}
		read[apiVersion] = document.Components.Schemas
	}
	return read[apiVersion], nil
}
