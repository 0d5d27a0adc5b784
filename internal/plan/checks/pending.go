package checks

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// pending is what the real run makes or alters, and so what a dry run cannot see.
type pending struct {
	objects []*object.Object
	// exists tells, for each resource among objects, whether it does already.
	exists map[object.ID]bool
	// first are the hooks that run before Helm sends the manifest.
	first []*object.Object
}

func (r *Run) findPending() pending {
	p := pending{exists: map[object.ID]bool{}}
	for i, live := range snapshot.Map(r.Next.Resources, r.Live) {
		o := r.Next.Resources[i]
		if old := r.Stored.Get(o.ID); old == nil || live == nil || !o.SameAs(old) {
			p.objects, p.exists[o.ID] = append(p.objects, o), live != nil
		}
	}
	for _, hook := range r.Hooks {
		if r.runsFirst(hook) {
			p.objects, p.first = append(p.objects, hook), append(p.first, hook)
		}
	}
	for _, c := range r.CRDs.Changes {
		p.objects = append(p.objects, c.Object)
	}
	return p
}

// runsFirst reports whether a hook runs before Helm comes to the manifest.
func (r *Run) runsFirst(hook *object.Object) bool {
	return slices.Contains(hook.Events, "pre-"+string(r.Operation))
}

func (p *pending) has(id object.ID) bool {
	_, changed := p.exists[id]
	return changed
}

func (p *pending) any(is func(*object.Object) bool) bool { return slices.ContainsFunc(p.objects, is) }

func (p *pending) changesKind(kinds ...string) bool {
	return p.any(func(o *object.Object) bool { return o.Is(kinds...) })
}

func (p *pending) changesAdmission() bool {
	return p.any(func(o *object.Object) bool { return o.GroupKind().Group == "admissionregistration.k8s.io" })
}

// altersOther reports whether another object of a kind exists and changes, which may free what it holds.
func (p *pending) altersOther(than *object.Object, kind string) bool {
	return p.any(func(o *object.Object) bool { return o != than && o.Kind == kind && p.exists[o.ID] })
}

// definesKind reports whether the run makes or changes the CRD of an object.
func (p *pending) definesKind(of *object.Object) bool {
	return of.Group != "" && p.any(func(o *object.Object) bool {
		_, group, _ := strings.Cut(o.Name, ".")
		return o.Is(object.CRD) && group == of.Group && o.Whole().Get("spec", "names", "kind").Text() == of.Kind
	})
}

// changesWhatItCites reports whether a rejection of one object points to another that the run makes or
// changes: by its name, or by its kind where the rejected object holds the name.
func (p *pending) changesWhatItCites(rejected *object.Object, message string) bool {
	if _, reason, prefixed := strings.Cut(message, `" is forbidden: `); prefixed {
		message = reason
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \"'/,()[]", r) })
	return p.any(func(o *object.Object) bool {
		if o == rejected || o.Kind == rejected.Kind && !slices.Contains(words, o.Name) {
			return false
		}
		return slices.Contains(words, o.Name) || slices.Contains(words, strings.ToLower(o.Kind)) && bytes.Contains(rejected.Root.Get("spec").JSON(), tree.String(o.Name).JSON())
	})
}

// makesNamespace reports whether a namespace comes with the run.
func (r *Run) makesNamespace(name string) bool {
	return name == r.Release.Namespace && (r.CreateNamespace && r.Operation == action.Install || r.NoHelm) ||
		r.pending.any(func(o *object.Object) bool { return o.Is("Namespace") && o.Name == name })
}
