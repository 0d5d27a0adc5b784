package manifest

import (
	"bytes"
	"unicode/utf8"

	xencoding "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

type encoding int

const (
	plainUTF8 encoding = iota
	markedUTF8
	utf16LE
	utf16BE
)

var utf8BOM = []byte("\uFEFF")

// decode returns data as UTF-8 with no byte order mark.
func decode(name string, data []byte) ([]byte, encoding, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE, 0, 0}), bytes.HasPrefix(data, []byte{0, 0, 0xFE, 0xFF}):
		return nil, 0, &Error{File: name, Line: 1, Cause: "the text is UTF-32; save it as UTF-8"}
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		text, err := decodeUTF16(name, data[2:], utf16LE)
		return text, utf16LE, err
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		text, err := decodeUTF16(name, data[2:], utf16BE)
		return text, utf16BE, err
	}
	if at := bytes.IndexByte(data, 0); at >= 0 {
		return nil, 0, errorAfter(name, data[:at], "a NUL byte: this is no text, or UTF-16 with no byte order mark; save it as UTF-8")
	}
	if !utf8.Valid(data) {
		at := 0
		for r, n := utf8.DecodeRune(data); r != utf8.RuneError || n > 1; r, n = utf8.DecodeRune(data[at:]) {
			at += n
		}
		return nil, 0, errorAfter(name, data[:at], "the text is not valid UTF-8; save it as UTF-8")
	}
	if text, marked := bytes.CutPrefix(data, utf8BOM); marked {
		return text, markedUTF8, nil
	}
	return data, plainUTF8, nil
}

func decodeUTF16(name string, data []byte, e encoding) ([]byte, error) {
	text, _ := e.utf16().NewDecoder().Bytes(data) // it never fails, but replaces what is invalid
	again := e.encode(text)
	if bytes.Equal(again, data) {
		return text, nil
	}
	at := 0
	for at < min(len(data), len(again)) && data[at] == again[at] {
		at++
	}
	valid, _ := e.utf16().NewDecoder().Bytes(data[:at])
	return nil, errorAfter(name, valid, "the text is not valid UTF-16, or is cut short")
}

func (e encoding) utf16() xencoding.Encoding {
	if e == utf16BE {
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
}

// encode turns UTF-8, with its byte order mark if e has one, into e.
func (e encoding) encode(text []byte) []byte {
	if e == utf16LE || e == utf16BE {
		text, _ = e.utf16().NewEncoder().Bytes(text) // UTF-16 holds every character
	}
	return text
}
