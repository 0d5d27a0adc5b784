package manifest

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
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
		text, err := decodeUTF16(name, data[2:], binary.LittleEndian)
		return text, utf16LE, err
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		text, err := decodeUTF16(name, data[2:], binary.BigEndian)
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

func decodeUTF16(name string, data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return nil, errorAfter(name, text, "the text is not valid UTF-16, or is cut short")
	}
	return text, nil
}

// encode turns UTF-8, with its byte order mark if e has one, into e.
func (e encoding) encode(text []byte) []byte {
	var order binary.AppendByteOrder
	switch e {
	case utf16LE:
		order = binary.LittleEndian
	case utf16BE:
		order = binary.BigEndian
	default:
		return text
	}
	data := make([]byte, 0, 2*len(text))
	var units [2]uint16
	for _, r := range string(text) {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			data = order.AppendUint16(data, unit)
		}
	}
	return data
}
