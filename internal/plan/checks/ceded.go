package checks

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// cededAnnotation is in stored revisions that lack a field which was left to another manager.
// It holds each such field as a JSON object. chartshim reads it, and writes it no more.
const cededAnnotation = "chartshim/ceded.v1"

type cededField struct {
	// Path is spelt as in managedFields.
	Path []string `json:"path"`
	// Digest is of the chart's value.
	Digest string `json:"digest"`
}

// path is nil if it cannot be read.
func (f cededField) path() fieldpath.Path {
	path := make(fieldpath.Path, len(f.Path))
	for i, text := range f.Path {
		var err error
		if path[i], err = fieldpath.DeserializePathElement(text); err != nil {
			return nil
		}
	}
	return path
}

func cededFields(o *object.Object) map[string]cededField {
	var fields map[string]cededField
	if json.Unmarshal([]byte(o.Annotation(cededAnnotation)), &fields) != nil {
		return nil
	}
	return fields
}

// cededDigest is slow to work out, since the value may be a password. Releases store it, so it must never change.
func cededDigest(id object.ID, field string, value *tree.Node) string {
	const rounds, length = 50_000, 16
	key, _ := pbkdf2.Key(sha256.New, value.Fingerprint(), []byte(cededAnnotation+id.Kind+"/"+id.Name+field), rounds, length) // the sizes are valid
	return hex.EncodeToString(key)
}

// TakeBack completes such a manifest, where Helm may roll back to it. It puts back the chart's value of each field
// that no other manager will hold by then, or Helm would reset it to its default. stays says whether an object will still exist.
func (r *Run) TakeBack(manifest string, stays func(object.ID) bool) (edits []change.Edit, findings []engine.Finding) {
	if !strings.Contains(manifest, cededAnnotation) {
		return nil, nil
	}
	for _, o := range r.ParseText(manifest).Resources {
		fields := cededFields(o)
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			path, live := fields[field].path(), r.Live(o)
			// Only an apply leaves a field to its other manager. A patch deletes it.
			isHeld := len(path) > 0 && live != nil && stays(o.ID) && r.Method == action.Apply &&
				slices.ContainsFunc(live.Managers(), func(m object.Manager) bool { return !m.IsHelm() && m.Owns(path) })
			if len(path) == 0 || isHeld && !r.ForceConflicts {
				continue
			}
			value := r.chartsValue(o.ID, field, fields[field])
			if value == nil {
				lost := o.Finding(FieldConflictName, engine.Unfixed, "that revision had left "+field+" to another manager, and no stored revision "+
					"has the chart's value any more, so a rollback leaves it out; upgrade to the old chart instead")
				lost.Stops = !isHeld && r.Operation == action.Rollback
				findings = append(findings, lost)
				continue
			}
			delete(fields, field)
			var left *tree.Node
			if len(fields) > 0 {
				text, _ := json.Marshal(fields) // they are strings
				left = tree.String(string(text))
			}
			edits = append(edits, change.Edit{ID: o.ID, Path: path, Value: value}, change.Edit{ID: o.ID, Path: object.FieldPath("metadata", "annotations", cededAnnotation), Value: left})
			findings = append(findings, o.Finding(FieldConflictName, engine.Fixed, "put back the chart's value of "+field+", which that revision had left to another manager"))
		}
	}
	return edits, findings
}

// chartsValue finds in the stored revisions the value that a digest is of, or returns nil.
func (r *Run) chartsValue(id object.ID, field string, ceded cededField) *tree.Node {
	for _, root := range slices.Backward(r.Earlier(id)) {
		if _, value := object.NodeAt(root, ceded.path()); value != nil && cededDigest(id, field, value) == ceded.Digest {
			return value
		}
	}
	return nil
}
