package manifest

import (
	"bytes"
	"sort"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// layout finds where the nodes of a syntax tree lie in its text. The parser
// tells only where they start.
type layout struct {
	text    []byte
	root    *yaml.Node
	entries map[*yaml.Node][]entry
	slab    []entry
}

// entry is a key with its value, or an item.
type entry struct {
	key, value *yaml.Node
	flow       bool
	// These are of the comments above the entry, and of the one beside it.
	toldAbove, toldBeside told
	// start is at the key, its "?" or the dash. In a block, lead is the first of the
	// comment lines above, end is past the last line, and indent is start's column.
	lead, start, end, indent int
}

// isExplicit reports whether the entry's key follows a "?".
func (e *entry) isExplicit() bool { return e.key != nil && e.start != offset(e.key) }

// told is true for a comment that is in the output already.
type told bool

// tell reports whether the comment is still to be written, which the caller then does.
func (t *told) tell() bool {
	due := !bool(*t)
	*t = true
	return due
}

// identity ties a node, even after a move or a clone, to the one that was written.
type identity struct {
	offset int
	kind   yaml.Kind
}

func identify(n *yaml.Node) identity { return identity{offset(n), n.Kind} }

func isCollection(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode
}
func isFlow(n *yaml.Node) bool  { return isCollection(n) && n.Style&yaml.FlowStyle != 0 }
func isBlock(n *yaml.Node) bool { return isCollection(n) && n.Style&yaml.FlowStyle == 0 }

func isBlockScalar(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

// isOmitted reports whether n is a null that takes up no text.
func isOmitted(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 && n.Anchor == "" && n.Tag == yaml.NodeTagNull
}

// entryOf finds the entry in which n was written, as its key or else as its value.
func (l *layout) entryOf(n *tree.Node, asKey bool) *entry {
	if n.Column == 0 || l.root == nil {
		return nil
	}
	for parent := l.root; ; {
		i := sort.Search(len(parent.Content), func(i int) bool { return parent.Content[i].Column > n.Column }) - 1
		if i < 0 {
			return nil
		}
		child := parent.Content[i]
		// A block mapping starts where its first key does, so the kind counts too.
		if child.Column == n.Column && (child.Kind == n.Kind || child.Kind == yaml.AliasNode) && !isOmitted(child) {
			if asKey != (parent.Kind == yaml.MappingNode && i%2 == 0) {
				return nil
			}
			return &l.entriesOf(parent)[i/stride(parent)]
		}
		parent = child
	}
}

// stride is how many of a collection's Content make one entry.
func stride(n *yaml.Node) int {
	if n.Kind == yaml.MappingNode {
		return 2
	}
	return 1
}

func (l *layout) entriesOf(n *yaml.Node) []entry {
	if entries, known := l.entries[n]; known {
		return entries
	}
	entries := take(&l.slab, len(n.Content)/stride(n))
	at := l.contentStart(n)
	if isFlow(n) && !l.isBarePair(n) {
		at++
	}
	for i := range entries {
		e := &entries[i]
		e.value = n.Content[(i+1)*stride(n)-1]
		if n.Kind == yaml.MappingNode {
			e.key = n.Content[2*i]
		}
		if e.flow = isFlow(n); e.flow {
			e.start, e.end = offset(e.leadNode()), l.entryEnd(n, i)
			if mark := l.skipComma(at); e.key != nil && mark < e.start && l.text[mark] == '?' {
				e.start = mark
			}
			at = e.end
			continue
		}
		e.lead, e.start, e.end = at, skipBlank(l.text, at), l.lastLineEnd(l.entryEnd(n, i))
		e.indent = e.start - lineStart(l.text, e.start)
		if i == 0 {
			e.lead = l.firstLead(n, e.start)
		}
		at = e.end
	}
	l.entries[n] = entries
	return entries
}

// firstLead is the lead of a block's first entry. The comments above the root
// are the document's, and an entry that follows a dash has none.
func (l *layout) firstLead(n *yaml.Node, start int) int {
	lead := lineStart(l.text, start)
	if !isBlank(l.text[lead:start]) {
		return start
	}
	for n != l.root && lead > 0 {
		above := lineStart(l.text, lead-1)
		if skipBlank(l.text[:lead], above) < lead {
			break
		}
		lead = above
	}
	return lead
}

// above returns the comment and blank lines above a block's entry.
func (l *layout) above(e *entry) []byte {
	if e.flow {
		return nil
	}
	return l.text[e.lead:max(e.lead, e.start-e.indent)]
}

// contentStart is where n starts, after its anchor and tag.
func (l *layout) contentStart(n *yaml.Node) int {
	at := offset(n)
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 {
		// Properties next to the first key are the key's.
		first := offset(n.Content[0])
		return skipBlank(l.text[:first], skipProperties(l.text[:first], at))
	}
	return skipBlank(l.text, skipProperties(l.text, at))
}

// skipComma passes what stands between two entries in flow style.
func (l *layout) skipComma(at int) int {
	if at = skipBlank(l.text, at); at < len(l.text) && l.text[at] == ',' {
		return skipBlank(l.text, at+1)
	}
	return at
}

// colon is the offset of the ":" after a key, or -1 where the key stands alone.
func (l *layout) colon(key *yaml.Node, inFlow bool) int {
	at := skipBlank(l.text, l.end(key))
	if at == len(l.text) || l.text[at] != ':' {
		return -1
	}
	if !inFlow && at+1 < len(l.text) && !isSpace(l.text[at+1]) { // the next key starts with it
		return -1
	}
	return at
}

// entryEnd is the offset after an entry of a collection.
func (l *layout) entryEnd(n *yaml.Node, index int) int {
	value := n.Content[(index+1)*stride(n)-1]
	if n.Kind != yaml.MappingNode || !isOmitted(value) {
		return l.end(value)
	}
	// The parser puts an omitted value at any token nearby.
	key := n.Content[2*index]
	switch colon := l.colon(key, isFlow(n)); {
	case colon < 0:
		return l.end(key)
	case colon >= offset(value):
		return skipSpaces(l.text, colon+1)
	}
	return offset(value)
}

func (l *layout) lastEntryEnd(n *yaml.Node) int { return l.entryEnd(n, len(n.Content)/stride(n)-1) }

// afterKey is the offset at which a block entry's ":" or "-" is due.
func (l *layout) afterKey(e *entry) int {
	switch {
	case e.key == nil:
		return e.start
	case e.isExplicit():
		return l.colon(e.key, false)
	}
	return l.end(e.key)
}

func (l *layout) lastLineEnd(end int) int {
	if end > 0 && l.text[end-1] == '\n' {
		return end
	}
	return lineEnd(l.text, end)
}

// end is the offset after n. For a block scalar that is the start of a line.
func (l *layout) end(n *yaml.Node) int {
	switch {
	case n.Kind == yaml.AliasNode:
		return offset(n) + 1 + len(n.Value)
	case n.Kind == yaml.ScalarNode:
		return l.scalarEnd(n)
	case isBlock(n) || l.isBarePair(n):
		return l.lastEntryEnd(n)
	}
	at := l.contentStart(n) + 1
	if len(n.Content) > 0 {
		at = l.lastEntryEnd(n)
	}
	for at = skipBlank(l.text, at); at < len(l.text) && l.text[at] != ']' && l.text[at] != '}'; {
		at = skipBlank(l.text, at+1)
	}
	return min(at+1, len(l.text))
}

func (l *layout) holdsOnlyComments(n *yaml.Node) bool {
	return isFlow(n) && len(n.Content) == 0 && l.holdsComments(n)
}

// holdsComments errs towards true: a quoted "#" counts too.
func (l *layout) holdsComments(n *yaml.Node) bool {
	return bytes.ContainsRune(l.text[offset(n):l.end(n)], '#')
}

// isBarePair spots the mapping in [a: b], which has no braces.
func (l *layout) isBarePair(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && isFlow(n) && l.text[l.contentStart(n)] != '{'
}

func (l *layout) scalarEnd(n *yaml.Node) int {
	if isOmitted(n) {
		return offset(n)
	}
	if n.Value == "" && n.Style&quotedOrBlock == 0 {
		// A property that it lacks is the next key's.
		untagged := n.Style&yaml.TaggedStyle == 0 && n.Tag == yaml.NodeTagNull
		return skipMoreProperties(l.text, offset(n), n.Anchor == "", untagged)
	}
	start := l.contentStart(n)
	switch {
	case n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return quotedEnd(l.text, start)
	case !isBlockScalar(n):
		return l.skipValue(start, n)
	}
	header := lineEnd(l.text, start)
	end := header
	if last := l.skipValue(header, n); last > header {
		end = lineEnd(l.text, last)
	}
	// Blank lines belong to the scalar where its value ends in some.
	trailing := n.Value[len(strings.TrimRight(n.Value, " \t\n")):]
	if _, more, _ := strings.Cut(trailing, "\n"); more != "" || end == header && trailing != "" {
		for end < len(l.text) && isBlank(l.text[end:lineEnd(l.text, end)]) {
			end = lineEnd(l.text, end)
		}
	}
	return end
}

// skipValue passes an unquoted scalar, whose text and value differ only in white space.
func (l *layout) skipValue(at int, n *yaml.Node) int {
	if end := at + len(n.Value); end <= len(l.text) && !isBlockScalar(n) && string(l.text[at:end]) == n.Value {
		return end
	}
	for i := range len(n.Value) {
		if isSpace(n.Value[i]) {
			continue
		}
		for at < len(l.text) && isSpace(l.text[at]) {
			at++
		}
		at = min(at+1, len(l.text))
	}
	return at
}

// quotedEnd is the offset after the quoted scalar at start, or len(text) where it is not closed.
func quotedEnd(text []byte, start int) int {
	quote := text[start]
	for at := start + 1; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\' && quote == '"', c == '\'' && quote == c && bytes.HasPrefix(text[at+1:], []byte{c}):
			at++
		case c == quote:
			return at + 1
		}
	}
	return len(text)
}

