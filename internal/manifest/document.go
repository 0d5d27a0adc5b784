package manifest

import (
	"bytes"
	"slices"
)

// Document is one document of a stream. Different documents may be parsed and
// committed at the same time.
type Document struct {
	stream *Stream
	index  int
	// marker is the "---" line above text, or the like.
	marker, text []byte
	line         int
	edit         delta
	// soundJSON says that text has been checked already.
	json, soundJSON bool
	dropped         bool
	// cut is set for a List that Parts has cut into items, and list for such an item.
	cut  *cutList
	list *Document
}

// Text returns the document as it was last committed, without its "---".
func (d *Document) Text() []byte {
	if d.cut == nil && d.edit == nil {
		return d.text
	}
	return d.AppendText(make([]byte, 0, d.length()))
}

// AppendText is Text for a caller that has a buffer to reuse.
func (d *Document) AppendText(text []byte) []byte {
	if d.cut != nil {
		return d.cut.appendTo(text)
	}
	return d.edit.apply(text, d.text)
}

// Content stands for a document's text as it was last committed, without a copy of it.
// Two that are the same stand for the same text.
type Content struct{ given, edit string }

// Content is not for a List that was cut into its items.
func (d *Document) Content() Content { return Content{view(d.text), view(d.edit)} }

// Given returns the document as it was before any commit.
func (d *Document) Given() []byte { return d.text }

// length is at least that of Text.
func (d *Document) length() int {
	if d.cut != nil {
		return d.cut.length()
	}
	return len(d.text) + len(d.edit)
}

func (d *Document) changed() bool {
	return d.edit != nil || d.dropped || d.cut != nil && slices.ContainsFunc(d.cut.items, (*Document).changed)
}

// Line is the line of the stream at which the document's text starts.
func (d *Document) Line() int { return d.line }

// Drop leaves the document out of the stream, but for the file's header.
func (d *Document) Drop() {
	d.edit, d.dropped = nil, true
	if header := d.fileHeader(); header != nil {
		d.edit, d.dropped = appendDelta(nil, d.text, header), false
	}
}

// fileHeader returns the comments, such as a license, that open a file and that
// a blank line parts from its first object.
func (d *Document) fileHeader() (header []byte) {
	if d.index > 0 || d.list != nil || d.Source() != "" {
		return nil
	}
	for at, content := 0, lineStart(d.text, skipBlank(d.text, 0)); at < content; at = lineEnd(d.text, at) {
		if end := lineEnd(d.text, at); isBlank(d.text[at:end]) && (header != nil || !isBlank(d.text[:at])) {
			header = d.text[:end]
		}
	}
	return header
}

// Source returns the template that Helm's comment above the document names, or "".
func (d *Document) Source() string {
	if d.list != nil {
		return d.list.Source()
	}
	for _, comments := range [][]byte{d.marker, d.text[:skipBlank(d.text, 0)]} {
		if _, rest, found := bytes.Cut(comments, []byte("# Source: ")); found {
			return view(bytes.TrimSpace(rest[:lineEnd(rest, 0)]))
		}
	}
	return ""
}

// Parse reads the document as it was given, whatever was committed since.
func (d *Document) Parse() (*Draft, error) { return d.draft(d.text) }

// ParseCommitted reads the document as it was last committed. The draft is only to be read.
func (d *Document) ParseCommitted() (*Draft, error) { return d.draft(d.Text()) }

// Skim is Parse, but stops above the spec of a v1 CustomResourceDefinition,
// which is most of many streams and which no rule changes.
func (d *Document) Skim() (*Draft, error) {
	if head := crdHead(d.text); head != nil && !d.json {
		draft, err := d.draft(head)
		if err == nil && IsV1CRD(draft.Root) && draft.Root.Get("metadata") != nil {
			return draft, nil
		}
	}
	return d.Parse()
}

// crdHead returns the text above "spec:", if it names the kind and nothing
// below can change what it means.
func crdHead(text []byte) []byte {
	named := bytes.Index(text, []byte("CustomResourceDefinition"))
	if named < 0 {
		return nil
	}
	end := 0
	for end < len(text) && !bytes.HasPrefix(text[end:], []byte("spec:")) {
		end = nextUnindented(text, end)
	}
	head := text[:end]
	if end == len(text) || named > end || bytes.Contains(head, []byte(" &")) {
		return nil
	}
	for at := end; at < len(text); at = nextUnindented(text, at) {
		if rest := text[at:]; !isSpace(rest[0]) && rest[0] != '#' &&
			!bytes.HasPrefix(rest, []byte("spec:")) && !bytes.HasPrefix(rest, []byte("status:")) {
			return nil
		}
	}
	return head
}

// Open reads a file that holds one document, or none.
func Open(name string, data []byte) (*Draft, error) {
	stream, err := Split(name, data, Limits{})
	if err != nil {
		return nil, err
	}
	only := &Draft{document: &Document{stream: stream, line: 1}}
	for _, d := range stream.Documents {
		draft, err := d.Parse()
		switch {
		case err != nil:
			return nil, err
		case draft.Root == nil:
		case only.Root != nil:
			return nil, d.errorAt(skipBlank(d.text, 0), "a second document, where the file must hold one")
		default:
			only = draft
		}
	}
	return only, nil
}
