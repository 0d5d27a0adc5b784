package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// generator writes YAML in every style that people and tools mix.
type generator struct {
	*rand.Rand
	// plain leaves out anchors, aliases and merge keys.
	plain bool
	// everyday leaves out a block's explicit keys, and tagged keys.
	everyday            bool
	anchors, mapAnchors []string
	serial              int
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (g *generator) one(in int) bool { return g.IntN(in) == 0 }

func (g *generator) rarely(in int) bool { return !g.everyday && g.one(in) }

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) document() string {
	text := g.commentLines(0) + g.mapping(pick(g.Rand, 0, 0, 0, 2), 0, false) + g.commentLines(0)
	if g.one(6) {
		text = strings.TrimSuffix(text, "\n")
	}
	if g.one(6) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func (g *generator) commentLines(indent int) string {
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("%*s# note-%d.\n", indent, "", g.next())
	case 1:
		return fmt.Sprintf("\n# note-%d. a: [b\n", g.next())
	case 2:
		return "\n"
	}
	return ""
}

func (g *generator) lineEnd() string {
	if g.one(6) {
		return fmt.Sprintf("  # note-%d.\n", g.next())
	}
	return pick(g.Rand, "\n", "\n", "\n", " \n")
}

func (g *generator) key() string {
	if g.one(8) {
		return pick(g.Rand, "a", "'a'", "b", `"b"`, "é ü", "on", "7", "x/y.z")
	}
	if g.rarely(8) {
		return fmt.Sprintf("!!str k%d", g.next())
	}
	return fmt.Sprintf("k%d", g.next())
}

// mapping writes a block mapping; after a dash, its first line has no indentation.
func (g *generator) mapping(indent, depth int, afterDash bool) string {
	return g.entries(indent, afterDash, func() string {
		if len(g.mapAnchors) > 0 && g.one(8) {
			first, second := pick(g.Rand, g.mapAnchors...), pick(g.Rand, g.mapAnchors...)
			return pick(g.Rand, "<<: *"+first, "<<: [*"+first+", *"+second+"]") + g.lineEnd()
		}
		if g.rarely(20) {
			return g.explicitEntry(indent, depth)
		}
		if !g.plain && g.one(30) {
			return g.emptyBeforeProperties(indent) + g.value(indent, depth, false)
		}
		return g.key() + ":" + g.value(indent, depth, false)
	})
}

// explicitEntry writes "? key", whose ":" takes what a dash does, or is left out.
func (g *generator) explicitEntry(indent, depth int) string {
	margin := strings.Repeat(" ", indent)
	key := "? " + g.key() + g.lineEnd()
	switch g.IntN(6) {
	case 0:
		return key
	case 1:
		key = fmt.Sprintf("? long\n%s  k%d%s", margin, g.next(), g.lineEnd())
	case 2:
		key = fmt.Sprintf("? |-\n%s  k%d\n", margin, g.next())
	}
	return key + g.commentLines(indent) + margin + ":" + g.value(indent, depth, true)
}

// emptyBeforeProperties writes a value that is only an anchor or a tag, and then a key that starts with the other.
func (g *generator) emptyBeforeProperties(indent int) string {
	anchor := fmt.Sprintf("&a%d", g.next())
	value, key := anchor, "!!str"
	if g.one(2) {
		value, key = pick(g.Rand, "!!null", "!!str", "!"), anchor
	}
	return fmt.Sprintf("%s: %s%s%*s%s k%d:", g.key(), value, g.lineEnd(), indent, "", key, g.next())
}

func (g *generator) sequence(indent, depth int, afterDash bool) string {
	return g.entries(indent, afterDash, func() string { return "-" + g.value(indent, depth, true) })
}

func (g *generator) entries(indent int, afterDash bool, entry func() string) string {
	var text strings.Builder
	for i := range 1 + g.IntN(4) {
		if i > 0 || !afterDash {
			text.WriteString(g.commentLines(indent) + strings.Repeat(" ", indent))
		}
		text.WriteString(entry())
	}
	return text.String()
}

// value writes what follows a ":" or a "-", to the end of its last line.
func (g *generator) value(indent, depth int, item bool) string {
	if len(g.anchors) > 0 && g.one(10) {
		return " *" + pick(g.Rand, g.anchors...) + g.lineEnd()
	}
	anchor, property := "", ""
	if !g.plain && g.one(8) {
		anchor = fmt.Sprintf("a%d", g.next())
		property = " &" + anchor
		defer func() { g.anchors = append(g.anchors, anchor) }()
	}
	deeper := indent + pick(g.Rand, 1, 2, 2, 4)
	choice := g.IntN(12)
	switch compact := item && anchor == "" && !g.one(5); {
	case choice < 3 && depth < 4 && compact:
		return " " + g.mapping(indent+2, depth+1, true)
	case choice < 3 && depth < 4:
		text := property + g.lineEnd() + g.mapping(deeper, depth+1, false)
		if anchor != "" {
			g.mapAnchors = append(g.mapAnchors, anchor)
		}
		return text
	case choice < 5 && depth < 4 && compact:
		return " " + g.sequence(indent+2, depth+1, true)
	case choice < 5 && depth < 4:
		if !item && g.one(2) {
			deeper = indent
		}
		return property + g.lineEnd() + g.sequence(deeper, depth+1, false)
	case choice == 5:
		return property + " " + g.flow(deeper, depth) + g.lineEnd()
	case choice == 6:
		header := pick(g.Rand, "|", "|-", "|+", ">", ">-", ">+")
		body := pick(g.Rand, "one\n", "one\n@two\n", "one \\\n@  # deeper\n\n@two  \n", "a: b\n@\n@🙂\n\n", "one\n@\ttab\n")
		return property + " " + header + g.lineEnd() + strings.ReplaceAll("@"+body, "@", strings.Repeat(" ", deeper))
	case choice == 7:
		text := pick(g.Rand, "", " one\n@two", " \"one\n@two\"", "\n@below", " a, b [c]", " http://x:80/#y", " ! 12", " !!str 12")
		return property + strings.ReplaceAll(text, "@", strings.Repeat(" ", deeper)) + g.lineEnd()
	}
	return property + " " + g.scalar() + g.lineEnd()
}

