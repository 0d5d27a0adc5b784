package known

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// change is one edit of a body, or one test of it. Its paths are dotted, and start from its place.
type change func(place)

// place is a node of the object that is being moved.
type place struct {
	node   *tree.Node
	path   string
	record *Record
}

func (p place) name(path string) string { return strings.Trim(p.path+"."+path, ".") }

func note(list *[]string, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// in makes changes to each node at a path, in which "[]" stands for every item.
func in(path string, changes ...change) change {
	return func(p place) {
		for _, n := range p.node.All(path) {
			for _, change := range changes {
				change(place{n, p.name(path), p.record})
			}
		}
	}
}

// when makes changes if a value at a path matches a pattern. The empty one matches any value.
func when(path, pattern string, changes ...change) change {
	return func(p place) {
		if slices.ContainsFunc(p.node.All(path), func(n *tree.Node) bool { return regexp.MustCompile(pattern).MatchString(n.Text()) }) {
			in("", changes...)(p)
		}
	}
}

// unless makes changes if nothing is at a path.
func unless(path string, changes ...change) change {
	return func(p place) {
		if len(p.node.All(path)) == 0 {
			in("", changes...)(p)
		}
	}
}

// parent returns the mapping that holds a path's last key, making it if asked to.
func (p place) parent(path string, create bool) (_ *tree.Node, key string) {
	keys := strings.Split(path, ".")
	keys, key = keys[:len(keys)-1], keys[len(keys)-1]
	if create {
		return p.node.Ensure(keys...), key
	}
	return p.node.Get(keys...), key
}

// rename moves a field to another path.
func rename(from, to string) change {
	return func(p place) {
		source, oldKey := p.parent(from, false)
		if source.Get(oldKey) == nil {
			source.Delete(oldKey)
			return
		}
		switch goal, newKey := p.parent(to, true); {
		case !goal.IsMap() || goal.Get(newKey) != nil:
			note(&p.record.Obstacles, "%s became %s, which is taken", p.name(from), p.name(to))
			return
		case goal == source:
			source.Rename(oldKey, newKey)
		default:
			goal.Put(source.Take(oldKey).As(newKey))
		}
		note(&p.record.Changes, "%s is now %s", p.name(from), p.name(to))
	}
}

// prepend makes a field's value the first item of the list beside it.
func prepend(key, list string) change {
	return func(p place) {
		switch value, rest := p.node.Get(key), p.node.Get(list); {
		case value == nil || value.IsString() && value.Text() == "":
			p.node.Delete(key)
		case rest != nil && !rest.IsList():
			note(&p.record.Obstacles, "%s is not a list", p.name(list))
		default:
			p.node.PutBefore(key, tree.F(list, tree.List(append([]*tree.Node{value}, rest.Items()...)...)))
			p.node.Delete(key)
			note(&p.record.Changes, "%s is now an item of %s", p.name(key), p.name(list))
		}
	}
}

// respell rewrites the part of a text that matches a pattern.
func respell(path, pattern, replacement string) change {
	return in(path, func(p place) {
		if now := regexp.MustCompile(pattern).ReplaceAllString(p.node.Text(), replacement); now != p.node.Text() {
			p.node.SetText(now)
			note(&p.record.Changes, "respelt %s", p.path)
		}
	})
}

// fill writes out, where a field is absent, what its absence used to mean.
func fill(path string, value *tree.Node) change {
	return func(p place) {
		if parent, key := p.parent(path, true); parent.Default(key, value.Clone()) {
			note(&p.record.Changes, "wrote out %s as it was implied", p.name(path))
		}
	}
}

// drop removes a field that has no successor.
func drop(path, why string) change {
	return func(p place) {
		if parent, key := p.parent(path, false); parent.Delete(key) {
			note(&p.record.Doubts, "dropped %s, which %s", p.name(path), why)
		}
	}
}

// doubt makes the move lossy.
func doubt(why string) change { return func(p place) { note(&p.record.Doubts, "%s", why) } }

// suspect makes the move lossy where a field is in use.
func suspect(path, why string) change {
	return in(path, func(p place) { note(&p.record.Doubts, "%s %s", p.path, why) })
}

// refuse stops the move.
func refuse(why string) change { return func(p place) { note(&p.record.Obstacles, "%s", why) } }

// gone stops the move where a field is in use.
func gone(path, instead string) change {
	return in(path, func(p place) { note(&p.record.Obstacles, "%s is gone: %s", p.path, instead) })
}
