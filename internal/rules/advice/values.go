package advice

import (
	"net/netip"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/quantity"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// wholeBytes looks at a map of resources.
func (l look) wholeBytes(resources *tree.Node) {
	for name, amount := range resources.Fields() {
		if (name == "memory" || name == "storage" || name == "ephemeral-storage") && quantity.IsFraction(amount.Text()) {
			l.advise(amount, "%s: %s is not a whole number of bytes (m is a thousandth, and Mi a mebibyte): write it in a smaller unit, or correct the suffix", name, amount.Text())
		}
	}
}

// addresses looks for IP addresses and ranges that programs read in different ways.
func (l look) addresses(parent *tree.Node, paths ...string) {
	for _, path := range paths {
		for _, node := range parent.All(path) {
			if text := strings.TrimSpace(node.Text()); text != "" && text != "None" && !isPlainAddress(text) {
				l.advise(node, "%.60q is not the standard form of an address or range, so programs may read it differently: "+
					"write it with no leading zeros, and a range with its first address", text)
			}
		}
	}
}

func isPlainAddress(text string) bool {
	if block, err := netip.ParsePrefix(text); err == nil {
		return block.Masked().String() == text && !block.Addr().Is4In6()
	}
	address, err := netip.ParseAddr(text)
	return err == nil && address.String() == text && !address.Is4In6()
}
