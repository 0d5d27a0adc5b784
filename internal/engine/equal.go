package engine

import (
	"crypto/sha256"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

type digest = [sha256.Size]byte

// Equal reports whether two objects, with their repairs so far, mean the same. It
// passes over what tools note about where they came from. Only Across and Last may ask.
func (p *Pass) Equal(a, b *Object) bool {
	p.run.between()
	if a.isCommitted() && b.isCommitted() && a.document.text.Content() == b.document.text.Content() {
		return true
	}
	return p.run.digestOf(a) == p.run.digestOf(b)
}

// isCommitted reports whether o's document's text is o, with all its repairs so far.
func (o *Object) isCommitted() bool { return o.node == nil && !o.listed }

// digestOf parses no text twice, and keeps no tree that was not in memory.
func (r *run) digestOf(o *Object) digest {
	if !o.isCommitted() {
		root := o.Root().Clone()
		if o.document.draft.Skimmed() {
			whole, err := o.document.text.Parse()
			if err != nil { // its spec is not YAML, so it equals only its own text
				return sha256.Sum256(o.document.text.Text())
			}
			root.Put(whole.Root.Take("spec"), whole.Root.Take("status"))
		}
		return hashMeaning(root)
	}
	d := o.document
	if d.digest == nil {
		d.digest = r.digestOfText(d.text)
	}
	return *d.digest
}

func (r *run) digestOfText(text *manifest.Document) *digest {
	if sum := r.digests[text.Content()]; sum != nil {
		return sum
	}
	sum := new(digest)
	if draft, err := text.ParseCommitted(); err == nil {
		*sum = hashMeaning(draft.Root)
		draft.Release()
	} else {
		*sum = sha256.Sum256(text.Text())
	}
	r.digests[text.Content()] = sum
	return sum
}

// hashMeaning edits root.
func hashMeaning(root *tree.Node) digest {
	metadata := root.Get("metadata")
	metadata.Get("annotations").DeleteFields(func(key string, _ *tree.Node) bool { return IsToolAnnotation(key) })
	if metadata.Get("annotations").Len() == 0 {
		metadata.Delete("annotations")
	}
	return sha256.Sum256([]byte(root.Fingerprint()))
}
