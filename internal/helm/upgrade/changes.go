package upgrade

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

const kindCRD = "CustomResourceDefinition"

// changes is what the real run makes or alters, and so what a dry run cannot see.
type changes struct {
	objects []*object
	// exists tells, for each of objects, whether it does already.
	exists map[ID]bool
	// first are the hooks that run before Helm sends the manifest.
	first []*object
	// namespace is one that Helm makes by itself.
	namespace string
}

func (p *planner) findChanges() *changes {
	c := &changes{exists: map[ID]bool{}}
	if p.CreateNamespace || p.Observing {
		c.namespace = p.Namespace
	}
	for _, o := range p.after.inOrder {
		if old, now := p.before.byID[o.ID], p.lives[o.ID]; old == nil || now == nil || !o.sameAs(old) {
			c.objects, c.exists[o.ID] = append(c.objects, o), now != nil
		}
	}
	for _, hook := range p.hooks {
		if slices.Contains(hook.events, "pre-"+string(p.Operation)) {
			c.objects, c.first = append(c.objects, hook), append(c.first, hook)
		}
	}
	for _, file := range p.CRDs.Coming {
		crds, _ := p.index(file.Name, file.Text) // one that cannot be read is Helm's to tell of
		c.objects = append(c.objects, crds.inOrder...)
	}
	return c
}

func (c *changes) has(id ID) bool {
	_, changed := c.exists[id]
	return changed
}

func (c *changes) changesKind(kinds ...string) bool {
	return slices.ContainsFunc(c.objects, func(o *object) bool { return o.is(kinds...) })
}

func (c *changes) changesAdmission() bool {
	return slices.ContainsFunc(c.objects, func(o *object) bool { return strings.HasPrefix(o.apiVersion, "admissionregistration.k8s.io/") })
}

// altersOther reports whether another object of a kind exists and changes, which may free what it holds.
func (c *changes) altersOther(than *object, kind string) bool {
	return slices.ContainsFunc(c.objects, func(o *object) bool { return o != than && o.Kind == kind && c.exists[o.ID] })
}

func (c *changes) makesNamespace(name string) bool {
	return name == c.namespace || slices.ContainsFunc(c.objects, func(o *object) bool { return o.is("Namespace") && o.Name == name })
}

// definesKind reports whether the run makes or changes a CRD of an object's group.
func (c *changes) definesKind(of *object) bool {
	group, _ := lifecycle.SplitAPIVersion(of.apiVersion)
	return of.Group != "" && slices.ContainsFunc(c.objects, func(o *object) bool {
		_, crdGroup, _ := strings.Cut(o.Name, ".")
		return o.is(kindCRD) && crdGroup == group && o.whole().Get("spec", "names", "kind").Text() == of.Kind
	})
}

// namesOther reports whether a refusal of one object names another that the run makes or changes.
func (c *changes) namesOther(refused *object, message string) bool {
	if _, reason, prefixed := strings.Cut(message, `" is forbidden: `); prefixed {
		message = reason
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \"'/,()[]", r) })
	return slices.ContainsFunc(c.objects, func(o *object) bool { return o != refused && slices.Contains(words, o.Name) })
}

// runsPodFirst reports whether a hook runs a program before Helm sends the manifest. That can do anything.
func (c *changes) runsPodFirst() bool {
	return slices.ContainsFunc(c.first, func(hook *object) bool { return hook.hasFixedPods() })
}

// migratedByHook reports whether such a hook looks written to delete an object,
// so that the object is best left to it.
func (c *changes) migratedByHook(o *object) bool {
	return slices.ContainsFunc(c.first, func(hook *object) bool {
		text := string(hook.root.Get("spec").JSON())
		return hook.ID == o.ID || hook.hasFixedPods() && strings.Contains(text, o.Name) && strings.Contains(strings.ToLower(text), "delete")
	})
}
