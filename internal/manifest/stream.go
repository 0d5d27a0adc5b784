// Package manifest is the stream: it splits YAML or JSON into documents, gives
// each as a plain tree, and writes back only the text of what was changed.
//
// kyaml's encoder is never used, because it changes the meaning of some
// scalars. Each changed document is read again as Kubernetes reads it.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
)

// Stream is a file of documents.
type Stream struct {
	Documents []*Document
	// Warnings say what Split left out.
	Warnings []string

	name     string
	limits   Limits
	encoding encoding
	// These are worked out only for a stream that has an alias.
	anchors      func() anchorIndex
	checkAliases func() error
}

// Split cuts data into documents, and parses none. name is what errors call it.
// Documents and their trees point into data, so the caller must not change it.
func Split(name string, data []byte, limits Limits) (*Stream, error) {
	s := &Stream{name: name, limits: limits.withDefaults()}
	s.anchors = sync.OnceValue(s.indexAnchors)
	s.checkAliases = sync.OnceValue(s.tallyAliases)
	if len(data) > s.limits.StreamBytes {
		return nil, streamTooLarge(name, s.limits)
	}
	text, enc, err := decode(name, data)
	if err != nil {
		return nil, err
	}
	s.encoding = enc

	line := 1
	for isPullNotice(text) {
		text = text[lineEnd(text, 0):]
		line++
	}
	if line > 1 {
		s.Warnings = append(s.Warnings, "left out the Pulled: and Digest: lines that Helm printed above the manifests")
	}

	for len(text) > 0 {
		marker := text[:markerLength(text)]
		line += bytes.Count(marker, newline)
		text = text[len(marker):]
		body := text[:bodyLength(text, marker)]
		text = text[len(body):]
		parts, sound := splitJSON(body)
		for i, part := range parts {
			d := &Document{stream: s, index: len(s.Documents), marker: marker, text: part, line: line, json: sound > 0, soundJSON: i < sound}
			if len(part) > s.limits.DocumentBytes {
				return nil, d.errorAt(0, fmt.Sprintf("the document is larger than the limit of %s; --max-document-size raises it", size(s.limits.DocumentBytes)))
			}
			s.Documents = append(s.Documents, d)
			line += bytes.Count(part, newline)
			marker = nil
		}
	}
	return s, nil
}

// Changed is false where Bytes would return what Split was given.
func (s *Stream) Changed() bool {
	return len(s.Warnings) > 0 || slices.ContainsFunc(s.Documents, (*Document).changed)
}

// Bytes returns the stream with its committed edits, in the encoding it came in.
func (s *Stream) Bytes() []byte {
	length := len(utf8BOM)
	for _, d := range s.Documents {
		length += len(d.marker) + d.length()
	}
	text := s.appendMark(make([]byte, 0, length))
	for i := range s.Documents {
		text = s.appendDocument(text, i)
	}
	return s.encoding.encode(text)
}

// WriteTo writes what Bytes returns, without holding all of it.
func (s *Stream) WriteTo(w io.Writer) (written int64, err error) {
	const enough = 64 << 10
	text := s.appendMark(nil)
	for next := 0; err == nil && (len(text) > 0 || next < len(s.Documents)); text = text[:0] {
		for ; len(text) < enough && next < len(s.Documents); next++ {
			text = s.appendDocument(text, next)
		}
		var more int
		more, err = w.Write(s.encoding.encode(text))
		written += int64(more)
	}
	return written, err
}

func (s *Stream) appendMark(text []byte) []byte {
	if s.encoding == plainUTF8 {
		return text
	}
	return append(text, utf8BOM...)
}

func (s *Stream) appendDocument(text []byte, i int) []byte {
	d := s.Documents[i]
	if !d.dropped {
		return d.AppendText(append(text, d.marker...))
	}
	// JSON values that follow each other share the first one's marker.
	if i+1 < len(s.Documents) && len(s.Documents[i+1].marker) == 0 {
		return append(text, d.marker...)
	}
	return text
}

// isPullNotice spots what Helm prints on stdout before it renders an OCI chart.
func isPullNotice(text []byte) bool {
	return bytes.HasPrefix(text, []byte("Pulled: ")) || bytes.HasPrefix(text, []byte("Digest: sha"))
}

// markerLength measures the "---", "..." or directive that text starts with.
func markerLength(text []byte) int {
	rest := bytes.TrimPrefix(text, utf8BOM) // files joined by cat keep theirs
	switch {
	case bytes.HasPrefix(rest, []byte("%YAML ")), bytes.HasPrefix(rest, []byte("%TAG ")):
		return lineEnd(text, 0)
	case !bytes.HasPrefix(rest, []byte("---")) && !bytes.HasPrefix(rest, []byte("...")):
		return 0
	case len(rest) > 3 && !isSpace(rest[3]) && rest[3] != '#':
		return 0
	}
	length := len(text) - len(rest) + 3
	if next := skipSpaces(text, length); next < len(text) && !isSpace(text[next]) && text[next] != '#' {
		return length // the document starts on this line
	}
	length = lineEnd(text, length)
	if bytes.HasPrefix(text[length:], utf8BOM) && !bytes.HasPrefix(text[length+len(utf8BOM):], []byte("---")) {
		length += len(utf8BOM)
	}
	return length
}

// bodyLength measures text up to the next marker.
func bodyLength(text, marker []byte) int {
	at := 0
	if len(marker) > 0 && marker[len(marker)-1] != '\n' {
		at = lineEnd(text, 0)
	}
	for ; at < len(text); at = nextUnindented(text, at) {
		if c := text[at]; (c == '-' || c == '.' || c == '%' || c == utf8BOM[0]) && markerLength(text[at:]) > 0 {
			break
		}
	}
	return at
}

// splitJSON cuts a body that is one or more JSON objects. Any other is one part.
// sound counts the parts that are valid JSON, which come first.
func splitJSON(body []byte) (parts [][]byte, sound int) {
	rest := body
	for {
		start := skipBlank(rest, 0)
		if start == len(rest) || rest[start] != '{' {
			return [][]byte{body}, 0
		}
		length, err := jsonLength(rest[start:])
		if err != nil {
			if len(parts) == 0 {
				return [][]byte{body}, 0
			}
			return append(parts, rest), len(parts) // parsing it will name the fault
		}
		end := start + length
		next := skipBlank(rest, end)
		if next == len(rest) {
			return append(parts, rest), len(parts) + 1
		}
		end += bytes.LastIndexByte(rest[end:next], '\n') + 1
		parts, rest = append(parts, rest[:end]), rest[end:]
	}
}
