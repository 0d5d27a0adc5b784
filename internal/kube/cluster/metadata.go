package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

const (
	// A server that cannot leave out the bodies sends them.
	onlyMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	pageLength   = "1000"
)

// EachMetadata visits the metadata of the objects of a collection that a label
// selector picks. It holds one page at a time, and of that only what Metadata has fields for.
func EachMetadata[Metadata any](ctx context.Context, c *Client, path, selector string, visit func(Metadata)) error {
	for next := ""; ; {
		query := url.Values{"labelSelector": {selector}, "limit": {pageLength}, "continue": {next}}
		answer, err := c.Do(ctx, HTTPRequest{Method: http.MethodGet, Path: path, Query: query, accept: onlyMetadata})
		if err != nil {
			return err
		}
		var page struct {
			Metadata struct{ Continue string }
			Items    []struct{ Metadata Metadata }
		}
		if json.Unmarshal(answer, &page) != nil {
			return fmt.Errorf("the cluster's answer for %s is no list", path) // the cause could quote it
		}
		for _, item := range page.Items {
			visit(item.Metadata)
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}
