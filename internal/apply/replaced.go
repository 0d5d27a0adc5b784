package apply

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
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

	// resourceVersion is that of the Secret that it was read from.
	resourceVersion string
}

func (r *replaced) String() string { return r.Kind + "/" + r.Name }

func (r *replaced) ref() engine.Ref {
	return engine.Ref{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func (e *Executor) secretOf(r *replaced) engine.Ref {
	name := fmt.Sprintf(replacedNameFormat, e.Release.Name, sha256.Sum256([]byte(path.Join(r.Kind, r.Namespace, r.Name))))
	return engine.Ref{APIVersion: "v1", Kind: "Secret", Namespace: e.Release.Namespace, Name: name}
}

// save never overwrites another run's copy.
func (e *Executor) save(ctx context.Context, r *replaced) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return err
	}
	ref, verb := e.secretOf(r), cluster.Create
	if e.copies[ref.Name] != "" {
		verb = cluster.Put
	}
	body, err := json.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name, ResourceVersion: e.copies[ref.Name], Labels: map[string]string{"owner": replacedOwner, "name": e.Release.Name}},
		Type:       replacedSecretType, Data: map[string][]byte{replacedKey: packed.Bytes()},
	})
	if err != nil {
		return err
	}
	secret, err := e.send(ctx, cluster.Request{Verb: verb, Ref: ref, Body: string(body)})
	if apierrors.IsAlreadyExists(err) && e.DryRun { // a real run would have ended that replacement first
		return nil
	} else if apierrors.IsAlreadyExists(err) {
		return errors.New("another run is replacing it; run the command again once that has ended")
	}
	if secret != nil {
		if e.copies == nil {
			e.copies = map[string]string{}
		}
		e.copies[ref.Name] = secret.Root.Get("metadata", "resourceVersion").Text()
	}
	return err
}

func (e *Executor) readReplaced(ctx context.Context) ([]*replaced, error) {
	response := e.Client.Read(ctx, cluster.Request{
		Verb: cluster.List, Ref: engine.Ref{APIVersion: "v1", Kind: "Secret", Namespace: e.Release.Namespace}, Selector: "owner=" + replacedOwner + ",name=" + e.Release.Name,
	})
	if apierrors.IsForbidden(response.Rejection.Err()) { // then this user has stored none
		return nil, nil
	}
	all := make([]*replaced, len(response.Items))
	for i, item := range response.Items {
		var secret corev1.Secret
		_ = json.Unmarshal(item, &secret) // then it has no data either
		if secret.Type != replacedSecretType {
			return nil, fmt.Errorf("the Secret %s is of type %s: a newer chartshim began to replace an object of this release, so run the command with that one", secret.Name, secret.Type)
		}
		unzipped, err := gzip.NewReader(bytes.NewReader(secret.Data[replacedKey]))
		if err != nil || json.NewDecoder(unzipped).Decode(&all[i]) != nil || all[i] == nil {
			return nil, fmt.Errorf("the Secret %s does not hold a replaced object: delete it", secret.Name)
		}
		all[i].resourceVersion = secret.ResourceVersion
	}
	return all, response.Rejection.Err()
}
