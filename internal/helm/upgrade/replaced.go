package upgrade

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// A replaced object is kept in a Secret beside the release, from before its deletion until the
// run has ended. The v1 is the version of this format: the key holds replaced, as gzipped JSON.
const (
	replacedOwner      = "chartshim-replaced"
	replacedNameFormat = "chartshim.replaced.v1.%s.%.8x"
	replacedSecretType = "chartshim/replaced.v1"
	replacedKey        = "replaced"
)

// replaced is all that is needed to put an object back.
type replaced struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Namespace  string          `json:"namespace"`
	Name       string          `json:"name"`
	Object     json.RawMessage `json:"object"`
	Dependents []dependent     `json:"dependents"`
	// Replicas is the scale to go back to, where the chart leaves that to others.
	Replicas int `json:"replicas,omitempty"`
}

func (r *replaced) object() *object {
	return &object{ID: ID{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}, apiVersion: r.APIVersion}
}

func (w *Writer) secretOf(r *replaced) *object {
	name := fmt.Sprintf(replacedNameFormat, w.Name, sha256.Sum256([]byte(path.Join(r.Kind, r.Namespace, r.Name))))
	return &object{ID: ID{Kind: "Secret", Namespace: w.Namespace, Name: name}, apiVersion: "v1"}
}

func (w *Writer) save(ctx context.Context, r *replaced) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return err
	}
	secret := w.secretOf(r)
	body, err := json.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: secret.apiVersion, Kind: secret.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: secret.Name, Labels: map[string]string{"owner": replacedOwner, "name": w.Name}},
		Type:       replacedSecretType, Data: map[string][]byte{replacedKey: packed.Bytes()},
	})
	if err != nil {
		return err
	}
	if _, err = w.send(ctx, secret, secret.dryRun(create, body).request); apierrors.IsAlreadyExists(err) {
		_, err = w.send(ctx, secret, secret.dryRun(put, body).request)
	}
	return err
}

func (w *Writer) readReplaced(ctx context.Context) ([]*replaced, error) {
	items, err := w.Client.List(ctx, "/api/v1/namespaces/"+w.Namespace+"/secrets", "owner="+replacedOwner+",name="+w.Name)
	if apierrors.IsForbidden(err) { // then this user has stored none
		return nil, nil
	}
	all := make([]*replaced, len(items))
	for i, item := range items {
		var secret corev1.Secret
		_ = json.Unmarshal(item, &secret) // then it has no data either
		if secret.Type != replacedSecretType {
			return nil, fmt.Errorf("the Secret %s is of type %s: a newer chartshim began to replace an object of this release, so run the command with that one", secret.Name, secret.Type)
		}
		unzipped, err := gzip.NewReader(bytes.NewReader(secret.Data[replacedKey]))
		if err != nil || json.NewDecoder(unzipped).Decode(&all[i]) != nil || all[i] == nil {
			return nil, fmt.Errorf("the Secret %s does not hold a replaced object: delete it", secret.Name)
		}
	}
	return all, err
}

// Recover ends the replacements of a run that was killed. An object that is missing
// is put back, and whichever is there is given the old pods.
func (w *Writer) Recover(ctx context.Context) error {
	all, err := w.readReplaced(ctx)
	return errors.Join(err, w.conclude(ctx, all, false))
}

// End follows Helm, or a write that failed. Unless all went well, it puts back the objects that this run replaced.
func (w *Writer) End(ctx context.Context, failure error) error {
	if len(w.saved) == 0 {
		return failure
	}
	ctx = context.WithoutCancel(ctx)
	all, err := w.readReplaced(ctx)
	own := slices.DeleteFunc(all, func(r *replaced) bool { return !slices.Contains(w.saved, r.object().ID) })
	if err := errors.Join(err, w.conclude(ctx, own, failure != nil)); err != nil {
		if failure == nil {
			return err
		}
		w.Note(err.Error())
	}
	return failure
}

func (w *Writer) conclude(ctx context.Context, all []*replaced, undo bool) (err error) {
	for _, r := range all {
		if w.DryRun {
			w.Note("dry run: would first end the replacement of " + r.object().String() + ", which an earlier run began")
		} else if failure := w.concludeOne(ctx, r, undo); failure != nil {
			err = errors.Join(err, fmt.Errorf("the replacement of %s has not ended, so run the command again; the old object is in the Secret %s: %w",
				r.object(), w.secretOf(r).Name, failure))
		}
	}
	return err
}

func (w *Writer) concludeOne(ctx context.Context, r *replaced, undo bool) error {
	o := r.object()
	old, err := parseLive(o.ID, r.Object)
	if err != nil {
		return err
	}
	now, err := w.awaitDeletion(ctx, o)
	if err != nil {
		return err
	}
	if undo && now != nil && now.uid() != old.uid() && (!o.is("Job") || isFinished(now)) {
		if err := w.orphan(ctx, r, now); err != nil {
			return err
		}
		now = nil
	}
	// The pods come first, or the workload would make new ones beside them.
	if err := w.offerDependents(ctx, r, cmp.Or(now, old).root, nil); err != nil {
		return err
	}
	if now == nil {
		if now, err = w.putBack(ctx, o, old); err != nil {
			return err
		}
	}
	if now.uid() != old.uid() {
		if err := w.restoreScale(ctx, r, now); err != nil {
			return err
		}
	}
	if err := w.rollStuckPods(ctx, r, now); err != nil {
		return err
	}
	secret := w.secretOf(r)
	if _, err := w.send(ctx, secret, deletion(secret)); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (w *Writer) putBack(ctx context.Context, o *object, old *live) (*live, error) {
	root, note := old.root.Clone(), "put back the old "+o.String()
	root.Delete("status")
	root.Get("metadata").Delete("uid", "resourceVersion", "creationTimestamp", "generation", "selfLink", "managedFields")
	if o.is("Job") {
		note += ", suspended so that it does not run again"
		root.Get("spec").Set("suspend", tree.Bool(true))
		root.Ensure("metadata", "annotations").Set(finishedAnnotation, tree.String("true"))
		if !root.Get("spec", "manualSelector").IsTrue() { // the server makes these from the new UID
			root.Get("spec").Delete("selector")
			for _, metadata := range []*tree.Node{root.Get("metadata"), root.Get("spec", "template", "metadata")} {
				metadata.Get("labels").DeleteFields(func(key string, _ *tree.Node) bool { return strings.HasSuffix(key, "controller-uid") })
			}
		}
	}
	made, err := w.send(ctx, o, o.dryRun(create, root.JSON()).request)
	if err != nil {
		return nil, fmt.Errorf("put it back: %w", err)
	}
	w.Note(note)
	// A create gives every field to its sender.
	if _, err := managersEdit(o, "give", "gave", "the fields of "+o.String()+" back to their managers", func(*live) []*tree.Node { return old.managers() }).write(ctx, w); err != nil {
		return nil, err
	}
	return parseLive(o.ID, made)
}
