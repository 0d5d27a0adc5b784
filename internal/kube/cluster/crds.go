package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// CRD reads the CRD of one kind. For a user who may not, it makes do with what
// OpenAPI says of the served versions. It returns nil with no error only where
// the cluster has answered that no CRD serves the kind.
func (c *Client) CRD(ctx context.Context, kind lifecycle.GroupKind) (*crd.Definition, error) {
	served, err := c.locateAll(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("ask the cluster for the versions of %s: %w", kind.Group, err)
	}
	if len(served) == 0 {
		return nil, nil
	}
	name := served[0].Plural + "." + kind.Group
	text, err := c.Get(ctx, crdsPath+"/"+name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil // an aggregated API
	case apierrors.IsForbidden(err):
		return c.published(ctx, kind, served, openAPIDocuments{})
	case err != nil:
		return nil, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	return parseCRD(text)
}

// CRDs reads every CRD, with the same fallback as CRD. The cluster has to have been discovered.
func (c *Client) CRDs(ctx context.Context) ([]*crd.Definition, error) {
	items, err := c.List(ctx, crdsPath, "")
	if apierrors.IsForbidden(err) {
		return c.allPublished(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list the cluster's CRDs: %w", err)
	}
	all := make([]*crd.Definition, len(items))
	for i, item := range items {
		// The items of a list come without these.
		typed := slices.Concat([]byte(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"`+crd.Kind+`",`), item[1:])
		if all[i], err = parseCRD(typed); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func parseCRD(text []byte) (*crd.Definition, error) {
	draft, err := manifest.Open("the cluster's CRD", text)
	if err != nil {
		return nil, err
	}
	return crd.Consume(draft.Root)
}

// locateAll finds a kind in each version of its group.
func (c *Client) locateAll(ctx context.Context, kind lifecycle.GroupKind) ([]Resource, error) {
	if strings.Trim(kind.Group, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || strings.Trim(kind.Group, ".") == "" {
		return nil, nil // no group has such a name, and it must not become a path
	}
	text, err := c.Get(ctx, "/apis/"+kind.Group)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var group metav1.APIGroup
	if err := json.Unmarshal(text, &group); err != nil {
		return nil, err
	}
	var served []Resource
	for _, version := range group.Versions {
		resource, err := c.Locate(ctx, version.GroupVersion, kind.Kind)
		if err != nil {
			return nil, err
		}
		if resource != nil {
			served = append(served, *resource)
		}
	}
	return served, nil
}

func (c *Client) allPublished(ctx context.Context) ([]*crd.Definition, error) {
	served := map[lifecycle.GroupKind][]Resource{}
	c.mutex.Lock()
	for _, apiVersion := range slices.Sorted(maps.Keys(c.resources)) {
		group, _ := lifecycle.SplitAPIVersion(apiVersion)
		for _, r := range c.resources[apiVersion] {
			if kind := (lifecycle.GroupKind{Group: group, Kind: r.Kind}); len(lifecycle.Kinds(apiVersion)) == 0 && !strings.Contains(r.Name, "/") {
				served[kind] = append(served[kind], Resource{APIVersion: apiVersion, Plural: r.Name, Namespaced: r.Namespaced})
			}
		}
	}
	c.mutex.Unlock()

	var all []*crd.Definition
	documents := openAPIDocuments{}
	for kind, resources := range served {
		d, err := c.published(ctx, kind, resources, documents)
		if err != nil {
			return nil, err
		}
		if d != nil {
			all = append(all, d)
		}
	}
	slices.SortFunc(all, func(a, b *crd.Definition) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// CRDFinder sends no request until a CRD is asked for, and then reads that one, once.
func (c *Client) CRDFinder(ctx context.Context) crd.Finder {
	return crd.Finder(func(kind lifecycle.GroupKind) (*crd.Definition, error) { return c.CRD(ctx, kind) }).Once()
}
