package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

const (
	assuredShares = "assuredConcurrencyShares"
	nominalShares = "nominalConcurrencyShares"
	defaultShares = 30
	// keepZeroAnnotation is how v1beta3 said that zero shares means zero.
	keepZeroAnnotation = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares"
)

func renameShares(c *Changes, root *tree.Node) {
	limited := root.Get("spec", "limited")
	at := limited.Key(assuredShares)
	if c.bumped && limited.Get(nominalShares) != nil {
		old := limited.Get(assuredShares)
		if old.Canonical() == "0" {
			old = tree.Int(defaultShares)
		}
		c.overrule(old, limited.Get(nominalShares), assuredShares, nominalShares)
		c.drop(limited, assuredShares)
	} else if limited.Rename(assuredShares, nominalShares) {
		c.did(at, "renamed "+assuredShares+" to "+nominalShares)
		replaceZeroShares(c, limited)
	}
}

func sharesFromV1beta3(c *Changes, root *tree.Node) {
	limited := root.Get("spec", "limited")
	if takeAnnotation(root, keepZeroAnnotation) {
		limited.Default(nominalShares, tree.Int(0))
		c.did(limited, "dropped the annotation "+keepZeroAnnotation+", as zero now means zero")
		return
	}
	replaceZeroShares(c, limited)
}

// replaceZeroShares writes what zero meant before v1.
func replaceZeroShares(c *Changes, limited *tree.Node) {
	if shares, ok := limited.Get(nominalShares).Int(); ok && shares == 0 {
		limited.Set(nominalShares, tree.Int(defaultShares))
		c.did(limited, "wrote zero shares as 30, which it stood for")
	}
}
