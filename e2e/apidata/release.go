package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// release is what one Kubernetes release can serve.
type release struct {
	minor int
	// origin says where the knowledge comes from.
	origin string
	kinds  map[groupVersionKind]availability
	// roots names the type of each kind that a manifest can hold.
	roots map[groupVersionKind]string
	types map[string]fields
}

type groupVersionKind struct{ apiVersion, kind string }

func (k groupVersionKind) String() string { return k.apiVersion + "/" + k.kind }

func (k groupVersionKind) group() string {
	return k.apiVersion[:max(0, strings.Index(k.apiVersion, "/"))]
}

func (k groupVersionKind) isAlpha() bool  { return strings.Contains(k.apiVersion, "alpha") }
func (k groupVersionKind) isBeta() bool   { return strings.Contains(k.apiVersion, "beta") }
func (k groupVersionKind) isStable() bool { return !k.isAlpha() && !k.isBeta() }

func compareKinds(a, b groupVersionKind) int {
	return cmp.Or(cmp.Compare(a.apiVersion, b.apiVersion), cmp.Compare(a.kind, b.kind))
}

type availability struct{ byDefault, subresource bool }

// fields gives the type of each field of an object type: one of the constants
// below, an object type's name, or either behind listOf or mapOf.
type fields map[string]string

const (
	typeString = "string"
	typeBytes  = "bytes"
	// typeOther is any other scalar, and whatever is free-form.
	typeOther = "other"
	listOf    = "[]"
	mapOf     = "{}"
)

func newRelease(minor int, origin string) *release {
	return &release{minor, origin, map[groupVersionKind]availability{}, map[groupVersionKind]string{}, map[string]fields{}}
}

// typeName shortens an OpenAPI name or a Go import path with a name, both to "apps.v1.Deployment".
func typeName(qualified string) string {
	parts := strings.Split(strings.ReplaceAll(qualified, "/", "."), ".")
	return strings.Join(parts[max(0, len(parts)-3):], ".")
}

// addRoot gives a kind its type, and adds each type that it needs.
func (r *release) addRoot(kind groupVersionKind, name string, fieldsOf func(name string) fields) {
	r.roots[kind] = name
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		name := strings.TrimLeft(pending[0], listOf+mapOf)
		if strings.Contains(name, ".") && r.types[name] == nil {
			r.types[name] = fieldsOf(name)
			pending = slices.AppendSeq(pending, maps.Values(r.types[name]))
		}
	}
}

// differences lists the kinds and types on which two accounts of a release disagree.
func (r *release) differences(other *release) []string {
	var found []string
	for _, pair := range [][2]*release{{r, other}, {other, r}} {
		for kind, available := range pair[0].kinds {
			if theirs, ok := pair[1].kinds[kind]; !ok || theirs != available {
				found = append(found, fmt.Sprintf("%s %+v in %s", kind, available, pair[0].origin))
			}
		}
	}
	for name, ours := range r.types {
		if !maps.Equal(ours, other.types[name]) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}
