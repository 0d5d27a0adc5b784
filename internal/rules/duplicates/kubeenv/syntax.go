package kubeenv

import (
	"iter"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	// plainToken is text that reaches the process as token.text.
	plainToken tokenKind = iota
	// referenceToken is $(NAME), with the name in token.text.
	referenceToken
	// fragileToken is a $ before any other character, and is only ever copied.
	// The kubelet garbles one outside ASCII, and would not after $$, and Flux and
	// envsubst fill in a ${X} but not a $${X}.
	fragileToken
)

type token struct {
	kind tokenKind
	text string
	// raw is the token as it was written.
	raw string
}

// tokens splits a value as the kubelet's expansion reads it.
func tokens(value string) iter.Seq[token] {
	return func(yield func(token) bool) {
		lastCloser := strings.LastIndexByte(value, ')')
		for at := 0; at < len(value); {
			next := firstToken(value[at:], at < lastCloser)
			if !yield(next) {
				return
			}
			at += len(next.raw)
		}
	}
}

// firstToken is told whether text holds a ")", since searching for one after
// each of many unclosed "$(" would be quadratic.
func firstToken(text string, hasCloser bool) token {
	switch dollar := strings.IndexByte(text, '$'); {
	case dollar < 0 || len(text) == 1:
		return token{plainToken, text, text}
	case dollar > 0:
		return token{plainToken, text[:dollar], text[:dollar]}
	case text[1] == '$':
		return token{plainToken, "$", text[:2]}
	case text[1] == '(' && hasCloser:
		closer := strings.IndexByte(text, ')')
		return token{referenceToken, text[2:closer], text[:closer+1]}
	case text[1] != '(':
		_, width := utf8.DecodeRuneInString(text[1:])
		return token{fragileToken, text[:1+width], text[:1+width]}
	}
	return token{plainToken, text[:2], text[:2]}
}

// References yields the name in each $(NAME) of a value, a command or an argument.
func References(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for t := range tokens(text) {
			if t.kind == referenceToken && !yield(t.text) {
				return
			}
		}
	}
}

func reference(name string) string { return "$(" + name + ")" }
