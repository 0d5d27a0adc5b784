package patches

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Target selects objects. The first five are regular expressions for a whole value.
type Target struct {
	Group, Version, Kind, Name, Namespace string
	LabelSelector, AnnotationSelector     string
}

// selector finds the objects of a patch. As in kustomize, one that an earlier
// patch renamed answers to both names.
type selector struct {
	sought  engine.Ref
	matches func(*engine.Object) bool
}

func (t Target) patterns() (*types.SelectorRegex, error) {
	gvk := resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}
	return types.NewSelectorRegex(&types.Selector{ResId: resid.ResId{Gvk: gvk, Name: t.Name, Namespace: t.Namespace}})
}

func (t Target) mayMatchKind(kind string) bool {
	patterns, err := Target{Kind: t.Kind}.patterns()
	return err == nil && patterns.MatchGvk(resid.Gvk{Kind: kind})
}

func (t Target) selector() (selector, error) {
	patterns, err := t.patterns()
	if err != nil {
		return selector{}, fmt.Errorf("target: %w", err)
	}
	for _, query := range []string{t.LabelSelector, t.AnnotationSelector} {
		if _, err := selects(query, nil); err != nil {
			return selector{}, fmt.Errorf("target: %q is not a selector, such as app=web: %w", query, err)
		}
	}
	return selector{engine.Ref{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}, func(o *engine.Object) bool {
		given, now := identities(o)
		if !patterns.MatchGvk(now.Gvk) || !patterns.MatchName(given.Name) && !patterns.MatchName(now.Name) ||
			t.Namespace != "" && !patterns.MatchNamespace(namespaceOf(given)) && !patterns.MatchNamespace(namespaceOf(now)) {
			return false
		}
		metadata := o.Root().Get("metadata")
		labelled, _ := selects(t.LabelSelector, metadata.Get("labels"))
		annotated, _ := selects(t.AnnotationSelector, metadata.Get("annotations"))
		return labelled && annotated
	}}, nil
}

func selects(query string, labels *tree.Node) (bool, error) {
	if query == "" {
		return true, nil
	}
	holder := tree.Map(tree.F("metadata", tree.Map(tree.F("labels", labels))))
	return yaml.NewRNode(holder.YAML()).MatchesLabelSelector(query)
}

// ownSelector finds the object that a strategic merge patch names.
func ownSelector(patch *tree.Node) (selector, error) {
	sought := refOf(patch)
	if sought.APIVersion == "" || sought.Kind == "" || sought.Name == "" {
		return selector{}, errors.New("a patch with no target needs the apiVersion, kind and metadata.name of its object")
	}
	want := identity(sought)
	is := func(id resid.ResId) bool {
		return id.Gvk.Equals(want.Gvk) && id.Name == want.Name && namespaceOf(id) == namespaceOf(want)
	}
	return selector{sought, func(o *engine.Object) bool {
		given, now := identities(o)
		return is(given) || is(now)
	}}, nil
}

func refOf(root *tree.Node) engine.Ref {
	return engine.Ref{
		APIVersion: root.Get("apiVersion").Text(), Kind: root.Get("kind").Text(),
		Namespace: root.Get("metadata", "namespace").Text(), Name: root.Get("metadata", "name").Text(),
	}
}

func identity(ref engine.Ref) resid.ResId {
	group, version := lifecycle.SplitAPIVersion(ref.APIVersion)
	return resid.ResId{Gvk: resid.Gvk{Group: group, Version: version, Kind: ref.Kind}, Name: ref.Name, Namespace: ref.Namespace}
}

// identities names an object as it was before the patches, and as it is now.
func identities(o *engine.Object) (given, now resid.ResId) {
	given = identity(engine.Ref{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
	if !o.InMemory() { // so no patch has touched it
		return given, given
	}
	return given, identity(refOf(o.Root()))
}

// namespaceOf is "default" for an object that needs a namespace and names none.
func namespaceOf(id resid.ResId) string {
	id.Gvk = resid.NewGvk(id.Group, id.Version, id.Kind) // this looks up its scope
	return id.EffectiveNamespace()
}

// nearMisses words what is there in place of an object that was sought.
func nearMisses(p *engine.Pass, sought engine.Ref) string {
	const most = 5
	var names []string
	for _, o := range p.Objects() {
		switch {
		case o.Kind != sought.Kind:
		case o.Name != sought.Name:
			names = append(names, o.Name)
		case p.Exempts(o):
			return ", since its chartshim/skip annotation exempts " + o.String()
		case o.Namespace != "":
			return fmt.Sprintf(" (after the repairs, %s is %s, in the namespace %s)", o, o.APIVersion, o.Namespace)
		default:
			return fmt.Sprintf(" (after the repairs, %s is %s, and names no namespace)", o, o.APIVersion)
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > most {
		names = slices.Replace(names, most, len(names), "...")
	}
	return " (of that kind there is: " + strings.Join(names, ", ") + ")"
}
