package manifest

import (
	"bytes"
	"encoding/json"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// largeList is the size from which a List is read item by item. A tree takes
// forty times the memory of its text, and a List would be one tree.
const largeList = 128 << 10

// cutList is a List whose items are documents of their own. An item's marker is the
// text above it: in YAML its comments, and in JSON the comma.
type cutList struct {
	head, tail []byte
	items      []*Document
	// dash is the column of YAML's dashes. In an item's text a space stands for its dash.
	dash int
}

// Parts returns the documents, with the items of a large List in place of the List,
// whose Text then joins them. It may be called once, before any edit.
func (s *Stream) Parts() []*Document {
	for _, d := range s.Documents {
		if len(d.text) >= largeList {
			d.cutIntoItems()
		}
	}
	return s.parts()
}

func (s *Stream) parts() []*Document {
	parts := make([]*Document, 0, len(s.Documents))
	for _, d := range s.Documents {
		if d.cut != nil {
			parts = append(parts, d.cut.items...)
		} else {
			parts = append(parts, d)
		}
	}
	return parts
}

// cutIntoItems declines unless each piece parses by itself, which proves that no cut
// went through a scalar or parted an alias from its anchor.
func (d *Document) cutIntoItems() bool {
	cut := d.cutYAML
	if d.json {
		cut = d.cutJSON
	}
	list := cut()
	if list == nil || len(list.items) == 0 || !d.framesList(list) {
		return false
	}
	line := d.line + bytes.Count(list.head, newline)
	for _, item := range list.items {
		item.stream, item.index, item.json, item.list = d.stream, d.index, d.json, d
		item.line = line + bytes.Count(item.marker, newline)
		line = item.line + bytes.Count(item.text, newline)
		var nodes arena
		syntax, form, err := item.parse(item.text, &nodes)
		if err != nil || form == borrowing || syntax == nil || syntax.Kind != yaml.MappingNode || len(syntax.Content) == 0 {
			return false
		}
		nodes.free()
	}
	d.cut = list
	return true
}

// framesList reports whether the text around the items is a List with nothing to repair.
func (d *Document) framesList(list *cutList) bool {
	above := list.head
	if !d.json {
		above = slices.Concat(above, bytes.Repeat([]byte(" "), list.dash), []byte("- "))
	}
	frame := &Document{stream: d.stream, index: d.index, json: d.json, text: slices.Concat(above, []byte("{}\n"), list.tail)}
	if bytes.ContainsRune(list.tail, '*') { // it may be an alias into an item
		return false
	}
	draft, err := frame.Parse()
	if err != nil || draft.Borrows() || len(draft.RepeatedKeys()) > 0 || draft.Root.Get("kind").Text() != "List" {
		return false
	}
	items := draft.Root.Get("items").Items()
	return len(items) == 1 && offset(items[0].YAML()) == len(above)
}

func (d *Document) cutYAML() *cutList {
	const key = "items:"
	text, at := d.text, 0
	for at < len(text) && !bytes.HasPrefix(text[at:], []byte(key)) {
		at = nextUnindented(text, at)
	}
	if at == len(text) || hasRareLineBreak(text) {
		return nil
	}
	first := skipBlank(text, at+len(key))
	list := &cutList{head: text[:lineEnd(text, at)], dash: first - lineStart(text, first)}
	if first < len(list.head) {
		return nil
	}
	for at = len(list.head); ; {
		dash := skipBlank(text, at)
		start := lineStart(text, dash)
		if dash+1 >= len(text) || start < at || indentOf(text[start:]) != list.dash || text[start+list.dash] != '-' || !isSpace(text[dash+1]) || text[dash+1] == '\t' {
			list.tail = text[at:]
			return list
		}
		end := itemEnd(text, lineEnd(text, start), list.dash)
		item := &Document{marker: text[at:start], text: bytes.Clone(text[start:end])}
		item.text[list.dash] = ' '
		list.items, at = append(list.items, item), end
	}
}

// itemEnd passes the lines from at that are deeper than a dash. It stops before the
// comments that stand above whatever follows.
func itemEnd(text []byte, at, dash int) int {
	end, inComments := at, false
	for at < len(text) {
		next := lineEnd(text, at)
		content := skipSpaces(text, at)
		blank, deep := isBlank(text[content:next]), indentOf(text[at:next]) > dash
		switch {
		case blank:
		case text[content] == '#':
			inComments = inComments || !deep
		case !deep:
			return end
		default:
			inComments = false
		}
		if at = next; !inComments {
			end = at
		}
	}
	return end
}

func (d *Document) cutJSON() *cutList {
	start := skipBlank(d.text, 0)
	decoder := json.NewDecoder(bytes.NewReader(d.text[start:]))
	read := func() int { return start + int(decoder.InputOffset()) }
	var value json.RawMessage
	token, err := decoder.Token()
	for err == nil && token != "items" && decoder.More() {
		if token, err = decoder.Token(); err == nil && token != "items" {
			err = decoder.Decode(&value)
		}
	}
	if bracket, _ := decoder.Token(); err != nil || bracket != json.Delim('[') {
		return nil
	}
	at := read()
	list := &cutList{head: d.text[:at]}
	for decoder.More() {
		if decoder.Decode(&value) != nil {
			return nil
		}
		// An item keeps its indentation, by which the writer lays out what it adds.
		above := d.text[at : read()-len(value)]
		if bytes.Contains(above, newline) {
			above = above[:lineStart(above, len(above))]
		}
		list.items = append(list.items, &Document{marker: above, text: d.text[at+len(above) : read()]})
		at = read()
	}
	list.tail = d.text[at:]
	return list
}

// IsItem reports whether Parts has cut the document out of a List.
func (d *Document) IsItem() bool { return d.list != nil }

// margin is the column at which the document's root may start.
func (d *Document) margin() int {
	if d.list == nil || d.json {
		return 0
	}
	return d.list.cut.dash + len("- ")
}

// fits reports whether text can take the document's place: an item has to stay below
// its dash, and end its last line.
func (d *Document) fits(text []byte) bool {
	if d.margin() == 0 {
		return true
	}
	endsLine := bytes.HasSuffix(text, newline) || !bytes.HasSuffix(d.text, newline)
	return endsLine && skipBlank(text, itemEnd(text, 0, d.list.cut.dash)) == len(text)
}

// length is at least that of the joined text.
func (l *cutList) length() int {
	length := len(l.head) + len(" []") + len(l.tail)
	for _, item := range l.items {
		length += len(item.marker) + item.length()
	}
	return length
}

// appendTo joins the List again.
func (l *cutList) appendTo(text []byte) []byte {
	first := slices.IndexFunc(l.items, func(item *Document) bool { return !item.dropped })
	isJSON := l.items[0].json
	if first < 0 && !isJSON {
		colon := lineStart(l.head, len(l.head)-1) + len("items:")
		text = append(append(append(text, l.head[:colon]...), " []"...), l.head[colon:]...)
	} else {
		text = append(text, l.head...)
	}
	for i, item := range l.items {
		switch {
		case isJSON && i == first: // no comma
			text = item.AppendText(append(text, l.items[0].marker...))
		case isJSON && !item.dropped:
			text = item.AppendText(append(text, item.marker...))
		case !isJSON:
			if text = append(text, item.marker...); !item.dropped {
				text = l.appendDashed(text, item)
			}
		}
	}
	return append(text, l.tail...)
}

// appendDashed adds an item with its dash. That gets a line of its own where an edit
// has put a comment or a blank line above the content that stood beside it.
func (l *cutList) appendDashed(text []byte, item *Document) []byte {
	startsWithContent := func(text []byte) bool { return skipBlank(text, 0) < lineEnd(text, 0) }
	start := len(text)
	if text = item.AppendText(text); startsWithContent(item.text) && !startsWithContent(text[start:]) {
		text = slices.Insert(text, start, slices.Concat(item.text[:l.dash+1], []byte(lineBreakOf(item.text)))...)
	}
	text[start+l.dash] = '-'
	return text
}
