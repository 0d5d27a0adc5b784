package crd

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Misfit is a place where the server would refuse an object.
type Misfit struct {
	// At tells the line. It is no node of the object.
	At *tree.Node
	// Path is the field, and Fault the rest of a sentence about it. Neither holds a value of the object.
	Path, Fault string
}

func (m Misfit) String() string { return cmp.Or(m.Path, "the object") + " " + m.Fault }

// Misfits validates an object. What it reports, the server refuses; the server
// may refuse more, by a format that is not known here or by a CEL rule. Undeclared
// fields are Pruned's, and repeated entries are left to ListKeys.
func (s *Schema) Misfits(object *tree.Node) []Misfit {
	if s == nil {
		return nil
	}
	object = object.Clone()
	for _, field := range s.Pruned(object) {
		field.Parent.Delete(field.Key.Value)
	}
	var v validator
	v.check(s.Defaulted(object), s, nil)
	// Where status is a subresource, the server ignores what a manifest says of it.
	return slices.DeleteFunc(v.found, func(m Misfit) bool { return m.Path == "status" || strings.HasPrefix(m.Path, "status.") })
}

type validator struct {
	found []Misfit
	// unsure is true once something was passed that could not be checked.
	unsure bool
}

func (v *validator) fail(at *tree.Node, path Path, format string, args ...any) {
	v.found = append(v.found, Misfit{at, path.String(), fmt.Sprintf(format, args...)})
}

func (v *validator) check(n *tree.Node, s *Schema, path Path) {
	if s == nil || n.IsNull() && (s.get("nullable").IsTrue() || s.get("default") != nil || s.get("type") == nil) {
		return
	}
	if want := s.wantedType(n); want != "" {
		v.fail(n, path, "must be %s", want)
		return
	}
	if allowed := s.get("enum"); allowed.Len() > 0 && !slices.ContainsFunc(allowed.Items(), func(a *tree.Node) bool { return tree.Equal(a, n) }) {
		v.fail(n, path, "must be one of: %.300s", strings.Join(allowed.Texts(), ", "))
	}
	switch {
	case n.IsMap():
		v.checkFields(n, s, path)
	case n.IsList():
		v.checkCount(n, s, path, n.Len(), "Items", "items")
		for i, item := range n.Items() {
			v.check(item, s.Items(), path.item(i))
		}
	case n.IsString():
		v.checkText(n, s, path)
	default:
		v.checkNumber(n, s, path)
	}
	v.checkJunctors(n, s, path)
}

// wantedType words the schema's type, unless n is of it.
func (s *Schema) wantedType(n *tree.Node) string {
	_, isBool := n.Bool()
	value, isNumber := number(n)
	isWhole := isNumber && value == math.Trunc(value)
	var fits bool
	var want string
	switch kind := s.get("type").Text(); {
	case s.get(intOrString).IsTrue():
		fits, want = isWhole || n.IsString(), "a whole number or text"
	case kind == "object":
		fits, want = n.IsMap(), "a mapping"
	case kind == "array":
		fits, want = n.IsList(), "a list"
	case kind == "string":
		fits, want = n.IsString(), "text"
	case kind == "integer":
		fits, want = isWhole, "a whole number"
	case kind == "number":
		fits, want = isNumber, "a number"
	case kind == "boolean":
		fits, want = isBool, "true or false"
	}
	if fits {
		return ""
	}
	return want
}

func number(n *tree.Node) (float64, bool) {
	if !n.IsScalar() || n.IsString() {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.Canonical(), 64)
	return value, err == nil
}

func (v *validator) checkFields(n *tree.Node, s *Schema, path Path) {
	v.checkCount(n, s, path, n.Len(), "Properties", "fields")
	for _, key := range s.get("required").Texts() {
		if n.Key(key) == nil {
			v.fail(n, path.field(key), "is required")
		}
	}
	for key, value := range n.Fields() {
		if !s.isStandard(key) {
			v.check(value, s.field(key), path.field(key))
		} else if name := value.Get("name"); name.IsString() {
			v.check(name, s.Property(key).Property("name"), path.field(key).field("name"))
		}
	}
}

