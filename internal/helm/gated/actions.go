package gated

import (
	"bytes"
	"iter"
)

// actions yields what stands between each {{ and its }}, but for comments. Braces in a literal end nothing.
func actions(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; ; {
			var opened bool
			if _, rest, opened = bytes.Cut(rest, []byte("{{")); !opened {
				return
			}
			if comment, ok := bytes.CutPrefix(bytes.TrimLeft(rest, "- \t\r\n"), []byte("/*")); ok {
				_, rest, _ = bytes.Cut(comment, []byte("*/"))
				continue
			}
			end := actionEnd(rest)
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func actionEnd(text []byte) int {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == 0 && c == '}':
			return i
		case quote == 0 && (c == '"' || c == '\'' || c == '`'):
			quote = c
		case c == quote:
			quote = 0
		case c == '\\' && quote != '`':
			i++
		}
	}
	return len(text)
}
