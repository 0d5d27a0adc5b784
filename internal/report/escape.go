package report

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape returns text as one line that neither a terminal nor a CI runner acts
// on. Accents and other scripts stay as they are.
func Escape(text string) string {
	if isPlain(text) {
		return text
	}
	var safe strings.Builder
	safe.Grow(len(text))
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == utf8.RuneError && size == 1, r == '#' && startsLogCommand(text[i:]):
			fmt.Fprintf(&safe, `\x%02x`, text[i])
		case isActive(r):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteString(text[i : i+size])
		}
		i += size
	}
	// GitHub takes a line that starts with "::", after any blanks, as a command.
	if strings.HasPrefix(strings.TrimSpace(safe.String()), "::") {
		return strings.Replace(safe.String(), ":", `\x3a`, 1)
	}
	return safe.String()
}

// isPlain is a shortcut for the everyday line, which needs no escape.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '#' {
			return false
		}
	}
	return !strings.Contains(text, "::")
}

// isActive reports whether r does something other than show: a control, a line
// break, or an invisible mark such as those that reverse the order of text.
func isActive(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// startsLogCommand knows the commands that GitHub, Azure Pipelines and TeamCity
// obey anywhere in a line.
func startsLogCommand(text string) bool {
	return strings.HasPrefix(text, "##[") || strings.HasPrefix(text, "##vso[") || strings.HasPrefix(text, "##teamcity[")
}

// escapeJSON escapes what encoding/json leaves active. The values stay the same.
func escapeJSON(encoded []byte) []byte {
	var safe bytes.Buffer
	safe.Grow(len(encoded))
	text := string(encoded)
	for i, r := range text {
		if r != '\n' && isActive(r) || r == '#' && startsLogCommand(text[i:]) {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&safe, `\u%04x`, unit)
			}
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes()
}
