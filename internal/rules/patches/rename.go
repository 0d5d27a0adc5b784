package patches

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// renames holds the entry that last changed each object's name or kind.
type renames map[*engine.Object]*entry

// follow points references at the new names, once all patches are applied, as kustomize does.
func (r renames) follow(p *engine.Pass, deleted map[*engine.Object]bool, pods podspecs.Finder) {
	if len(r) == 0 {
		return
	}
	type kindName struct{ kind, name string }
	objects := slices.DeleteFunc(slices.Clone(p.Objects()), func(o *engine.Object) bool { return deleted[o] })
	named := map[kindName][]*engine.Object{}
	for _, o := range objects {
		given := kindName{o.Kind, o.Name}
		named[given] = append(named[given], o)
	}
	for _, o := range objects {
		for _, ref := range referencesOf(p, o, pods) {
			meant := ref.among(named[kindName{ref.kind, ref.name.Text()}])
			switch e := r[meant]; {
			case e == nil:
			case p.Exempts(o):
				p.Warn(fmt.Sprintf("%s renamed %s, but %s still refers to it, since its chartshim/skip annotation exempts it", e.label, meant, o))
			default:
				e.redirect(o, ref, meant)
			}
		}
	}
}

// among returns the object in the reference's namespace. A chart leaves out the release's
// namespace in some objects and states it in others, so failing that, none matches any.
func (ref reference) among(named []*engine.Object) *engine.Object {
	var likely *engine.Object
	for _, o := range named {
		if o.Namespace == ref.namespace {
			return o
		}
		if likely == nil && (o.Namespace == "" || ref.namespace == "") {
			likely = o
		}
	}
	return likely
}

func (e *entry) redirect(o *engine.Object, ref reference, meant *engine.Object) {
	switch now := refOf(meant.Root()); {
	case now.Kind != meant.Kind:
		e.Failed(o, fmt.Sprintf("%s made %s a %s, but %s still refers to it: patch that too", e.label, meant, now.Kind, ref.path))
	case now.Name == meant.Name:
	case ref.shared:
		e.Failed(o, fmt.Sprintf("%s renamed %s, but %s names it together with other kinds: add %s there", e.label, meant, ref.path, now.Name))
	default:
		ref.name.SetText(now.Name)
		e.Applied(o, fmt.Sprintf("%s renamed %s, so %s is now %s", e.label, meant, ref.path, now.Name))
	}
}
