package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// Entry is what the labels of its records tell of a release.
type Entry struct {
	Name, Namespace string
	// Revisions holds only the newest and the deployed one, and neither's content.
	Revisions History
	Store     *Store
	// HasBackup says that a revision was repaired.
	HasBackup bool
}

// Inventory lists the releases in the store's namespace, or in all where that is "",
// or only those of one name. It reads no record's content.
func (s *Store) Inventory(ctx context.Context, name string) ([]*Entry, error) {
	type listed struct {
		Name, Namespace string
		Labels          struct{ Name, Owner, Status, Version string }
	}
	selector := "owner in (helm," + backupOwner + ")"
	if name != "" {
		selector += ",name=" + name
	}
	entries := map[[2]string]*Entry{}
	err := cluster.EachMetadata(ctx, s.client, s.path, selector, func(m listed) {
		revision, err := strconv.Atoi(m.Labels.Version)
		if err != nil {
			return // as in Read, it is no record
		}
		key := [2]string{m.Namespace, m.Labels.Name}
		if entries[key] == nil {
			entries[key] = &Entry{Name: m.Labels.Name, Namespace: m.Namespace, Store: s.in(m.Namespace)}
		}
		if m.Labels.Owner == backupOwner {
			entries[key].HasBackup = true
			return
		}
		entries[key].add(&Record{Revision: revision, Status: m.Labels.Status, storage: &storage{Metadata: metadata{Name: m.Name}, kind: s.kind}})
	})
	return slices.DeleteFunc(slices.Collect(maps.Values(entries)), func(e *Entry) bool { return len(e.Revisions) == 0 }), err
}

func (s *Store) in(namespace string) *Store {
	narrowed := *s
	narrowed.namespace, narrowed.path = namespace, collection(namespace, s.kind)
	return &narrowed
}

// InConfigMaps reports whether Helm finds the records only under HELM_DRIVER=configmap.
func (s *Store) InConfigMaps() bool { return s.kind == configMapKind }

// Resource is what the records are kept in, as RBAC names it.
func (s *Store) Resource() string { return path.Base(s.path) }

func (e *Entry) add(record *Record) {
	all := append(e.Revisions, record) //nolint:gocritic // it is cut down again below
	slices.SortFunc(all, func(a, b *Record) int { return cmp.Compare(a.Revision, b.Revision) })
	last, deployed := all.Last(), all.newest("deployed")
	e.Revisions = slices.DeleteFunc(all, func(r *Record) bool { return r != last && r != deployed })
}

// Fetch reads some of Revisions, and returns them as a release. It lacks those that Helm has pruned since.
func (e *Entry) Fetch(ctx context.Context, listed ...*Record) (*Release, error) {
	fetched := &Release{Name: e.Name, store: e.Store}
	for _, record := range e.Revisions {
		if !slices.Contains(listed, record) {
			continue
		}
		stored, err := e.Store.send(ctx, http.MethodGet, record.storage.Metadata.Name, nil)
		if err == nil {
			fetched.History = append(fetched.History, &Record{Revision: record.Revision, Status: record.Status, storage: stored})
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("cannot read revision %d: %w", record.Revision, err)
		}
	}
	return fetched, nil
}
