package upgrade

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// cededAnnotation holds, as a JSON object, each field that was left to another manager. The
// stored manifest no longer has the field, yet a later upgrade must tell whether the chart
// changes it, and a rollback may need it back. The v1 is this format's version.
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

func cededFields(root *tree.Node) map[string]cededField {
	var fields map[string]cededField
	if json.Unmarshal([]byte(root.Get("metadata", "annotations", cededAnnotation).Text()), &fields) != nil || fields == nil {
		return map[string]cededField{}
	}
	return fields
}

func setCededFields(root *tree.Node, fields map[string]cededField) {
	if len(fields) == 0 {
		root.Get("metadata", "annotations").Delete(cededAnnotation)
		return
	}
	text, _ := json.Marshal(fields) // they are strings
	root.Ensure("metadata", "annotations").Set(cededAnnotation, tree.String(string(text)))
}

// cededDigest is slow to work out, since the value may be a password, and an annotation is widely
// shown. Releases store it, so it must never change.
func cededDigest(id ID, field string, value *tree.Node) string {
	const rounds, length = 50_000, 16
	key, _ := pbkdf2.Key(sha256.New, value.Fingerprint(), []byte(cededAnnotation+id.Kind+"/"+id.Name+field), rounds, length) // the sizes are valid
	return hex.EncodeToString(key)
}

// leave takes a field out of what Helm sends.
func (x *examination) leave(c conflict, message string) {
	_, stated := nodeAt(x.goal, c.path)
	ceded := cededField{Digest: cededDigest(x.o.ID, c.field, stated)}
	for _, element := range c.path {
		text, _ := fieldpath.SerializePathElement(element) // it was read from such a text
		ceded.Path = append(ceded.Path, text)
	}
	x.tell(liverules.FieldConflictName, engine.Lossy, message+"; --force-conflicts puts the chart's value in force", func(root *tree.Node) {
		omit(root, c.path)
		fields := cededFields(root)
		fields[c.field] = ceded
		setCededFields(root, fields)
	})
}

// chartKeeps reports whether the chart says of a field what it said in the stored revision.
func (x *examination) chartKeeps(c conflict, stated *tree.Node) bool {
	old := x.before.byID[x.o.ID]
	if old == nil {
		return false
	}
	if _, before := nodeAt(old.whole(), c.path); before != nil {
		return tree.Equal(before, stated)
	}
	ceded, wasCeded := cededFields(old.root)[c.field]
	return wasCeded && ceded.Digest == cededDigest(x.o.ID, c.field, stated)
}

// takeBack completes a manifest that Helm may roll back to. It puts back each ceded field that no
// other manager will hold by then, or Helm would reset it to its default. stays says whether a live object will still exist.
func (p *planner) takeBack(revision int, manifest string, stays func(ID) bool) (string, []verdict, error) {
	if !strings.Contains(manifest, cededAnnotation) {
		return manifest, nil, nil
	}
	stored, err := p.index((&Revision{Number: revision}).manifestName(), []byte(manifest))
	if err != nil {
		return "", nil, err
	}
	var verdicts []verdict
	for _, o := range stored.inOrder {
		fields := cededFields(o.root)
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			found, err := p.takeBackField(o, field, fields[field], stays(o.ID))
			if err != nil {
				return "", nil, err
			}
			verdicts = append(verdicts, found...)
		}
	}
	completed, err := p.edited([]byte(manifest), verdicts)
	return string(completed), verdicts, err
}

func (p *planner) takeBackField(o *object, field string, ceded cededField, stays bool) ([]verdict, error) {
	now, err := p.live(o)
	path := ceded.path()
	if err != nil || len(path) == 0 {
		return nil, err
	}
	// Only an apply leaves a field to its other manager. A patch deletes it.
	if now != nil && stays && p.Method == Apply && !p.ForceConflicts && slices.ContainsFunc(now.managers(), func(entry *tree.Node) bool { return !managedBy(helmManager)(entry) && ownsAt(entry, path) }) {
		return nil, nil
	}
	earlier, err := p.earlier(o.ID)
	if err != nil {
		return nil, err
	}
	putBack := func(outcome engine.Outcome, value *tree.Node, message string) []verdict {
		return []verdict{{object: o, rule: liverules.FieldConflictName, outcome: outcome, message: message, edit: func(root *tree.Node) {
			insert(root, path, value.Fresh())
			fields := cededFields(root)
			delete(fields, field)
			setCededFields(root, fields)
		}}}
	}
	for _, root := range slices.Backward(earlier) {
		if _, value := nodeAt(root, path); value != nil && cededDigest(o.ID, field, value) == ceded.Digest {
			return putBack(engine.Fixed, value, "put back the chart's value of "+field+", which that revision had left to another manager"), nil
		}
	}
	lost := fmt.Sprintf("that revision had left %s to another manager, and no stored revision has the chart's value any more", field)
	if now != nil {
		if _, value := nodeAt(now.root, path); value != nil {
			return putBack(engine.Lossy, value, lost+", so the live value stays; upgrade to the old chart to get the chart's"), nil
		}
	}
	return []verdict{{object: o, rule: liverules.FieldConflictName, outcome: engine.Unfixed, message: lost + ", so it is left out; upgrade to the old chart instead"}}, nil
}
