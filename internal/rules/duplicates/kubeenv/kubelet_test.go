package kubeenv

import (
	"regexp"
	"strings"
)

// This file is a model of the kubelet that shares no code with the package: it
// works on plain strings, in one concrete cluster.

// cluster is what the manifest does not tell.
type cluster struct {
	envFrom, services map[string]string
	// keys holds the sources that exist.
	keys map[string]string
}

var dollar = regexp.MustCompile(`\$\$|\$\([^)]*\)|\$[^\x00-\x7f]`)

func expandWith(text string, scopes ...map[string]string) string {
	return dollar.ReplaceAllStringFunc(text, func(match string) string {
		switch match[1] {
		case '$':
			return "$"
		case '(':
			for _, scope := range scopes {
				if value, ok := scope[strings.TrimSuffix(match[2:], ")")]; ok {
					return value
				}
			}
			return match
		}
		return "$" + string(rune(match[1])) + match[2:] // the kubelet takes one byte for a character
	})
}

// process returns a container's variables, or false where it would not start.
func (c cluster) process(entries []Entry) (map[string]string, bool) {
	env := map[string]string{}
	for name, value := range c.envFrom {
		env[name] = value
	}
	for _, entry := range entries {
		found, exists := c.keys[entry.Source]
		switch {
		case entry.Source == "":
			env[entry.Name] = expandWith(entry.Value, env, c.services)
		case exists:
			env[entry.Name] = found
		case !entry.Optional:
			return nil, false
		}
	}
	for name, value := range c.services {
		if _, set := env[name]; !set {
			env[name] = value
		}
	}
	return env, true
}

func probeCommand(word string, entries []Entry) string {
	written := map[string]string{}
	for _, entry := range entries {
		written[entry.Name] = entry.Value
	}
	return expandWith(word, written)
}
