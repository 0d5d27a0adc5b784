package diagnose

import (
	"maps"
	"slices"
	"text/template/parse"
)

// origin is where an expression's result comes from: a path from the top of a chart's
// context, such as Values.image, or a dict of further origins. Nil is unknown.
type origin struct {
	path []string
	dict map[string]*origin
}

func (o *origin) below(keys ...string) *origin {
	switch {
	case o == nil || len(keys) == 0:
		return o
	case o.dict != nil:
		return o.dict[keys[0]].below(keys[1:]...)
	}
	return &origin{path: slices.Concat(o.path, keys)}
}

func (o *origin) isTop() bool { return o != nil && o.dict == nil && len(o.path) == 0 }

// scope has the variables at one place in a template, and its dot under ".".
type scope map[string]*origin

func (s scope) originOf(node parse.Node) *origin {
	switch n := node.(type) {
	case *parse.DotNode:
		return s["."]
	case *parse.FieldNode:
		return s["."].below(n.Ident...)
	case *parse.VariableNode:
		return s[n.Ident[0]].below(n.Ident[1:]...)
	case *parse.ChainNode:
		return s.originOf(n.Node).below(n.Field...)
	case *parse.PipeNode:
		if n != nil && len(n.Cmds) == 1 {
			return s.originOf(n.Cmds[0])
		}
	case *parse.CommandNode:
		return s.resultOf(n.Args[0], n.Args[1:])
	}
	return nil
}

func (s scope) resultOf(function parse.Node, args []parse.Node) *origin {
	switch name := function.String(); {
	case len(args) == 0:
		return s.originOf(function)
	case name == "index" || name == "get":
		found := s.originOf(args[0])
		for _, arg := range args[1:] {
			key, ok := arg.(*parse.StringNode)
			if !ok {
				return nil
			}
			found = found.below(key.Text)
		}
		return found
	case name == "dict":
		dict := map[string]*origin{}
		for pair := range slices.Chunk(args, 2) {
			if key, ok := pair[0].(*parse.StringNode); ok && len(pair) == 2 {
				dict[key.Text] = s.originOf(pair[1])
			}
		}
		return &origin{dict: dict}
	}
	return nil
}

// place is the node of a template that an error names, with what surrounds it.
type place struct {
	node parse.Node
	scope
	// args are those of the node's command, with its function first and what is piped in last.
	args []parse.Node
	// tested says that only the truth of the args matters.
	tested bool
}

// finder looks for a place.
type finder struct {
	matches func(parse.Node) bool
	found   *place
}

// find returns where a step stands in its file's text, given the dot of its template, or nil.
func (s step) find(text string, dot *origin) *place {
	file, trees := parse.New(s.file), map[string]*parse.Tree{}
	file.Mode = parse.SkipFuncCheck
	if _, err := file.Parse(text, "", "", trees); err != nil {
		return nil
	}
	f := finder{matches: func(node parse.Node) bool {
		location, expression := file.ErrorContext(node)
		return location == s.file+":"+s.line+":"+s.column && (s.expression == "" || s.expression == expression)
	}}
	for _, tree := range trees {
		f.list(tree.Root, scope{".": dot, "$": dot})
	}
	return f.found
}

func (f *finder) list(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			f.pipe(n.Pipe, s, false)
		case *parse.TemplateNode:
			f.pipe(n.Pipe, s, false)
		case *parse.IfNode:
			f.branch(&n.BranchNode, s)
		case *parse.WithNode:
			f.branch(&n.BranchNode, s)
		case *parse.RangeNode:
			f.branch(&n.BranchNode, s)
		}
	}
}

func (f *finder) branch(n *parse.BranchNode, outer scope) {
	s := maps.Clone(outer)
	f.pipe(n.Pipe, s, n.NodeType == parse.NodeIf)
	f.list(n.ElseList, maps.Clone(s))
	switch n.NodeType {
	case parse.NodeWith:
		s["."] = s.originOf(n.Pipe)
	case parse.NodeRange:
		s["."] = nil
		for _, variable := range n.Pipe.Decl {
			s[variable.Ident[0]] = nil
		}
	}
	f.list(n.List, s)
	// What a branch assigns is not known after it.
	for name, before := range outer {
		if name != "." && s[name] != before {
			outer[name] = nil
		}
	}
}

func (f *finder) pipe(pipe *parse.PipeNode, s scope, tested bool) {
	if pipe == nil {
		return
	}
	for i, command := range pipe.Cmds {
		args := slices.Clip(command.Args)
		if i > 0 {
			args = append(args, &parse.PipeNode{Cmds: pipe.Cmds[:i]})
		}
		tested := tested && len(pipe.Cmds) == 1 && (len(args) == 1 || slices.Contains([]string{"and", "or", "not"}, args[0].String()))
		for _, node := range append([]parse.Node{command}, command.Args...) {
			if f.found == nil && f.matches(node) {
				if node == command && len(command.Args) == 1 {
					node = args[0]
				}
				f.found = &place{node, maps.Clone(s), args, tested}
			}
			if chain, ok := node.(*parse.ChainNode); ok {
				node = chain.Node
			}
			if inner, ok := node.(*parse.PipeNode); ok {
				f.pipe(inner, s, tested)
			}
		}
	}
	for _, variable := range pipe.Decl {
		s[variable.Ident[0]] = s.originOf(pipe)
	}
}