func (g *generator) scalar() string {
	return pick(g.Rand, "word", "two words", "yes", "'yes'", "0440", "1.10", "1e3", "~", "null", "true", "-7", "2001-01-01",
		`""`, `'it''s # no'`, `"a\"b\\"`, `"\u00e9\n"`, "größe", "$(A)", "--flag=1", "300Mi")
}

func (g *generator) flow(indent, depth int) string {
	isMap := g.one(2)
	lineBreak := func() string { return g.lineEnd() + g.commentLines(indent) + strings.Repeat(" ", indent+g.IntN(3)) }
	style := g.IntN(8)
	spread := style >= 5
	var text strings.Builder
	if spread && g.one(2) {
		text.WriteString(lineBreak())
	}
	for i := range g.IntN(5) {
		switch {
		case i == 0:
		case style == 5, style == 6 && g.one(2):
			text.WriteString("," + lineBreak())
		case style == 7:
			text.WriteString(lineBreak() + ", ")
		default:
			text.WriteString([]string{", ", ",", " , "}[style%3])
		}
		switch {
		case isMap && g.one(20):
			text.WriteString(pick(g.Rand, "", "? ") + g.key())
			continue
		case isMap, g.one(20):
			text.WriteString(pick(g.Rand, "", "", "", "", "", "", "", "? ") + g.key() + pick(g.Rand, ": ", ": ", ": ", " : "))
		}
		switch {
		case len(g.anchors) > 0 && g.one(8):
			text.WriteString("*" + pick(g.Rand, g.anchors...) + " ")
		case depth < 4 && g.one(4):
			text.WriteString(g.flow(indent+2, depth+1))
		case !isMap || !g.one(10):
			text.WriteString(g.scalar())
		}
	}
	if spread && g.one(2) {
		text.WriteString(lineBreak())
	}
	if isMap {
		return "{" + text.String() + "}"
	}
	return "[" + text.String() + "]"
}

func randomText(r *rand.Rand) string {
	return pick(r, "new", "", "yes", "1.10", "a: b", "x #y", " lead", "12:30", "- a", "*a", "é\u2028", "a,b", "<<",
		"one\ntwo\n", "one\ntwo", "one\n\n", " one\ntwo\n", "\ttab\nx\n", "\n", "\none\n", "a\n \n", "a\r\nb")
}

func randomNode(r *rand.Rand, depth int) *tree.Node {
	switch choice := r.IntN(9); {
	case choice == 0:
		return tree.Int(r.Int64N(100))
	case choice == 1:
		return tree.Bool(r.IntN(2) == 0)
	case choice == 2:
		return pick(r, tree.Map(), tree.List(), tree.Strings(randomText(r), "b"))
	case choice == 3 && depth < 2:
		return tree.Map(tree.F("x", randomNode(r, depth+1)), tree.F("y", randomNode(r, depth+1)))
	case choice == 4 && depth < 2:
		return tree.List(randomNode(r, depth+1), randomNode(r, depth+1))
	}
	return tree.String(randomText(r))
}

func nodesOf(root *tree.Node, wanted func(*tree.Node) bool) []*tree.Node {
	var nodes []*tree.Node
	root.Walk(func(n *tree.Node) {
		if wanted(n) {
			nodes = append(nodes, n)
		}
	})
	return nodes
}

func keysOf(n *tree.Node) []string {
	keys := []string{"absent"}
	for key := range n.Fields() {
		keys = append(keys, key)
	}
	return keys
}

// randomAddition makes an edit that removes no node.
func randomAddition(r *rand.Rand, root *tree.Node) {
	n := pick(r, nodesOf(root, func(*tree.Node) bool { return true })...)
	name := fmt.Sprintf("new%d", r.IntN(1e9))
	switch {
	case n.IsMap() && r.IntN(3) == 0:
		n.Rename(pick(r, keysOf(n)...), name)
	case n.IsMap():
		n.PutBefore(pick(r, keysOf(n)...), tree.F(name, randomNode(r, 0)))
	case n.IsList():
		n.SetItems(slices.Insert(n.Items(), r.IntN(n.Len()+1), randomNode(r, 0)))
	default:
		n.SetText(randomText(r))
	}
}

// randomEdit makes any edit that a rule can.
func randomEdit(r *rand.Rand, root *tree.Node) {
	anyMap := func() *tree.Node { return pick(r, nodesOf(root, (*tree.Node).IsMap)...) }
	n := anyMap()
	key := pick(r, keysOf(n)...)
	list := pick(r, append(nodesOf(root, (*tree.Node).IsList), tree.List())...)
	switch r.IntN(9) {
	case 0:
		n.Delete(key)
	case 1:
		n.Set(key, randomNode(r, 0))
	case 2:
		field := n.Take(key)
		anyMap().Put(field)
	case 3:
		n.Set("wrapped", tree.List(tree.Map(n.Take(key).As("inner"))))
	case 4:
		list.DeleteItems(func(*tree.Node) bool { return r.IntN(2) == 0 })
	case 5:
		items := list.Items()
		r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		list.SetItems(items)
	case 6:
		list.Append(n.Get(key).Clone())
	case 7:
		anyMap().Set("copy", list.Clone())
	default:
		randomAddition(r, root)
	}
}
