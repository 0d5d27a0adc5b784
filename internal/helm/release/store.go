package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
)

// Store is where a namespace's records are kept.
type Store struct {
	client    *cluster.Client
	kind      string
	path      string
	namespace string
	dryRun    bool
}

// ErrDriver is for a storage driver that keeps its records outside the cluster.
var ErrDriver = errors.New("chartshim reads only records that are kept in Secrets or ConfigMaps")

// NewStore returns the store that a value of HELM_DRIVER names.
func NewStore(client *cluster.Client, namespace, driver string) (*Store, error) {
	s := &Store{client: client, namespace: namespace}
	switch driver {
	case "", "secret", "secrets":
		s.kind = secretKind
	case "configmap", "configmaps":
		s.kind = configMapKind
	default:
		return nil, fmt.Errorf("HELM_DRIVER is %q: %w", driver, ErrDriver)
	}
	s.path = collection(namespace, s.kind)
	return s, nil
}

func collection(namespace, kind string) string {
	return cluster.Resource{APIVersion: "v1", Plural: strings.ToLower(kind) + "s", Namespaced: true}.Path(namespace, "")
}

// Kind is that of the objects that hold the records.
func (s *Store) Kind() string { return s.kind }

// Release is a release as it was when it was read.
type Release struct {
	Name string
	// History is empty where there is no such release.
	History

	store *Store
}

// Reread returns the release as it is now.
func (r *Release) Reread(ctx context.Context) (*Release, error) { return r.store.Read(ctx, r.Name) }

// Unnamed returns a release that does not exist, and whose name Helm has yet to make up.
func (s *Store) Unnamed() *Release { return &Release{store: s} }

// Read returns a release with all its revisions.
func (s *Store) Read(ctx context.Context, name string) (*Release, error) {
	objects, err := s.list(ctx, "helm", name)
	if err != nil {
		return nil, fmt.Errorf("read release %s: %w", name, err)
	}
	release := &Release{Name: name, store: s}
	for _, h := range objects {
		if revision, err := strconv.Atoi(h.Metadata.Labels["version"]); err == nil {
			release.History = append(release.History, &Record{Revision: revision, Status: h.Metadata.Labels["status"], Written: h.Metadata.Created, storage: h})
		}
	}
	slices.SortFunc(release.History, func(a, b *Record) int { return a.Revision - b.Revision })
	return release, nil
}

func (s *Store) list(ctx context.Context, owner, name string) ([]*storage, error) {
	items, err := s.client.List(ctx, s.path, "owner="+owner+",name="+name)
	if err != nil {
		return nil, err
	}
	objects := make([]*storage, len(items))
	for i, item := range items {
		if objects[i], err = parseStorage(s.kind, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// send makes a request about the named object, or about the collection for "".
func (s *Store) send(ctx context.Context, method, name string, object fields) (*storage, error) {
	var body []byte
	if object != nil {
		body, _ = json.Marshal(object) // its values are JSON already
	}
	request := cluster.HTTPRequest{Method: method, Path: path.Join(s.path, name), Body: body}
	if s.dryRun && method != http.MethodGet {
		request = request.AsDryRun()
	}
	answer, err := s.client.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	return parseStorage(s.kind, answer)
}

// CheckIdle fails if Helm has been at work on the release since it was read. A pending
// revision alone does not count: a rollback is how one that died is got rid of.
func (r *Release) CheckIdle(ctx context.Context) error {
	read, now := map[string]string{}, map[string]string{}
	for _, record := range r.History {
		read[record.storage.Metadata.Name] = record.storage.Metadata.ResourceVersion
	}
	err := cluster.EachMetadata(ctx, r.store.client, r.store.path, "owner=helm,name="+r.Name, func(m metadata) {
		if _, err := strconv.Atoi(m.Labels["version"]); err == nil {
			now[m.Name] = m.ResourceVersion
		}
	})
	if err != nil {
		return fmt.Errorf("read release %s: %w", r.Name, err)
	}
	if !maps.Equal(read, now) {
		return r.changed()
	}
	return nil
}

func (r *Release) changed() error {
	return fmt.Errorf("release %s was changed by someone else meanwhile; run the command again", r.Name)
}

// Rewrite gives a revision a new manifest and new hooks, in one write that fails
// unless the release is idle. It first copies the original, and returns where to.
func (r *Release) Rewrite(ctx context.Context, record *Record, content Content) (backup string, err error) {
	if err := r.CheckIdle(ctx); err != nil {
		return "", err
	}
	return r.rewrite(ctx, record, content)
}

// CheckRewrite has the server try the writes of Rewrite in a dry run.
func (r *Release) CheckRewrite(ctx context.Context, record *Record, content Content) error {
	trial := &Release{Name: r.Name, store: new(*r.store)}
	trial.store.dryRun = true
	_, err := trial.rewrite(ctx, new(*record), content)
	return err
}

func (r *Release) rewrite(ctx context.Context, record *Record, content Content) (backup string, err error) {
	original, err := r.backUp(ctx, record)
	if err != nil {
		return "", fmt.Errorf("keep the original of %s: %w", record.storage, err)
	}
	return original.String(), r.Write(ctx, record, content)
}

// Write gives a record other content, with no backup. It fails if the record has changed since it was read.
func (r *Release) Write(ctx context.Context, record *Record, content Content) error {
	object, err := record.withContent(content)
	if err != nil {
		return err
	}
	// The object carries the resourceVersion at which it was read.
	written, err := r.store.send(ctx, http.MethodPut, record.storage.Metadata.Name, object)
	if apierrors.IsConflict(err) {
		return r.changed()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", record.storage, err)
	}
	record.storage = written
	return nil
}
