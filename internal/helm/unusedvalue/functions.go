package unusedvalue

import (
	"fmt"
	"slices"
	"strings"
	"text/template/parse"
)

// call follows the functions that hand values on, or that look at only a part. Any other reads all that it is given.
func (a *analysis) call(at *parse.IdentifierNode, args []value) value {
	name := at.Ident
	if plain, ok := strings.CutPrefix(name, "must"); ok && plain != "" {
		name = strings.ToLower(plain[:1]) + plain[1:]
	}
	last := len(args) - 1
	// arg allows for a call with too few, which may stand on a branch that never runs.
	arg := func(i int) value {
		if i < 0 || i > last {
			return nil
		}
		return args[i]
	}
	others := args[min(1, len(args)):]
	listOf := func(members value) value {
		return a.made(at, []value{members}, func(o *object) { o.rest = members })
	}
	switch name {
	case "include":
		return a.include(arg(0), arg(1))
	case "tpl":
		a.read(arg(0))
		a.contexts = union(a.contexts, arg(1))
		for _, context := range arg(1) {
			// The text may have been wrapped in a `with`.
			for field, member := range context.fields {
				if context.key == nil && field != "Values" {
					a.contexts = union(a.contexts, member)
				}
			}
		}
		return a.unknown

	case "and", "or", "default", "coalesce":
		a.test(args...)
		return union(args...)
	case "ternary":
		a.test(arg(2))
		return union(arg(0), arg(1))
	case "required":
		a.read(arg(0))
		a.test(arg(1))
		return arg(1)
	case "not", "empty", "all", "any", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf":
		a.test(args...)
		return a.unknown
	case "hasKey":
		a.test(a.index(arg(0), arg(1)))
		return a.unknown
	case "len", "keys":
		a.test(union(args...), a.members(union(args...)))
		return a.unknown

	case "index":
		return a.index(arg(0), others...)
	case "get":
		return union(a.index(arg(0), arg(1)), a.text(""))
	case "dig":
		return union(a.index(arg(last), args[:max(last-1, 0)]...), arg(last-1))
	case "pluck":
		found := a.index(union(others...), arg(0))
		a.test(found)
		return listOf(found)
	case "first", "last":
		return a.members(arg(0))

	case "dict":
		return a.dict(at, args)
	case "pick":
		var pairs []value
		for _, name := range others {
			found := a.index(arg(0), name)
			a.test(found)
			pairs = append(pairs, name, found)
		}
		return a.dict(at, pairs)
	case "omit", "deepCopy":
		a.read(others...)
		return a.made(at, args, func(o *object) { o.merged = arg(0) })
	case "unset":
		a.read(others...)
		return arg(0)
	case "set":
		a.merge(arg(0), a.dict(at, others))
		return arg(0)
	case "merge", "mergeOverwrite":
		a.merge(arg(0), union(others...))
		return arg(0)

	case "list", "tuple":
		return a.made(at, args, func(o *object) { o.items = args })
	case "append", "push", "prepend":
		a.test(a.members(arg(0)))
		return listOf(union(a.members(arg(0)), arg(1)))
	case "concat", "reverse", "rest", "initial", "compact", "values":
		a.test(a.members(union(args...)))
		return listOf(a.members(union(args...)))

	case "print", "toString":
		return a.concat(args...)
	case "printf", "trim", "split", "splitList":
		return a.fold(args, func(texts []string) value { return a.callOnTexts(at, texts) })
	}
	a.read(args...)
	return a.unknown
}

func (a *analysis) callOnTexts(at *parse.IdentifierNode, texts []string) value {
	switch {
	case at.Ident == "printf" && len(texts) > 0:
		var operands []any
		for _, text := range texts[1:] {
			operands = append(operands, text)
		}
		return a.text(fmt.Sprintf(texts[0], operands...))
	case at.Ident == "trim" && len(texts) == 1:
		return a.text(strings.TrimSpace(texts[0]))
	case len(texts) == 2:
		var items []value
		for part := range strings.SplitSeq(texts[1], texts[0]) {
			items = append(items, a.text(part))
		}
		return a.made(at, items, func(o *object) { o.items = items })
	}
	return a.unknown
}

func (a *analysis) dict(at parse.Node, args []value) value {
	return a.made(at, args, func(o *object) {
		for pair := range slices.Chunk(args, 2) {
			for _, name := range pair[0] {
				// The dot becomes a key only where a dict has an argument too many.
				if name.fields["Values"] == nil {
					a.read(value{name})
				}
				if name.isText {
					o.fields[name.text] = union(o.fields[name.text], union(pair[1:]...))
				} else {
					o.rest = union(o.rest, union(pair[1:]...))
				}
			}
		}
	})
}
