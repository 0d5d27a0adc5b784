// Package schema knows the fields of every built-in kind, release by release,
// and finds the places where an object does not fit them.
package schema

import (
	_ "embed" // for fields.txt
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

//go:embed fields.txt
var fieldsText string

type shape int

const (
	// other is any scalar that is not text, and whatever is free-form.
	other shape = iota
	text
	base64Text
	list
	dictionary
	object
)

// valueType is what the API wants in one place.
type valueType struct {
	shape shape
	// element is set for a list or a dictionary, and the rest for an object.
	element *valueType
	name    string
	fields  func() map[string]history
}

// era is the type of a field during some releases.
type era struct {
	releases lifecycle.Span
	*valueType
}

var (
	otherType  = &valueType{shape: other}
	textType   = &valueType{shape: text}
	base64Type = &valueType{shape: base64Text}
)

// typeIndex holds each object type under its name, and under its apiVersion/kind.
type typeIndex map[string]*valueType

// objectTypes reads only each type's first line. Its fields wait until a manifest needs them.
var objectTypes = sync.OnceValue(func() typeIndex {
	index := make(typeIndex, 1500)
	// Git may have checked the file out with CRLF.
	_, blocks, _ := strings.Cut(strings.ReplaceAll(fieldsText, "\r", ""), "\n\n")
	for block := range strings.SplitSeq(blocks, "\n\n") {
		header, body, _ := strings.Cut(block, "\n")
		name, kind, isKind := strings.Cut(header, " ")
		t := &valueType{shape: object, name: name}
		t.fields = sync.OnceValue(func() map[string]history { return index.parseFields(body) })
		index[name] = t
		if isKind {
			index[kind] = t
		}
	}
	return index
})

func (index typeIndex) parseFields(body string) map[string]history {
	fields := map[string]history{}
	for line := range strings.Lines(body) {
		words := strings.Fields(line)
		e := era{lifecycle.Span{Last: math.MaxInt}, index.parseType(words[1])}
		if len(words) > 2 {
			first, last, _ := strings.Cut(words[2], "-")
			e.releases.First, _ = strconv.Atoi(first)
			e.releases.Last, _ = strconv.Atoi(last)
		}
		fields[words[0]] = append(fields[words[0]], e)
	}
	return fields
}

func (index typeIndex) parseType(word string) *valueType {
	switch {
	case word == "other":
		return otherType
	case word == "string":
		return textType
	case word == "bytes":
		return base64Type
	case strings.HasPrefix(word, "[]"):
		return &valueType{shape: list, element: index.parseType(word[2:])}
	case strings.HasPrefix(word, "{}"):
		return &valueType{shape: dictionary, element: index.parseType(word[2:])}
	}
	return index[word]
}

// typeOfKind returns nil for what is not built in.
func typeOfKind(apiVersion, kind string) *valueType { return objectTypes()[apiVersion+"/"+kind] }

// history is all the eras of a field.
type history []era

// in returns a field's type and whether the release declares it. Where it
// does not, the type is the last that any release gave it, or else nil.
func (eras history) in(minor int) (_ *valueType, declared bool) {
	for _, e := range eras {
		if e.releases.Contains(minor) {
			return e.valueType, true
		}
	}
	if len(eras) == 0 {
		return nil, false
	}
	return eras[len(eras)-1].valueType, false
}

// fieldNames returns, sorted, the fields that a release declares.
func (t *valueType) fieldNames(minor int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.fields())), func(name string) bool {
		_, declared := t.fields()[name].in(minor)
		return !declared
	})
}
