package manifest

import (
	"bytes"
	"slices"
)

// gap is the text between two entries of a flow collection, or between one and a
// bracket: white space, comments, and at most one comma.
type gap []byte

func (g gap) breaksLine() bool { return bytes.Contains(g, newline) }

func (g gap) hasComment() bool { return bytes.ContainsRune(g, '#') }

// lastLine is what stands before the next entry on its line.
func (g gap) lastLine() gap { return g[lineStart(g, len(g)):] }

// comma is the offset of the comma, or -1.
func (g gap) comma() int {
	if at := skipBlank(g, 0); at < len(g) {
		return at
	}
	return -1
}

func (g gap) withComma() gap {
	if g.comma() >= 0 {
		return g
	}
	return slices.Concat(gap(","), g)
}

func (g gap) withoutComma() gap {
	at := g.comma()
	switch {
	case at < 0:
		return g
	case at >= lineStart(g, len(g)) && g.breaksLine(): // the next entry keeps its column
		return slices.Concat(g[:at], gap(" "), g[at+1:])
	}
	return slices.Concat(g[:at], g[at+1:])
}

// join closes up the gaps around an entry that is gone, so that the other lines
// stay as they are. The comment beside the entry stays only if it moved.
func (g gap) join(after gap, moved bool) gap {
	if !after.breaksLine() {
		return g
	}
	end := lineEnd(after, 0)
	beside, below := after[:end], after[end:]
	kept := beside[len(bytes.TrimRight(beside, "\r\n")):]
	if moved && beside.hasComment() {
		kept = beside[bytes.IndexByte(beside, '#'):]
	}
	var above gap
	switch {
	case g.breaksLine() && kept.hasComment():
		above = slices.Concat(g, kept)
	case g.breaksLine():
		above = g[:lineStart(g, len(g))]
	case kept.hasComment():
		above = slices.Concat(gap(" "), kept)
	default:
		above = kept
	}
	if below.comma() >= 0 {
		above = above.withoutComma()
	}
	return slices.Concat(above, below)
}

// plain is a comma with the gap's white space, to put after a new entry.
func (g gap) plain(lineBreak string) gap {
	if !g.breaksLine() {
		return g
	}
	return slices.Concat(gap(lineBreak), g.lastLine()).withComma()
}
