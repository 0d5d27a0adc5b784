package engine

import (
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// checkHelm4Risk warns of a folded scalar that Helm 4 breaks. It encodes the
// stream again before and after any post-renderer, and each time adds newlines
// around a more-indented line and to kept blank lines.
func (d *document) checkHelm4Risk(o *Object) {
	if o.node.Get("metadata", "annotations", Helm4SourceAnnotation) == nil {
		return
	}
	var risky *tree.Node
	o.node.Walk(func(n *tree.Node) {
		if risky == nil && n.Style&yaml.FoldedStyle != 0 &&
			(strings.Contains(n.Value, "\n ") || strings.Contains(n.Value, "\n\t") || strings.HasSuffix(n.Value, "\n\n")) {
			risky = n
		}
	})
	if risky != nil {
		d.warn(risky, fmt.Sprintf("%s, from %s: Helm 4 adds newlines to this folded (>) text under any post-renderer, "+
			"which can break a script; write it as a literal (|) block, or install with Helm 3", o, o.source))
	}
}
