package cli

import (
	"bytes"
	"iter"
	"maps"
	"slices"
)

// blockHeaders returns the keys that templates always write as a block of text, and with one header.
func blockHeaders(templates iter.Seq[[]byte]) map[string]string {
	headers := map[string]string{}
	for text := range templates {
		for line := range bytes.Lines(text) {
			key, rest, isField := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
			if rest = bytes.TrimSpace(rest); !isField {
				continue
			}
			if earlier, isKnown := headers[string(key)]; !isKnown {
				headers[string(key)] = string(rest)
			} else if earlier != string(rest) {
				headers[string(key)] = ""
			}
		}
	}
	maps.DeleteFunc(headers, func(_, header string) bool { return !slices.Contains([]string{"|", "|-", ">", ">-"}, header) })
	return headers
}
