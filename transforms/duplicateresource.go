package transforms

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

var duplicateResource = Rule{
	Name:    "duplicate-resource",
	Summary: "Drops an identical second copy of an object",
	Doc: `A chart and its subchart can render the same object. A plain create refuses the second
copy, and with server-side apply it depends on the tool which one stays.

A copy that equals the one before it is dropped. One that differs is reported, since only its
author knows which is meant. Hooks are left alone: they may share a name with another object.`,
	Link: "https://kubernetes.io/docs/concepts/overview/working-with-objects/names/",
	Example: Example{KubeVersion: "1.34", Input: `# Source: web/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
---
# Source: web/charts/worker/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
`},
	across: dropCopies,
}

// dropCopies runs before the rules that look for an object by its name. Their
// repairs can make two objects equal, so it looks again at the end.
func dropCopies(p *pass, _ []*object) {
	meanings := meanings{}
	differing := dropEqualCopies(p, p.objects, meanings, func(_, _ *object) {})
	p.atEnd = func() {
		dropEqualCopies(p, differing, meanings, func(first, o *object) {
			p.unfixed(o, nil, "a different object of this name is in %s; rename or remove one of them", first.place())
		})
	}
}

// dropEqualCopies returns the objects that stay, though they share a name.
func dropEqualCopies(p *pass, objects []*object, meanings meanings, differs func(first, o *object)) (differing []*object) {
	type identity struct {
		groupKind
		namespace, name string
	}
	previous := make(map[identity]*object, len(objects))
	shared := map[*object]bool{}
	for _, o := range objects {
		if o.name == "" || o.hook != "" {
			continue
		}
		id := identity{o.groupKind(), o.namespace, o.name}
		// Only the copy just before counts: in A, B, A the last A decides what is applied.
		switch first := previous[id]; {
		case p.exempts(o): // it is applied too, so it parts the copies around it
			previous[id], shared[o] = nil, true
		case first == nil:
			previous[id] = o
		case meanings.equal(first, o):
			o.drop()
			p.fixed(o, nil, "dropped this identical copy of the object in %s", first.place())
		default:
			differs(first, o)
			previous[id], shared[first], shared[o] = o, true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *object) bool { return !shared[o] })
}

func (o *object) place() string { return cmp.Or(o.source, fmt.Sprintf("line %d", o.line)) }

type digest = [sha256.Size]byte

// meanings holds the digest of what a document's text means, so that no text is parsed twice.
type meanings map[string]digest

func (m meanings) equal(a, b *object) bool {
	if a.isSettled() && b.isSettled() && bytes.Equal(a.document.text.Text(), b.document.text.Text()) {
		return true
	}
	return m.of(a) == m.of(b)
}

// isSettled reports whether o's document's text is o, with all its repairs so far.
func (o *object) isSettled() bool { return o.node == nil && !o.listed }

func (m meanings) of(o *object) digest {
	if !o.isSettled() {
		return digestOf(o, o.root().Clone())
	}
	text := o.document.text.Text()
	if _, known := m[string(text)]; !known {
		m[string(text)] = digestOf(o, o.root())
		o.document.release()
	}
	return m[string(text)]
}

// digestOf hashes an object, without what tools note about where it came from. It edits root.
func digestOf(o *object, root *tree.Node) digest {
	if o.document.draft.Skimmed() {
		whole, err := o.document.text.Parse()
		if err != nil { // its spec is not YAML, so it equals only its own text
			return sha256.Sum256(o.document.text.Text())
		}
		root.Put(whole.Root.Take("spec"), whole.Root.Take("status"))
	}
	metadata := root.Get("metadata")
	metadata.Get("annotations").DeleteFields(func(key string, _ *tree.Node) bool {
		return key == helm4SourceAnnotation || strings.HasPrefix(key, "internal.config.kubernetes.io/") ||
			key == "config.kubernetes.io/index" || key == "config.kubernetes.io/path" || key == "config.k8s.io/id"
	})
	if metadata.Get("annotations").Len() == 0 {
		metadata.Delete("annotations")
	}
	return sha256.Sum256([]byte(root.Fingerprint()))
}
