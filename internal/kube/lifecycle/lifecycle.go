// Package lifecycle tells which Kubernetes releases serve which built-in API.
// A release is named by its minor number: 25 is 1.25. One newer than the data
// is treated as the newest known.
package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Span is a run of releases. The zero Span holds none.
type Span struct{ First, Last int }

// Contains reports whether a release is in the span.
func (s Span) Contains(minor int) bool {
	return s != Span{} && s.First <= minor && min(minor, Newest) <= s.Last
}

// String words the span for a message: "1.19 and later", "1.8 to 1.24".
func (s Span) String() string {
	switch {
	case s == Span{}:
		return "no release"
	case s.Last >= Newest:
		return fmt.Sprintf("1.%d and later", s.First)
	case s.First == s.Last:
		return fmt.Sprintf("1.%d", s.First)
	}
	return fmt.Sprintf("1.%d to 1.%d", s.First, s.Last)
}

// Status is what a release makes of an API.
type Status int

const (
	// Unknown is no built-in API: a custom resource, an aggregated API or a typo.
	Unknown Status = iota
	// TooNew came in a later release.
	TooNew
	// OffByDefault is served only where a flag of the API server switches it on.
	OffByDefault
	// OnByDefault is served unless a flag switches it off.
	OnByDefault
	// Removed cannot be switched on any more.
	Removed
)

// api is one kind in one group/version.
type api struct {
	apiVersion, kind string
	// exists holds the releases that can serve it, and served those that do by default.
	exists, served Span
	// subresource marks a kind that discovery lists only for a subresource, such
	// as apps/v1 Scale. Charts see it, but no manifest can hold it.
	subresource bool
}

// inGroupVersion returns the rows of one group/version.
func inGroupVersion(apiVersion string) []api {
	return byGroupVersion()[apiVersion]
}

var byGroupVersion = sync.OnceValue(func() map[string][]api {
	index := map[string][]api{}
	for _, a := range apis {
		index[a.apiVersion] = append(index[a.apiVersion], a)
	}
	return index
})

func find(apiVersion, kind string) (api, bool) {
	all := inGroupVersion(apiVersion)
	for i := range all {
		if all[i].kind == kind && !all[i].subresource {
			return all[i], true
		}
	}
	return api{}, false
}

// Served returns the releases that serve an API by default, and whether it is
// built in. The span is zero for one that was always off, such as an alpha.
func Served(apiVersion, kind string) (Span, bool) {
	a, builtIn := find(apiVersion, kind)
	return a.served, builtIn
}

// Exists returns the releases that can serve an API, by default or once it is
// switched on, and whether it is built in.
func Exists(apiVersion, kind string) (Span, bool) {
	a, builtIn := find(apiVersion, kind)
	return a.exists, builtIn
}

// StatusIn tells what a release makes of an API.
func StatusIn(minor int, apiVersion, kind string) Status {
	a, builtIn := find(apiVersion, kind)
	switch {
	case !builtIn:
		return Unknown
	case a.served.Contains(minor):
		return OnByDefault
	case a.exists.Contains(minor):
		return OffByDefault
	case minor < a.exists.First:
		return TooNew
	}
	return Removed
}

// Kinds returns every kind that a group/version ever held. It is empty for one
// that is not built in.
func Kinds(apiVersion string) []string {
	var kinds []string
	for _, a := range inGroupVersion(apiVersion) {
		if !a.subresource {
			kinds = append(kinds, a.kind)
		}
	}
	return kinds
}

// Versions returns every built-in apiVersion that ever held a kind of this
// name, in any group: stable before beta before alpha, and newer before older.
func Versions(kind string) []string {
	var found []api
	for _, a := range apis {
		if a.kind == kind && !a.subresource {
			found = append(found, a)
		}
	}
	slices.SortStableFunc(found, func(a, b api) int {
		return cmp.Or(maturity(b.apiVersion)-maturity(a.apiVersion), b.exists.First-a.exists.First)
	})
	versions := make([]string, len(found))
	for i, a := range found {
		versions[i] = a.apiVersion
	}
	return versions
}

func maturity(apiVersion string) int {
	switch {
	case strings.Contains(apiVersion, "alpha"):
		return 0
	case strings.Contains(apiVersion, "beta"):
		return 1
	}
	return 2
}

// Defaults returns what a default server of a release serves, as Helm lists it
// for charts: each group/version and each group/version/Kind, sorted.
func Defaults(minor int) []string {
	var list []string
	for _, a := range apis {
		if a.served.Contains(minor) {
			list = append(list, a.apiVersion, a.apiVersion+"/"+a.kind)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}
