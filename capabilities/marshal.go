package capabilities

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

const (
	fileAPIVersion = "chartshim/v1"
	fileKind       = "Capabilities"
)

// Marshal returns the capabilities file that Parse reads back as this target.
func (t *Target) Marshal() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "apiVersion: %s\nkind: %s\nkubeVersion: %s\n", fileAPIVersion, fileKind, t.KubeVersion())
	// Only a version with both suffixes cannot be told from its normal form.
	if restored, err := parseVersion(t.KubeVersion()); err != nil || restored != t.version {
		fmt.Fprintf(&out, "serverVersion: %s\n", t.ServerVersion())
	}
	if t.vendor != "" {
		fmt.Fprintf(&out, "vendor: %s\n", quoteIfNeeded(t.vendor))
	}
	if targetcrds.Complete(t) {
		out.WriteString("complete: true\n")
	}
	out.WriteString("apiVersions:\n")
	for _, entry := range t.apiVersions {
		fmt.Fprintf(&out, "  - %s\n", quoteIfNeeded(entry))
	}
	out.WriteString(targetcrds.Of(t))
	return out.Bytes()
}

// quoteIfNeeded keeps odd text, which a server or a user may give, from being read as YAML.
func quoteIfNeeded(text string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	lower := strings.ToLower(text)
	switch lower {
	case "", "null", "true", "false", "yes", "no", "on", "off", "y", "n":
	default:
		if strings.Contains(letters, lower[:1]) && strings.Trim(lower, letters+"0123456789./-") == "" {
			return text
		}
	}
	return strconv.Quote(text)
}