func (v *validator) checkCount(n *tree.Node, s *Schema, path Path, count int, keyword, noun string) {
	if least, ok := s.get("min" + keyword).Int(); ok && int64(count) < least {
		v.fail(n, path, "has too few %s: the least is %d", noun, least)
	}
	if most, ok := s.get("max" + keyword).Int(); ok && int64(count) > most {
		v.fail(n, path, "has too many %s: the most is %d", noun, most)
	}
}

func (v *validator) checkNumber(n *tree.Node, s *Schema, path Path) {
	value, ok := number(n)
	if !ok {
		return
	}
	if least, ok := number(s.get("minimum")); ok && (value < least || value == least && s.get("exclusiveMinimum").IsTrue()) {
		v.fail(n, path, "is too small: the limit is %s", s.get("minimum").Text())
	}
	if most, ok := number(s.get("maximum")); ok && (value > most || value == most && s.get("exclusiveMaximum").IsTrue()) {
		v.fail(n, path, "is too large: the limit is %s", s.get("maximum").Text())
	}
	if step, ok := s.get("multipleOf").Int(); ok && step > 0 {
		// The server lets a fraction pass that is very near a multiple.
		if off := math.Abs(math.Remainder(value, float64(step))); off > 0 && (value == math.Trunc(value) || off > 1e-8*max(math.Abs(value), float64(step))) {
			v.fail(n, path, "must be a multiple of %d", step)
		} else if off > 0 {
			v.unsure = true
		}
	}
}

// patterns holds each compiled pattern, or nil for one that does not compile.
var patterns sync.Map

func compiled(pattern string) *regexp.Regexp {
	cached, known := patterns.Load(pattern)
	if !known {
		cached, _ = regexp.Compile(pattern)
		patterns.Store(pattern, cached)
	}
	expression, _ := cached.(*regexp.Regexp)
	return expression
}

func (v *validator) checkText(n *tree.Node, s *Schema, path Path) {
	v.checkCount(n, s, path, utf8.RuneCountInString(n.Value), "Length", "characters")
	if pattern := s.get("pattern").Text(); pattern != "" {
		if expression := compiled(pattern); expression == nil {
			v.unsure = true
		} else if !expression.MatchString(n.Value) {
			v.fail(n, path, "must match %.300s", pattern)
		}
	}
	format, fits := s.get("format").Text(), true
	switch format {
	case "":
	case "byte":
		_, err := base64.StdEncoding.DecodeString(n.Value)
		fits = err == nil
	case "ipv4":
		// The server also takes numbers with leading zeros.
		fits = strings.Count(n.Value, ".") == 3 && strings.Trim(n.Value, "0123456789abcdefABCDEF.:") == ""
		v.unsure = v.unsure || fits && net.ParseIP(n.Value) == nil
	case "ipv6":
		fits = net.ParseIP(n.Value) != nil && strings.Contains(n.Value, ":")
	default:
		v.unsure = true
	}
	if !fits {
		v.fail(n, path, "must have the format %s", format)
	}
}

func (v *validator) checkJunctors(n *tree.Node, s *Schema, path Path) {
	for _, part := range s.get("allOf").Items() {
		v.check(n, asSchema(part), path)
	}
	// matches returns how many of some schemas n surely fits, and how many it may.
	matches := func(parts ...*tree.Node) (surely, maybe int) {
		for _, part := range parts {
			var trial validator
			if trial.check(n, asSchema(part), path); len(trial.found) > 0 {
				continue
			}
			if maybe++; !trial.unsure {
				surely++
			}
		}
		v.unsure = v.unsure || surely != maybe
		return surely, maybe
	}
	if forms := s.get("anyOf").Items(); len(forms) > 0 {
		if _, maybe := matches(forms...); maybe == 0 {
			v.fail(n, path, "has none of the forms that the schema allows")
		}
	}
	if forms := s.get("oneOf").Items(); len(forms) > 0 {
		if surely, maybe := matches(forms...); maybe == 0 || surely > 1 {
			v.fail(n, path, "must have exactly one of the forms that the schema allows")
		}
	}
	if form := s.get("not"); form != nil {
		if surely, _ := matches(form); surely > 0 {
			v.fail(n, path, "has a form that the schema forbids")
		}
	}
}
