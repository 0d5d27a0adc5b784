// Package snapshot is how a plan reads a cluster: through one read-only interface, with each response kept.
package snapshot

import (
	"context"
	"encoding/json"

	"golang.org/x/sync/errgroup"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
)

// Cluster is all that a plan reads. No method changes anything, and goroutines share it.
type Cluster interface {
	Read(context.Context, cluster.Request) cluster.Response
	CRD(context.Context, lifecycle.GroupKind) (*crd.Definition, error)
	// Revision is that of release.Release.
	Revision(ctx context.Context, number int, original bool) (*release.Revision, error)
}

// Of returns a real cluster, with a release as it was read. That may be nil.
func Of(client *cluster.Client, stored *release.Release) Cluster { return connected{client, stored} }

type connected struct {
	*cluster.Client
	*release.Release
}

// Read is the client's.
func (c connected) Read(ctx context.Context, r cluster.Request) cluster.Response {
	return c.Client.Read(ctx, r)
}

// Snapshot sends no request twice, so none may be used after a write. Goroutines share it.
type Snapshot struct {
	ctx     context.Context
	cluster Cluster
	// server holds what the server has said, and derived what has been worked out from records and manifests alone.
	server, derived *memo
}

// New returns a snapshot that knows nothing yet.
func New(ctx context.Context, c Cluster) *Snapshot {
	return &Snapshot{ctx: ctx, cluster: c, server: new(memo), derived: new(memo)}
}

// Refreshed returns a snapshot that has forgotten the server's responses.
func (s *Snapshot) Refreshed() *Snapshot {
	return &Snapshot{ctx: s.ctx, cluster: s.cluster, server: new(memo), derived: s.derived}
}

// Err is the context's. After that, each request fails.
func (s *Snapshot) Err() error { return context.Cause(s.ctx) }

// Read returns the response to a read or to a dry run.
func (s *Snapshot) Read(r cluster.Request) cluster.Response {
	return once(s.server, r, func() cluster.Response { return s.cluster.Read(s.ctx, r) })
}

// Result returns the object that a get finds, or that a dry run would leave. Both results are nil where there is none.
func (s *Snapshot) Result(r cluster.Request) (*object.Live, *cluster.Rejection) {
	type key cluster.Request
	return both(s.server, key(r), func() (*object.Live, *cluster.Rejection) { return s.Read(r).Live(r.Ref) })
}

// Get returns a live object. Both results are nil for one that does not exist.
func (s *Snapshot) Get(ref engine.Ref) (*object.Live, *cluster.Rejection) {
	if ref.Name == "" { // the server will make one up
		return nil, nil
	}
	return s.Result(cluster.Request{Verb: cluster.Get, Ref: ref})
}

// List returns the objects of a kind in a namespace, or in all for "".
func (s *Snapshot) List(apiVersion, kind, namespace string) ([]*object.Live, *cluster.Rejection) {
	return s.lives(ListOf(apiVersion, kind, namespace))
}

// ListMetadata is List for objects of which nothing else is needed.
func (s *Snapshot) ListMetadata(of engine.Ref) ([]*object.Live, *cluster.Rejection) {
	return s.lives(cluster.Request{Verb: cluster.ListMetadata, Ref: of})
}

func (s *Snapshot) lives(r cluster.Request) ([]*object.Live, *cluster.Rejection) {
	type key cluster.Request
	return both(s.server, key(r), func() ([]*object.Live, *cluster.Rejection) { return s.Read(r).Lives(r.Ref) })
}

// NamespacedKinds returns the kinds whose objects go with their namespace.
func (s *Snapshot) NamespacedKinds() []engine.Ref {
	items := s.Read(cluster.Request{Verb: cluster.ListKinds}).Items
	kinds := make([]engine.Ref, len(items))
	for i, item := range items {
		_ = json.Unmarshal(item, &kinds[i]) // the client has written it
	}
	return kinds
}

// ListOf is the request that List sends.
func ListOf(apiVersion, kind, namespace string) cluster.Request {
	return cluster.Request{Verb: cluster.List, Ref: engine.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace}}
}

// CRD is a crd.Finder.
func (s *Snapshot) CRD(kind lifecycle.GroupKind) (*crd.Definition, error) {
	return both(s.server, kind, func() (*crd.Definition, error) { return s.cluster.CRD(s.ctx, kind) })
}

// Revision returns a stored revision.
func (s *Snapshot) Revision(number int) (*release.Revision, error) {
	type key int
	return both(s.derived, key(number), func() (*release.Revision, error) { return s.cluster.Revision(s.ctx, number, false) })
}

// Original returns a revision as it was before any repair.
func (s *Snapshot) Original(number int) (*release.Revision, error) {
	type key int
	original, err := both(s.derived, key(number), func() (*release.Revision, error) { return s.cluster.Revision(s.ctx, number, true) })
	if original == nil && err == nil {
		return s.Revision(number)
	}
	return original, err
}

// Derive works out something that depends on its key alone, once. Each use has a key type of its own.
func Derive[Key comparable, Value any](s *Snapshot, key Key, work func() (Value, error)) (Value, error) {
	return both(s.derived, key, work)
}

// parallelRequests is well within what a server's fairness gives one user.
const parallelRequests = 8

// Map calls work for several items at a time, and returns the results in order.
func Map[Item, Result any](items []Item, work func(Item) Result) []Result {
	results := make([]Result, len(items))
	var workers errgroup.Group
	workers.SetLimit(parallelRequests)
	for i, item := range items {
		workers.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = workers.Wait() // none fails
	return results
}
