package upgrade

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/rules"
)

// Write is one change to the cluster.
type Write interface {
	// String says what it would do, starting with a verb.
	String() string
	// write makes it, and says what it did.
	write(context.Context, *Writer) (string, error)
}

// Writer makes a plan's writes.
type Writer struct {
	Client *cluster.Client
	// Release is nil for an install.
	Release *release.Release
	// DryRun has the writes only named.
	DryRun bool
	Note   func(string)
}

// Write makes some writes, in order.
func (w *Writer) Write(ctx context.Context, writes ...Write) error {
	if len(writes) > 0 && w.Release != nil && !w.DryRun {
		if err := w.Release.CheckIdle(ctx); err != nil {
			return err
		}
	}
	for _, write := range writes {
		if w.DryRun {
			w.Note("dry run: would " + write.String())
			continue
		}
		done, err := write.write(ctx, w)
		if err != nil {
			return err
		}
		w.Note(done)
	}
	return nil
}

// Rewrite is the write that repairs a stored revision.
type Rewrite struct {
	Revision int
	Content  release.Content
	// Findings are the manifest's and the hooks'.
	Findings []engine.Finding
	// Needed is false where Helm would do the same with the record as it is.
	Needed bool
}

func (r *Rewrite) String() string {
	return fmt.Sprintf("repair revision %d (%s)", r.Revision, r.summary())
}

// summary names what is repaired, rule by rule.
func (r *Rewrite) summary() string {
	var parts []string
	for _, rule := range rules.Names() {
		var objects []string
		for _, finding := range r.Findings {
			if object := finding.Kind + "/" + finding.Name; finding.Rule == rule && finding.Repaired() && !slices.Contains(objects, object) {
				objects = append(objects, object)
			}
		}
		if len(objects) > 0 {
			parts = append(parts, rule+": "+strings.Join(objects, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

func (r *Rewrite) write(ctx context.Context, w *Writer) (string, error) {
	backup, err := w.Release.Rewrite(ctx, w.Release.Get(r.Revision), r.Content)
	return fmt.Sprintf("repaired revision %d of release %s (%s); the original is in %s", r.Revision, w.Release.Name, r.summary(), backup), err
}

// helmManager is the field manager that both Helms write as.
const helmManager = "helm"

func (d *Dedupe) String() string { return "dedupe " + d.subject() }

func (d *Dedupe) subject() string {
	if d.is("Deployment", "StatefulSet", "DaemonSet") {
		return "the live " + d.ID.String() + ", which rolls its pods"
	}
	return "the live " + d.ID.String()
}

// write sends one patch, which the server takes only for the version that was read.
func (d *Dedupe) write(ctx context.Context, w *Writer) (string, error) {
	resource, err := w.Client.Locate(ctx, d.apiVersion, d.Kind)
	if err != nil {
		return "", err
	}
	// Controllers write a workload's status all the time, so a conflict is ordinary.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := readLive(ctx, w.Client, d.object)
		if err != nil || now == nil {
			return err
		}
		fresh, err := d.repairer.dedupe(d.object, now)
		if err != nil || !fresh.changes() {
			return err
		}
		patch, err := fresh.patch()
		if err != nil {
			return err
		}
		// As Helm's own manager, or a later server-side apply would conflict with us.
		_, err = w.Client.Do(ctx, cluster.Request{
			Method: http.MethodPatch, Path: resource.Path(d.Namespace, d.Name), Query: url.Values{"fieldManager": {helmManager}},
			PatchType: types.MergePatchType, Body: patch,
		})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("dedupe the live %s: %w", d.ID, err)
	}
	return "deduped " + d.subject(), nil
}

// patch restates the object with its resourceVersion: a merge patch replaces lists whole.
func (d *Dedupe) patch() ([]byte, error) {
	var fields, metadata map[string]json.RawMessage
	if json.Unmarshal(d.deduped.text, &fields) != nil || json.Unmarshal(fields["metadata"], &metadata) != nil {
		return nil, fmt.Errorf("the deduped %s cannot be written as JSON", d.ID)
	}
	delete(fields, "status")
	delete(metadata, "managedFields")
	var err error
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