// comment returns what follows an entry's value on its line or, where the value
// is a block, what follows its key.
func (l *layout) comment(e *entry) []byte {
	var line []byte
	switch {
	case e.flow:
		return nil
	case isBlock(e.value) && e.key != nil, isBlockScalar(e.value):
		from := offset(e.value)
		if isBlock(e.value) {
			if from = l.afterKey(e); l.entriesOf(e.value)[0].start < lineEnd(l.text, from) {
				return nil // the comment is that first entry's
			}
		}
		line = l.text[from:lineEnd(l.text, from)]
		hash := bytes.IndexByte(line, '#')
		if hash < 0 {
			return nil
		}
		line = line[len(bytes.TrimRight(line[:hash], " \t")):]
	case e.key != nil && l.colon(e.key, false) < 0:
		line = l.text[l.end(e.key):e.end]
	case !isBlock(e.value):
		line = l.text[l.end(e.value):e.end]
	}
	return bytes.TrimRight(line, "\r\n")
}

// indentation returns the document's habits: how far a nested mapping is
// indented, and how far a sequence is under its key.
func (l *layout) indentation() (mapping, sequence int) {
	mapping, sequence = -1, -1
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		if !isBlock(n) || mapping >= 0 && sequence >= 0 {
			return
		}
		for _, e := range l.entriesOf(n) {
			if e.key != nil && isBlock(e.value) {
				found := &sequence
				if e.value.Kind == yaml.MappingNode {
					found = &mapping
				}
				if *found < 0 {
					*found = l.entriesOf(e.value)[0].indent - e.indent
				}
			}
			visit(e.value)
		}
	}
	if l.root != nil {
		visit(l.root)
	}
	if mapping < 1 {
		mapping = 2
	}
	if sequence < 0 {
		sequence = mapping
	}
	return mapping, sequence
}
