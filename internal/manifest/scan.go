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
		printable := (low + (0x80-' ')*eachByte) &^ (low + eachByte) &^ word
		if (printable|bytesEqual(word, '\n')|bytesEqual(word, '\t'))&topBits != topBits {
			break
		}
	}
	return text
}
