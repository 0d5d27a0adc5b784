// Package release reads and rewrites the records in which Helm 3 and 4 store
// their releases. It edits them as raw JSON, so every field survives.
package release

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// A record is at most a MiB of gzip, which real ones multiply by far less than this allows.
const maxRecordBytes = 512 << 20

// fields is a JSON object, decoded one level deep.
type fields map[string]json.RawMessage

// with returns a copy in which key has a new value.
func with[Value any](f fields, key string, value Value) fields {
	changed := fields{}
	maps.Copy(changed, f)
	changed[key], _ = json.Marshal(value) // only strings and JSON that was read are set
	return changed
}

// Content is what Helm applies of a revision.
type Content struct {
	Manifest string `json:"manifest"`
	Hooks    []Hook `json:"hooks"`
	// ApplyMethod is "ssa" where Helm 4 applied it server-side.
	ApplyMethod string `json:"apply_method"`
}

// ServerSide reports whether Helm 4 applied the revision server-side.
func (c Content) ServerSide() bool { return c.ApplyMethod == "ssa" }

// Hook is one hook of a revision.
type Hook struct {
	Name, Kind string
	// Path is the template that it came from.
	Path     string
	Manifest string
	Events   []string

	fields fields
}

// UnmarshalJSON keeps the fields that Hook does not name.
func (h *Hook) UnmarshalJSON(data []byte) error {
	type named Hook
	return errors.Join(json.Unmarshal(data, (*named)(h)), json.Unmarshal(data, &h.fields))
}

// MarshalJSON gives the hook as it was read, with its present Manifest.
func (h Hook) MarshalJSON() ([]byte, error) {
	if h.fields == nil {
		type named Hook
		return json.Marshal(named(h))
	}
	return json.Marshal(with(h.fields, "manifest", h.Manifest))
}

// RunsOn reports whether the hook runs before or after an operation, such as "install".
func (h Hook) RunsOn(operation string) bool {
	return slices.ContainsFunc(h.Events, func(event string) bool {
		return event == operation || event == "pre-"+operation || event == "post-"+operation
	})
}

// Record is one stored revision.
type Record struct {
	Revision int
	Status   string
	// Written is when Helm first stored it.
	Written time.Time `json:"-"`

	storage *storage
}

// pending reports whether Helm is working on the revision, or was when it died.
func (r *Record) pending() bool { return strings.HasPrefix(r.Status, "pending-") }

// withContent returns the record's Secret or ConfigMap with another manifest and other hooks.
func (r *Record) withContent(content Content) (fields, error) {
	var record fields
	if err := r.storage.decode(&record); err != nil {
		return nil, err
	}
	record = with(record, "manifest", content.Manifest)
	if record["hooks"] != nil || len(content.Hooks) > 0 {
		record = with(record, "hooks", content.Hooks)
	}
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	if err := errors.Join(json.NewEncoder(zipper).Encode(record), zipper.Close()); err != nil {
		return nil, err
	}
	return r.storage.withPayload(packed.Bytes()), nil
}

// storage is a Secret or ConfigMap with a record in it.
type storage struct {
	Metadata metadata          `json:"metadata"`
	Data     map[string]string `json:"data"`

	kind   string
	fields fields
}

type metadata struct {
	Name            string            `json:"name"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Created         time.Time         `json:"creationTimestamp,omitzero"`
	Labels          map[string]string `json:"labels,omitempty"`
	OwnerReferences []owner           `json:"ownerReferences,omitempty"`
}

type owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

const payloadKey = "release"

func parseStorage(kind string, data []byte) (*storage, error) {
	s := &storage{kind: kind}
	if json.Unmarshal(data, s) != nil || json.Unmarshal(data, &s.fields) != nil {
		return nil, fmt.Errorf("the cluster's answer is no %s", kind)
	}
	return s, nil
}

func (s *storage) String() string { return s.kind + " " + s.Metadata.Name }

// encodings is how often base64 wraps the payload: once by Helm, and in a Secret once by the API.
func (s *storage) encodings() int {
	if s.kind == secretKind {
		return 2
	}
	return 1
}

func (s *storage) decode(into any) error {
	var payload io.Reader = strings.NewReader(s.Data[payloadKey])
	for range s.encodings() {
		payload = base64.NewDecoder(base64.StdEncoding, payload)
	}
	data, err := io.ReadAll(payload)
	if err == nil && !bytes.HasPrefix(data, []byte("{")) { // Helm also reads plain JSON
		if payload, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(io.LimitReader(payload, maxRecordBytes))
		}
	}
	if err != nil || json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%s does not hold a Helm release", s) // the cause could quote it
	}
	return nil
}

func (s *storage) withPayload(payload []byte) fields {
	for range s.encodings() {
		payload = base64.StdEncoding.AppendEncode(nil, payload)
	}
	var data fields
	_ = json.Unmarshal(s.fields["data"], &data) // parseStorage has read it
	return with(s.fields, "data", with(data, payloadKey, string(payload)))
}
