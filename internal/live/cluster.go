package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/transforms"
)

// Controllers write a workload's status all the time, so a conflict is ordinary.
const patchAttempts = 5

// Cluster dedupes live objects.
type Cluster struct {
	Client  *cluster.Client
	Target  *capabilities.Target
	Options transforms.Options
}

// Snapshot is a live object, and what deduping would make of it.
type Snapshot struct {
	ID ID
	// Now and Deduped differ only if Changes.
	Now, Deduped *tree.Node
	Changes      bool

	apiVersion, path string
	deduped          []byte
}

// Look reads an object. It returns nil if there is none.
func (c Cluster) Look(ctx context.Context, id ID, apiVersion string) (*Snapshot, error) {
	snapshot, err := c.look(ctx, id, apiVersion)
	if err != nil {
		return nil, fmt.Errorf("read the live %s: %w", id, err)
	}
	return snapshot, nil
}

func (c Cluster) look(ctx context.Context, id ID, apiVersion string) (*Snapshot, error) {
	path, err := c.Client.Path(ctx, apiVersion, id.Kind, id.Namespace, id.Name)
	if err != nil || path == "" || id.Name == "" {
		return nil, err
	}
	// It stays JSON throughout: a YAML reader would change or refuse some of its characters.
	text, err := c.Client.Do(ctx, http.MethodGet, path, nil)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	result, err := transforms.Apply(text, c.Target, Only(c.Options, DedupeRules()...))
	if err != nil {
		return nil, err
	}
	now, err := manifest.Open(id.String(), text)
	if err != nil {
		return nil, err
	}
	deduped, err := manifest.Open(id.String(), result.Stream)
	if err != nil {
		return nil, err
	}
	return &Snapshot{
		ID: id, Now: now.Root, Deduped: deduped.Root, Changes: !tree.Equal(now.Root, deduped.Root),
		apiVersion: apiVersion, path: path, deduped: result.Stream,
	}, nil
}

// Dedupe removes an object's shadowed entries in one patch, which the server
// takes only for the version that was read.
func (c Cluster) Dedupe(ctx context.Context, snapshot *Snapshot) error {
	for attempt := 1; snapshot != nil && snapshot.Changes; attempt++ {
		patch, err := snapshot.patch()
		if err != nil {
			return err
		}
		// As Helm's own manager, or a later server-side apply would conflict with us.
		_, err = c.Client.Do(ctx, http.MethodPatch, snapshot.path+"?fieldManager=helm", patch)
		if err == nil {
			break
		}
		if !apierrors.IsConflict(err) || attempt == patchAttempts {
			return fmt.Errorf("dedupe the live %s: %w", snapshot.ID, err)
		}
		if snapshot, err = c.Look(ctx, snapshot.ID, snapshot.apiVersion); err != nil {
			return err
		}
	}
	return nil
}

// patch restates the object with its resourceVersion: a merge patch replaces lists whole.
func (s *Snapshot) patch() ([]byte, error) {
	var fields, metadata map[string]json.RawMessage
	if json.Unmarshal(s.deduped, &fields) != nil || json.Unmarshal(fields["metadata"], &metadata) != nil {
		return nil, fmt.Errorf("the deduped %s cannot be written as JSON", s.ID)
	}
	delete(fields, "status")
	delete(metadata, "managedFields")
	var err error
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// String names the object, and what its patch does to pods.
func (s *Snapshot) String() string {
	if kind := s.ID.Kind; kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet" {
		return s.ID.String() + ", which rolls its pods"
	}
	return s.ID.String()
}

// Release returns the Helm release that has marked the object as its own, if any.
func (s *Snapshot) Release() (name, namespace string) {
	return s.annotation("meta.helm.sh/release-name"), s.annotation("meta.helm.sh/release-namespace")
}

func (s *Snapshot) annotation(key string) string {
	return s.Now.Get("metadata", "annotations", key).Text()
}
