package engine

import (
	"bytes"
	"crypto/sha256"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

type digest = [sha256.Size]byte

// Equal reports whether two objects, with their repairs so far, mean the same. It
// passes over what tools note about where they came from. Only Across and Last may ask.
func (p *Pass) Equal(a, b *Object) bool {
	if a.isCommitted() && b.isCommitted() && bytes.Equal(a.document.text.Text(), b.document.text.Text()) {
		return true
	}
	return p.run.digestOf(a) == p.run.digestOf(b)
}

// isCommitted reports whether o's document's text is o, with all its repairs so far.
func (o *Object) isCommitted() bool { return o.node == nil && !o.listed }

// digestOf parses no text twice, and keeps no tree that was not in memory.
func (r *run) digestOf(o *Object) digest {
	if !o.isCommitted() {
		return hashMeaning(o, o.Root().Clone())
	}
	text := o.document.text.Text()
	if _, known := r.digests[string(text)]; !known {
		o.document.reload()
		r.digests[string(text)] = hashMeaning(o, o.node)
		o.document.release()
	}
	return r.digests[string(text)]
}

// hashMeaning edits root.
func hashMeaning(o *Object, root *tree.Node) digest {
	if o.document.draft.Skimmed() {
		whole, err := o.document.text.Parse()
		if err != nil { // its spec is not YAML, so it equals only its own text
			return sha256.Sum256(o.document.text.Text())
		}
		root.Put(whole.Root.Take("spec"), whole.Root.Take("status"))
	}
	metadata := root.Get("metadata")
	metadata.Get("annotations").DeleteFields(func(key string, _ *tree.Node) bool { return IsToolAnnotation(key) })
	if metadata.Get("annotations").Len() == 0 {
		metadata.Delete("annotations")
	}
	return sha256.Sum256([]byte(root.Fingerprint()))
}
