package main

import "slices"

// derive works out a release from its neighbour, by upstream's policy:
// https://kubernetes.io/docs/reference/using-api/deprecation-policy/
// known are the releases that are settled; the neighbour is the last of them.
func (s *source) derive(minor int, known []*release) *release {
	neighbour := known[len(known)-1]
	r := s.carryOver(minor, neighbour)
	for name, t := range s.types {
		kind := s.kindOf(t)
		// A type can outlive its resource.
		seen := slices.ContainsFunc(known, func(k *release) bool { _, ok := k.kinds[kind]; return ok })
		if !t.resource || !t.livesIn(minor) || seen {
			continue
		}
		// Since 1.24 a new beta is off, unless it succeeds one that was on.
		betaIsOn := minor < 24 || neighbour.servesOnlyAsBeta(kind)
		r.kinds[kind] = availability{byDefault: kind.isStable() || kind.isBeta() && betaIsOn}
		r.addRoot(kind, name, s.fieldsOf)
	}
	return r
}

func (t *goType) livesIn(minor int) bool {
	return t.introduced <= minor && (t.removed < 0 || minor < t.removed)
}

// servesOnlyAsBeta reports whether the release serves a kind by default under a
// beta version of its group, and under no stable one.
func (r *release) servesOnlyAsBeta(kind groupVersionKind) bool {
	found := false
	for other, available := range r.kinds {
		if available.byDefault && other.kind == kind.kind && other.group() == kind.group() {
			if other.isStable() {
				return false
			}
			found = true
		}
	}
	return found
}

// carryOver starts a release with those kinds of a neighbour that the source still has.
func (s *source) carryOver(minor int, neighbour *release) *release {
	r := newRelease(minor, "derived from k8s.io/api "+s.version)
	fieldsOf := func(name string) fields {
		if found := s.fieldsOf(name); found != nil {
			return found
		}
		return neighbour.types[name]
	}
	apiVersions := map[string]bool{}
	for kind, name := range neighbour.roots {
		// APIService's types are in a module of their own, and have not changed since 1.16.
		if t := s.types[name]; t != nil && t.livesIn(minor) || kind.group() == "apiregistration.k8s.io" {
			r.kinds[kind] = neighbour.kinds[kind]
			r.addRoot(kind, name, fieldsOf)
			apiVersions[kind.apiVersion] = true
		}
	}
	for kind, available := range neighbour.kinds {
		if available.subresource && apiVersions[kind.apiVersion] {
			r.kinds[kind] = available
		}
	}
	return r
}
