package release

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A backup is an object of its own, because Helm rewrites a record whole when it
// supersedes it. The v1 is the version of this format: Helm's payload, unchanged.
const (
	backupOwner      = "chartshim"
	backupNameFormat = "chartshim.original.v1.%s.v%d"
	backupSecretType = "chartshim/original.v1"
)

func (r *Release) backupName(record *Record) string {
	return fmt.Sprintf(backupNameFormat, r.Name, record.Revision)
}

// backsUp is false for what an earlier release of the same name left behind.
func (s *storage) backsUp(record *Record) bool {
	return slices.ContainsFunc(s.Metadata.OwnerReferences, func(o owner) bool { return o.UID == record.storage.Metadata.UID })
}

// backUp copies a record, unless an earlier repair has: that copy is the original.
func (r *Release) backUp(ctx context.Context, record *Record) (*storage, error) {
	own := record.storage.Metadata
	meta := metadata{
		Name:   r.backupName(record),
		Labels: map[string]string{"owner": backupOwner, "name": r.Name, "version": strconv.Itoa(record.Revision)},
		// So the cluster deletes it when Helm prunes the revision.
		OwnerReferences: []owner{{APIVersion: "v1", Kind: r.store.kind, Name: own.Name, UID: own.UID}},
	}
	method, name := http.MethodPost, ""
	switch existing, err := r.store.send(ctx, http.MethodGet, meta.Name, nil); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, err
	case existing.backsUp(record):
		return existing, nil
	case existing.Metadata.Labels["owner"] != backupOwner:
		return nil, fmt.Errorf("%s exists, and is not chartshim's", existing)
	default:
		method, name, meta.ResourceVersion = http.MethodPut, meta.Name, existing.Metadata.ResourceVersion
	}
	backup := with(fields{"data": record.storage.fields["data"]}, "metadata", meta)
	if r.store.kind == secretKind {
		backup = with(backup, "type", backupSecretType)
	}
	return r.store.send(ctx, method, name, backup)
}

func (r *Release) original(ctx context.Context, record *Record) (*Revision, error) {
	backup, err := r.store.send(ctx, http.MethodGet, r.backupName(record), nil)
	if apierrors.IsNotFound(err) || err == nil && !backup.backsUp(record) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the original of %s: %w", record.storage, err)
	}
	return backup.revision(record)
}

// Restore puts a revision's original manifest and hooks back. Its status stays.
func (r *Release) Restore(ctx context.Context, revision int) error {
	original, err := r.Revision(ctx, revision, true)
	if err != nil {
		return err
	}
	if original == nil {
		return fmt.Errorf("revision %d of release %s was never repaired", revision, r.Name)
	}
	if last := r.Last(); r.Pending() {
		return fmt.Errorf("revision %d of release %s is %s: let that operation end, or, if it died, roll back", last.Revision, r.Name, last.Status)
	}
	if err := r.CheckIdle(ctx); err != nil {
		return err
	}
	return r.Write(ctx, r.Get(revision), original.Content)
}

// DropBackups deletes the backups of a release that has no records any more.
func (s *Store) DropBackups(ctx context.Context, name string) error {
	if release, err := s.Read(ctx, name); err != nil || len(release.History) > 0 {
		return err
	}
	backups, err := s.list(ctx, backupOwner, name)
	for _, backup := range backups {
		if _, err := s.send(ctx, http.MethodDelete, backup.Metadata.Name, nil); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return err
}
