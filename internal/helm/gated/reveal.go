package gated

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
)

// Renderings are the two streams of one chart, before any repair.
type Renderings struct {
	// Stream was rendered for the target, and Ungated as if that had APIs too. Ungated
	// is nil where that failed.
	Stream, Ungated []byte
	APIs            []string
	// Doubt says why a template's objects in Ungated may not be those that Helm would render. It may be nil.
	Doubt func(source string) string
}

// Revealed is what only the second rendering holds.
type Revealed struct {
	// Result has advice of each object. Where the rule is enabled it has a finding instead,
	// and its Stream holds the objects, to be put after the first rendering and repaired with it.
	engine.Result
	// Sources are the templates of those in Stream.
	Sources []string
}

// Reveal carries out the rule gated-object.
func Reveal(r Renderings, target *capabilities.Target, options rules.Options) (*Revealed, error) {
	const rule = advice.GatedObjectName
	revealed := &Revealed{}
	if len(r.APIs) == 0 || !options.Advises(rule) {
		return revealed, nil
	}
	shown, err := objectsOf("the rendered chart", r.Stream, options.Limits)
	if err != nil {
		return nil, err
	}
	all, err := objectsOf("the second rendering", r.Ungated, options.Limits)
	if err != nil || r.Ungated == nil {
		revealed.Warnings = []string{unchecked(r.APIs)}
		return revealed, nil //nolint:nilerr // a chart that works for the target must not fail here
	}
	enabled := options.Runs(rule)
	for _, o := range hidden(shown, all, target) {
		if engine.SkipsOf(o.root).Covers(rule) {
			continue
		}
		told := engine.Finding{Rule: rule, Outcome: engine.Advised, Ref: o.Ref, Source: o.source}
		gate := gateOf(o, r.APIs)
		told.Message = fmt.Sprintf("the chart renders this only where the cluster has %s, so it is left out: "+
			"CHARTSHIM_ENABLE=%s renders and converts it", gate, rule)
		var doubt string
		if enabled && r.Doubt != nil {
			doubt = r.Doubt(o.source)
		}
		if doubt != "" {
			told.Outcome = engine.Unfixed
			told.Message = "the chart renders this only where the cluster has " + gate + ", and it is left out, since " + doubt +
				"; mend the chart's condition, or apply the object by itself"
		} else if enabled {
			told.Outcome, told.Message = engine.Fixed, "rendered this, which the chart does only where the cluster has "+gate
			text, err := o.text()
			if err != nil {
				return nil, err
			}
			revealed.Stream = append(revealed.Stream, text...)
			if o.source != "" && !slices.Contains(revealed.Sources, o.source) {
				revealed.Sources = append(revealed.Sources, o.source)
			}
		}
		revealed.Tell(told)
	}
	return revealed, nil
}

// Hidden yields each object that only the second rendering holds, with the API that it is behind.
func Hidden(r Renderings, target *capabilities.Target, limits manifest.Limits) iter.Seq2[engine.Ref, string] {
	// Where either cannot be read, nothing is known to be hidden.
	shown, _ := objectsOf("", r.Stream, limits)
	all, _ := objectsOf("", r.Ungated, limits)
	return func(yield func(engine.Ref, string) bool) {
		for _, o := range hidden(shown, all, target) {
			if !yield(o.Ref, gateOf(o, r.APIs)) {
				return
			}
		}
	}
}

// unchecked is the warning for a chart whose second rendering fails. It leaves out the
// cause, which may quote values.
func unchecked(apis []string) string {
	return fmt.Sprintf("the chart asks for %s, which the target has lost, and does not render with it, so %s could not look for hidden objects",
		strings.Join(apis, ", "), advice.GatedObjectName)
}

// object is one of a rendering.
type object struct {
	engine.Ref
	source   string
	root     *tree.Node
	document *manifest.Document
}

// identity leaves out the group, which an Ingress or a Deployment changes with its version.
func (o object) identity() engine.Ref {
	return engine.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func objectsOf(name string, stream []byte, limits manifest.Limits) ([]object, error) {
	split, err := manifest.Split(name, stream, limits)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return nil, err
		}
		roots, err := draft.Objects()
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			metadata := root.Get("metadata")
			objects = append(objects, object{
				Ref:    engine.Ref{APIVersion: root.Get("apiVersion").Text(), Kind: root.Get("kind").Text(), Namespace: metadata.Get("namespace").Text(), Name: metadata.Get("name").Text()},
				source: cmp.Or(metadata.Get("annotations", engine.Helm4SourceAnnotation).Text(), document.Source()),
				root:   root, document: document,
			})
		}
	}
	return objects, nil
}

// text is the object as a document of a chart's stream. Of a List, only that item is left.
func (o object) text() ([]byte, error) {
	draft, err := o.document.Skim()
	if err != nil {
		return nil, err
	}
	text := o.document.Text()
	if !tree.Equal(draft.Root, o.root) {
		draft.RemoveItems(func(item *tree.Node) bool {
			holdsIt := false // Lists may nest
			item.Walk(func(n *tree.Node) { holdsIt = holdsIt || n.Line == o.root.Line && n.Column == o.root.Column })
			return !holdsIt
		})
		if err := draft.Commit(); err != nil {
			return nil, err
		}
		text = o.document.Text()
	}
	return slices.Concat([]byte("---\n"), bytes.TrimSuffix(text, []byte("\n")), []byte("\n")), nil
}

func hidden(shown, all []object, target *capabilities.Target) []object {
	// A template or a kind that loses an object to the old API chooses between two, and hides none.
	chooses := map[string]bool{}
	for _, o := range without(shown, all) {
		chooses[o.source], chooses[o.Kind] = true, true
	}
	found := without(all, shown)
	hasPolicy := slices.ContainsFunc(found, func(o object) bool { return o.Kind == "PodSecurityPolicy" })
	return slices.DeleteFunc(found, func(o object) bool {
		served := target.Serves(o.APIVersion, o.Kind)
		goneForGood := !served && lifecycle.BuiltIn(o.APIVersion, o.Kind) && !hasSuccessor(o.Kind, target)
		goesWithPolicy := hasPolicy && served && strings.HasPrefix(o.APIVersion, "rbac.authorization.k8s.io/")
		return chooses[o.source] || chooses[o.Kind] || goneForGood || goesWithPolicy
	})
}

func without(these, those []object) []object {
	known := map[engine.Ref]bool{}
	for _, o := range those {
		known[o.identity()] = true
	}
	return slices.DeleteFunc(slices.Clone(these), func(o object) bool { return known[o.identity()] })
}

// gateOf names the object's own API, if the chart asks for that, and else all that it asks for.
func gateOf(o object, apis []string) string {
	if slices.Contains(apis, o.APIVersion) || slices.Contains(apis, o.APIVersion+"/"+o.Kind) {
		return o.APIVersion
	}
	return strings.Join(apis, " or ")
}
