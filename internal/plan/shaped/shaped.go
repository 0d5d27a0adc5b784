// Package shaped is how a revision remembers what chartshim did to it: in a comment of its manifest, which
// Helm stores, copies in a rollback, and never sends to the cluster.
package shaped

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules"
)

// prefix has the version of the format. Within it, fields are only ever added.
const prefix = "# chartshim/shaped.v1: "

// Record names things, and holds no value.
type Record struct {
	// Patches and Images are the entries of the config file that changed an object.
	Patches []string `json:"patches,omitempty"`
	Images  []string `json:"images,omitempty"`
	// OptIn has, for each opt-in rule, the objects that it changed, as KIND/NAME.
	OptIn map[string][]string `json:"optIn,omitempty"`
	// Needed are the rules without which Helm fails on the chart, at least under server-side apply.
	Needed []string `json:"needed,omitempty"`
}

// Of returns the record of a run that had those findings.
func Of(result *engine.Result) (r Record) {
	add := func(list []string, name string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(list, name))))
	}
	for _, f := range result.Patches {
		if strings.HasPrefix(f.Entry, "images") {
			r.Images = add(r.Images, f.Entry)
		} else {
			r.Patches = add(r.Patches, f.Entry)
		}
	}
	for _, rule := range rules.All() {
		for _, f := range result.Findings {
			if f.Rule != rule.Name || !f.Repaired() {
				continue
			}
			if rule.OptIn && rule.Each != nil {
				if r.OptIn == nil {
					r.OptIn = map[string][]string{}
				}
				r.OptIn[f.Rule] = add(r.OptIn[f.Rule], f.Kind+"/"+f.Name)
			}
			if rule.RefusedByApply || rule.RefusedAlways {
				r.Needed = add(r.Needed, f.Rule)
			}
		}
	}
	return r
}

var comment = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(prefix) + `(\{.*\})\r?$`)

// Read returns the record in a stored manifest. It is empty for one that has none.
func Read(stored string) (r Record) {
	if start := strings.Index(stored, prefix); start >= 0 {
		if match := comment.FindStringSubmatch(stored[start:]); match != nil {
			_ = json.Unmarshal([]byte(match[1]), &r) // one that was damaged tells nothing
		}
	}
	return r
}

func (r Record) isEmpty() bool { return len(r.Patches)+len(r.Images)+len(r.OptIn)+len(r.Needed) == 0 }

// FailsPlainHelm reports whether Helm alone would fail on the chart, given how it applies the release.
func (r Record) FailsPlainHelm(serverSide bool) bool {
	return slices.ContainsFunc(rules.All(), func(rule engine.Rule) bool {
		return slices.Contains(r.Needed, rule.Name) && (serverSide || rule.RefusedAlways)
	})
}

var openingComments = regexp.MustCompile(`^(?:[ \t]*(?:#.*)?\r?\n)*`)

// Stamp returns a stream with the record above its first object that is no hook: Helm stores hooks apart.
func (r Record) Stamp(stream []byte, limits manifest.Limits) []byte {
	if r.isEmpty() {
		return stream
	}
	split, err := manifest.Split("", stream, limits)
	if err != nil {
		return stream // it has been read before
	}
	text, _ := json.Marshal(r) // it holds strings
	line, end := prefix+strings.ReplaceAll(string(text), "\u0085", `\u0085`)+"\n", 0
	for _, document := range split.Documents {
		offset := bytes.Index(stream[end:], document.Text())
		if offset < 0 {
			break
		}
		start := end + offset
		end = start + len(document.Text())
		draft, err := document.Skim()
		if err == nil && draft.Root.Get("metadata", "name") != nil && draft.Root.Get("metadata", "annotations", engine.HelmHookAnnotation) == nil && (start == 0 || stream[start-1] == '\n') {
			start += len(openingComments.Find(document.Text()))
			return slices.Concat(stream[:start], []byte(line), stream[start:])
		}
	}
	return stream
}
