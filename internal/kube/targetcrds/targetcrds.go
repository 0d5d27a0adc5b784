// Package targetcrds is what a capabilities.Target knows of its cluster's CRDs. It is
// reached through functions, since a method of Target would be public API.
package targetcrds

import "strings"

// Knowledge is embedded in a Target.
type Knowledge struct {
	complete bool
	stream   string
}

func (k *Knowledge) ofCRDs() *Knowledge { return k }

type target interface{ ofCRDs() *Knowledge }

type pointer[Target any] interface {
	*Target
	target
}

// Complete reports whether a target lists every API of its cluster, so that a
// kind which it does not list is known to be absent.
func Complete(t target) bool { return t.ofCRDs().complete }

// AsComplete returns a copy of a target that is Complete.
func AsComplete[Target any, P pointer[Target]](t P) P {
	complete := P(new(*t))
	complete.ofCRDs().complete = true
	return complete
}

// Of returns the CRDs that a target is known to have, as a YAML stream.
func Of(t target) string { return t.ofCRDs().stream }

// With returns a copy of a target with that stream replaced. It leaves the list of
// APIs as it is. A CRD is parsed only when an object of its kind is repaired.
func With[Target any, P pointer[Target]](t P, stream string) P {
	if stream != "" && !strings.HasPrefix(stream, "---\n") {
		stream = "---\n" + stream
	}
	known := P(new(*t))
	known.ofCRDs().stream = stream
	return known
}
