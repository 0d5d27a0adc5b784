// Package fluxpatch writes repairs as a post-renderer of a Flux HelmRelease.
package fluxpatch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// mark starts each patch. It is inside the text, where no tool drops it. Only markKey
// is read back, and repositories hold that, so it cannot change.
const (
	markKey = "# chartshim/flux-patch.v1:"
	mark    = markKey + " written by chartshim check --flux-patches\n"
)

// IsOwn reports whether a post-renderer holds nothing but patches that Renderer wrote.
func IsOwn(renderer *tree.Node) bool {
	patches := renderer.All("kustomize.patches[]")
	return len(patches) > 0 && renderer.Len() == 1 && renderer.Get("kustomize").Len() == 1 &&
		!slices.ContainsFunc(patches, func(patch *tree.Node) bool { return !strings.HasPrefix(patch.Get("patch").Text(), markKey) })
}

// Others returns the post-renderers that are the user's.
func Others(renderers []*tree.Node) []*tree.Node {
	return slices.DeleteFunc(slices.Clone(renderers), IsOwn)
}

// Before returns those of the user's that run before chartshim's, which is last unless it has a place already.
func Before(renderers []*tree.Node) []*tree.Node {
	if i := slices.IndexFunc(renderers, IsOwn); i >= 0 {
		return renderers[:i]
	}
	return renderers
}

// With returns post-renderers whose only own one is renderer, which may be nil.
// That keeps its place, since the user's later ones are written for what it makes.
func With(renderers []*tree.Node, renderer *tree.Node) []*tree.Node {
	if renderer == nil {
		return Others(renderers)
	}
	return slices.Insert(Others(renderers), len(Before(renderers)), renderer.Clone())
}

// Put gives a HelmRelease its own post-renderer, as With does.
func Put(release, renderer *tree.Node) {
	spec := release.Get("spec")
	renderers := With(spec.Get("postRenderers").Items(), renderer)
	if list := spec.Get("postRenderers"); len(renderers) == 0 {
		spec.Delete("postRenderers")
	} else if list.IsList() {
		list.SetItems(renderers)
	} else {
		spec.Set("postRenderers", tree.List(renderers...))
	}
}

// Renderer returns a post-renderer that turns objects into their repairs, or nil
// where they are the same. It refuses to write out any of secrets,
// or of the variables that Flux fills in later.
func Renderer(given, repaired []*tree.Node, secrets, variables []string) (*tree.Node, error) {
	remaining, patches := slices.Clone(repaired), tree.List()
	for _, before := range given {
		kind, name := before.Get("kind").Text(), before.Get("metadata", "name").Text()
		namespace := before.Get("metadata", "namespace").Text()
		isNamesake := func(n *tree.Node) bool {
			return n.Get("kind").Text() == kind && n.Get("metadata", "name").Text() == name
		}
		target := tree.Map(tree.F("kind", tree.String(kind)), tree.F("name", tree.String(regexp.QuoteMeta(name))))
		// Only where it is needed: charts give cluster-wide objects a namespace, which kustomize does not match.
		if namespace != "" && slices.ContainsFunc(given, func(n *tree.Node) bool { return n != before && isNamesake(n) }) {
			target.Set("namespace", tree.String(namespace))
		}
		var p patch
		if i := slices.IndexFunc(remaining, func(n *tree.Node) bool {
			return isNamesake(n) && n.Get("metadata", "namespace").Text() == namespace
		}); i >= 0 {
			p.object(before, remaining[i])
			remaining = slices.Delete(remaining, i, i+1)
		} else {
			// A deletion can hold no test, so its target has the version.
			group, version := lifecycle.SplitAPIVersion(before.Get("apiVersion").Text())
			target.Put(tree.F("group", tree.String(regexp.QuoteMeta(group))), tree.F("version", tree.String(version)))
			p.changes = []string{fmt.Sprintf("$patch: delete\napiVersion: %q\nkind: %q\nmetadata: {name: %q}\n", before.Get("apiVersion").Text(), kind, name)}
		}
		if len(p.changes) == 0 {
			continue
		}
		isWritten := func(text string) bool { return strings.Contains(p.values, text) }
		if kind == "Secret" || slices.ContainsFunc(secrets, isWritten) {
			return nil, fmt.Errorf("the patch for %s/%s would hold a value of a Secret", kind, name)
		}
		if slices.ContainsFunc(variables, isWritten) {
			return nil, fmt.Errorf("the patch for %s/%s would depend on a postBuild variable", kind, name)
		}
		if p.testsNullItem {
			return nil, fmt.Errorf("the patch for %s/%s would test a list with an empty item, which kustomize cannot do", kind, name)
		}
		patches.Append(tree.Map(tree.F("target", target), tree.F("patch", tree.String(mark+strings.Join(slices.Concat(p.tests, p.changes), "")))))
	}
	if len(remaining) > 0 {
		return nil, errors.New("a repair adds an object, which no patch can")
	}
	if patches.Len() == 0 {
		return nil, nil
	}
	return tree.Map(tree.F("kustomize", tree.Map(tree.F("patches", patches)))), nil
}

