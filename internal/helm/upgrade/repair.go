package upgrade

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

// Repairer applies the rules to the parts of a release. It asks no cluster.
type Repairer struct {
	Target  *capabilities.Target
	Options rules.Options
	// Namespace is for objects that name none.
	Namespace string
	// NoHooks is Helm's flag of that name.
	NoHooks bool
	// Matched names the user's patches that found an object outside the chart's stream.
	Matched []string
	// Revealed holds the objects that gated-object adds to that stream.
	Revealed []byte
}

// Matters reports whether a repair changes what Helm applies. Of a repeated key,
// Helm keeps the last by itself, and it encodes nothing anew without a post-renderer.
func Matters(finding engine.Finding) bool {
	return finding.Repaired() && finding.Rule != duplicates.KeyName && finding.Rule != fields.ReencodingName
}

// Changes reports whether a result has to reach Helm.
func Changes(result *engine.Result) bool {
	return len(result.Patches) > 0 || slices.ContainsFunc(result.Findings, Matters)
}

// Unserved reports whether a finding leaves an object in an API that the target lacks.
func (r Repairer) Unserved(finding engine.Finding) bool {
	return !finding.Repaired() && (finding.Rule == apis.VersionName || finding.Rule == apis.RemovedKindName || finding.Rule == custom.VersionName) &&
		!r.Target.Serves(finding.APIVersion, finding.Kind)
}

// Chart repairs what a chart renders to.
func (r Repairer) Chart(stream []byte) (*engine.Result, error) { return r.chart(stream, exceptions{}) }

func (r Repairer) chart(stream []byte, except exceptions) (*engine.Result, error) {
	policy := except.policy(r.Namespace)
	if policy.Matched = r.Matched; len(r.Revealed) > 0 {
		if stream = slices.Clip(stream); !bytes.HasSuffix(stream, []byte("\n")) {
			stream = append(stream, '\n')
		}
		stream = append(stream, r.Revealed...)
	}
	return r.Options.Engine(r.Target).Repair(policy, engine.File{Name: exec.StreamName, Text: stream})
}

// File repairs a hook or a file of crds/. Unlike a whole manifest, that may come
// out empty: a hook that is a PodSecurityPolicy does. except may be nil.
func (r Repairer) File(path string, text []byte, except func(engine.Ref) engine.Exception) (*engine.Result, error) {
	return r.Options.Engine(r.Target).Repair(engine.Policy{MayEmpty: true, Partial: true, Except: except}, engine.File{Name: path, Text: text, Source: path})
}

// apiRules make a manifest one that Helm can read.
func (r Repairer) apiRules() rules.Options {
	return r.stored().Only(duplicates.KeyName, apis.RemovedKindName, apis.VersionName, custom.VersionName)
}

func (r Repairer) stored() rules.Options {
	options := r.Options
	options.Schemas = options.Schemas.Stored()
	return options
}

// baseRules are for a manifest that Helm compares against. It has to go on saying
// what is live: a fix that only the record had would never be sent to the cluster.
func (r Repairer) baseRules() rules.Options {
	return r.stored().Only(append(duplicates.ListRules(), duplicates.KeyName, apis.RemovedKindName, apis.VersionName, custom.VersionName)...)
}

// Readable repairs a revision as far as Helm needs it for an operation that
// compares against it, deletes it or tests it.
func (r Repairer) Readable(revision *Revision, operation Operation) (*Rewrite, error) {
	options := r.apiRules()
	if operation == Test {
		options = r.Options.Only()
	}
	return r.revision(revision, options.Engine(r.Target), exceptions{}, operation)
}

func (r Repairer) manifest(revision *Revision, e engine.Engine, except exceptions) (*engine.Result, error) {
	policy := except.policy(r.Namespace)
	policy.MayEmpty = true
	return e.Repair(policy, engine.File{Name: revision.manifestName(), Text: []byte(revision.Manifest)})
}

// revision applies some rules to a revision's manifest, and every rule to its
// hooks, of which only those of an operation are about to run.
func (r Repairer) revision(revision *Revision, e engine.Engine, except exceptions, operation Operation) (*Rewrite, error) {
	result, err := r.manifest(revision, e, except)
	if err != nil {
		return nil, err
	}
	r.Options = r.Options.WithoutPatches() // a stored revision has had them
	w := &Rewrite{Revision: revision.Number, Findings: result.Findings, Needed: slices.ContainsFunc(result.Findings, Matters)}
	w.Content = release.Content{Manifest: string(result.Stream), ApplyMethod: revision.ApplyMethod}
	for _, hook := range revision.Hooks {
		runs := hook.RunsOn(string(operation)) && !r.NoHooks
		result, err := r.File(hook.Path, []byte(hook.Manifest), nil)
		if err != nil && runs {
			return nil, err
		}
		if err == nil {
			w.Findings = append(w.Findings, result.Findings...)
			w.Needed = w.Needed || runs && slices.ContainsFunc(result.Findings, Matters)
			hook.Manifest = string(result.Stream)
		}
		if strings.TrimSpace(hook.Manifest) != "" {
			w.Content.Hooks = append(w.Content.Hooks, hook)
		}
	}
	return w, nil
}

// Blockers tells of stored objects in an API that is gone and that no rule could move.
func (r Repairer) Blockers(w *Rewrite) []string {
	var notes []string
	for _, finding := range w.Findings {
		if r.Unserved(finding) {
			notes = append(notes, fmt.Sprintf("revision %d holds %s/%s, which cannot be repaired: %s", w.Revision, finding.Kind, finding.Name, finding.Message))
		}
	}
	return notes
}

// Unharmed looks up objects in a stream that no post-renderer was given.
func (r Repairer) Unharmed(stream []byte) (fields.Unharmed, error) {
	rendered, err := r.index(exec.StreamName, stream)
	return func(ref engine.Ref, hook string) *tree.Node {
		id := idOf(ref, r.Namespace)
		for _, o := range rendered.hooks {
			if o.ID == id && o.root.Get("metadata", "annotations", engine.HelmHookAnnotation).Text() == hook {
				return o.root
			}
		}
		return rendered.rootOf(id)
	}, err
}
