package prune

import "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

// isDefault reports whether the server would fill in just this value. The
// server's own package for defaulting would link all of CEL into the binary.
func isDefault(value any, s *schema.Structural) bool {
	return s != nil && s.Default.Object != nil && equalsDefaulted(value, s.Default.Object, s)
}

// equalsDefaulted allows for the further defaults that are filled in within a default.
func equalsDefaulted(value, want any, s *schema.Structural) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := value.(map[string]any)
		for key, wanted := range want {
			ok = ok && equalsDefaulted(fields[key], wanted, field(s, key))
		}
		for key, value := range fields {
			_, compared := want[key]
			ok = ok && (compared || isDefault(value, field(s, key)))
		}
		return ok
	case []any:
		list, ok := value.([]any)
		ok = ok && len(list) == len(want)
		for i := range want {
			ok = ok && equalsDefaulted(list[i], want[i], items(s))
		}
		return ok
	}
	return value == want
}