// patch is a JSON patch, a line for each operation.
type patch struct {
	tests, changes []string
	// tested has the paths whose whole value is tested, and values the text of all that is written out.
	tested []string
	values string
	// testsNullItem says that a tested value has a null in a list, at which kustomize's library panics.
	testsNullItem bool
}

func (p *patch) operation(op, path string, value *tree.Node) string {
	if value == nil {
		return escaped(fmt.Sprintf("- {op: %s, path: %q}\n", op, path))
	}
	value.Walk(func(n *tree.Node) { p.values += n.Text() + "\n" })
	return escaped(fmt.Sprintf("- {op: %s, path: %q, value: %s}\n", op, path, value.JSON()))
}

// escaped spells out what would not arrive otherwise. Flux's postBuild would take ${NAME}
// for a variable of its own, and YAML changes or refuses some characters that JSON allows.
func escaped(operation string) string {
	var text strings.Builder
	for _, r := range operation {
		if r == '$' || 0x7f <= r && r <= 0x9f || r == 0xfffe || r == 0xffff {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// test has kustomize fail unless a value is as it was. To it, an absent one is null.
func (p *patch) test(path string, value *tree.Node) {
	if !slices.ContainsFunc(p.tested, func(above string) bool { return strings.HasPrefix(path+"/", above+"/") }) {
		p.tested, p.tests = append(p.tested, path), append(p.tests, p.operation("test", path, cmp.Or(value, tree.Null())))
		value.Walk(func(n *tree.Node) {
			p.testsNullItem = p.testsNullItem || slices.ContainsFunc(n.Items(), (*tree.Node).IsNull)
		})
	}
}

func (p *patch) object(before, after *tree.Node) {
	p.test("/apiVersion", before.Get("apiVersion"))
	// A conversion depends on fields that it leaves alone. Pods are spared, so that a new image passes.
	if spec := before.Get("spec"); !tree.Equal(before.Get("apiVersion"), after.Get("apiVersion")) {
		if spec.Get("template") == nil && spec.Get("jobTemplate") == nil {
			p.test("/spec", spec)
		} else if !tree.Equal(spec.Get("selector"), after.Get("spec", "selector")) {
			p.test("/spec/template/metadata/labels", spec.Get("template", "metadata", "labels"))
		}
	}
	p.compare("", before, after)
}

func (p *patch) compare(path string, before, after *tree.Node) {
	below := func(key string) string { return path + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
	switch {
	case tree.Equal(before, after):
	case before.IsMap() && after.IsMap():
		for key, value := range before.Fields() {
			if after.Key(key) == nil {
				p.test(below(key), value)
				p.changes = append(p.changes, p.operation("remove", below(key), nil))
			}
		}
		for key, value := range after.Fields() {
			p.compare(below(key), before.Get(key), value)
		}
	case before.IsList() && after.IsList() && before.Len() == after.Len():
		for i, item := range before.Items() {
			if at := below(strconv.Itoa(i)); !tree.Equal(item, after.Item(i)) {
				if name := item.Get("name"); name != nil {
					p.test(at+"/name", name)
				} else {
					p.test(path, before)
				}
				p.compare(at, item, after.Item(i))
			}
		}
	default:
		p.test(path, before)
		op := "replace"
		if before == nil {
			op = "add"
		}
		p.changes = append(p.changes, p.operation(op, path, after))
	}
}
