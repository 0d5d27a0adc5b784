package manifest

import (
	"encoding/binary"
	"math/bits"
)

// These scans take eight bytes at a step, since they pass over whole streams.

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// bytesEqual sets the top bit of each byte of word that is c.
func bytesEqual(word uint64, c byte) uint64 {
	word ^= uint64(c) * eachByte
	return ^(word&^topBits + 0x7f*eachByte | word) & topBits
}

// bytesWithin sets the top bit of each byte of an ASCII word that is in a range. The other bits mean nothing.
func bytesWithin(word uint64, first, last byte) uint64 {
	return (word + uint64(0x80-first)*eachByte) &^ (word + uint64(0x7f-last)*eachByte)
}

// nextUnindented is the start of the first line after at's that does not start
// with a space, or else len(text).
func nextUnindented(text []byte, at int) int {
	for ; at+9 <= len(text); at += 8 {
		here, after := binary.LittleEndian.Uint64(text[at:]), binary.LittleEndian.Uint64(text[at+1:])
		if found := bytesEqual(here, '\n') &^ bytesEqual(after, ' '); found != 0 {
			return at + bits.TrailingZeros64(found)/8 + 1
		}
	}
	for ; at+1 < len(text); at++ {
		if text[at] == '\n' && text[at+1] != ' ' {
			return at + 1
		}
	}
	return len(text)
}

// skipPlainASCII passes printable ASCII, line feeds and tabs. It may stop up to seven bytes early.
func skipPlainASCII(text []byte) (rest []byte) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		low := word &^ topBits
		if (bytesWithin(low, ' ', '~')|bytesWithin(low, '\t', '\n'))&^word&topBits != topBits {
			break
		}
	}
	return text
}

// countSpaces counts the spaces that text starts with.
func countSpaces(text string) int {
	at := 0
	for ; at+8 <= len(text); at += 8 {
		if others := binary.LittleEndian.Uint64([]byte(text[at:at+8])) ^ ' '*eachByte; others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

// commonPrefix counts the bytes that a and b start with alike.
func commonPrefix(a, b []byte) int {
	at, end := 0, min(len(a), len(b))
	for at+8 <= end && binary.LittleEndian.Uint64(a[at:]) == binary.LittleEndian.Uint64(b[at:]) {
		at += 8
	}
	for at < end && a[at] == b[at] {
		at++
	}
	return at
}
