package unusedvalue

import (
	"slices"
	"text/template/parse"
)

// frame is one execution of a template, which takes every branch.
type frame struct {
	*analysis
	variables []variable
	// jumps has the variables as they were at each break and continue of the innermost loop.
	jumps [][]variable
}

type variable struct {
	name  string
	value value
}

func (f *frame) lookup(name string) *value {
	for i := range slices.Backward(f.variables) {
		if f.variables[i].name == name {
			return &f.variables[i].value
		}
	}
	return new(f.unknown)
}

// join lets each variable also be what it is on another branch, and ends the scope of those that it lacks.
func (f *frame) join(other []variable) {
	f.steps += len(f.variables)
	f.variables = f.variables[:min(len(other), len(f.variables))]
	for i := range f.variables {
		f.variables[i].value = union(f.variables[i].value, other[i].value)
	}
}

// list returns what the nodes can print.
func (f *frame) list(list *parse.ListNode, dot value) value {
	output := f.text("")
	if list == nil || f.steps > mostSteps {
		return output
	}
	for _, node := range list.Nodes {
		output = f.concat(output, f.node(node, dot))
	}
	return output
}

func (f *frame) node(node parse.Node, dot value) value {
	f.steps++
	switch n := node.(type) {
	case *parse.TextNode:
		return f.text(string(n.Text))
	case *parse.ActionNode:
		if result := f.pipe(n.Pipe, dot); len(n.Pipe.Decl) == 0 {
			f.read(result)
			return result
		}
	case *parse.TemplateNode:
		return f.include(f.text(n.Name), f.pipe(n.Pipe, dot))
	case *parse.IfNode:
		return f.branch(&n.BranchNode, dot)
	case *parse.WithNode:
		return f.branch(&n.BranchNode, dot)
	case *parse.RangeNode:
		return f.branch(&n.BranchNode, dot)
	case *parse.BreakNode, *parse.ContinueNode:
		f.jumps = append(f.jumps, slices.Clone(f.variables))
	}
	return f.text("")
}

func (f *frame) branch(n *parse.BranchNode, dot value) (output value) {
	outer := len(f.variables)
	subject := f.pipe(n.Pipe, dot)
	f.test(subject)
	before := slices.Clone(f.variables)
	switch n.NodeType {
	case parse.NodeRange:
		output = f.loop(n, subject)
	case parse.NodeWith:
		output = f.list(n.List, subject)
	default:
		output = f.list(n.List, dot)
	}
	taken := f.variables[:outer]
	f.variables = before
	// A list whose items are known is not empty.
	if n.NodeType == parse.NodeRange && n.ElseList == nil && isSpeltOut(subject) {
		f.variables = taken
	}
	output = union(output, f.list(n.ElseList, dot))
	f.join(taken)
	return output
}

func isSpeltOut(lists value) bool {
	return len(lists) > 0 && !slices.ContainsFunc(lists, func(o *object) bool { return len(o.items) == 0 || len(o.merged) > 0 })
}

func (f *frame) loop(n *parse.BranchNode, subject value) value {
	outerJumps, output := f.jumps, f.text("")
	defer func() { f.jumps = outerJumps }()
	once := func(item value) {
		for i, declared := range slices.Backward(n.Pipe.Decl) {
			if *f.lookup(declared.Ident[0]) = item; i < len(n.Pipe.Decl)-1 {
				*f.lookup(declared.Ident[0]) = f.unknown
			}
		}
		scope := len(f.variables)
		f.jumps = nil
		if !slices.Equal(f.list(n.List, item), f.text("")) {
			output = f.unknown
		}
		f.variables = f.variables[:scope]
		for _, jump := range f.jumps {
			f.join(jump)
		}
	}
	members := f.members(subject)
	f.test(members)

	// Item by item, a loop that walks down a dotted path arrives at one key, not at all on its way.
	if isSpeltOut(subject) {
		start := f.variables
		var ends [][]variable
		for _, list := range subject {
			f.variables = slices.Clone(start)
			for _, item := range list.items {
				once(item)
				ends = append(ends, f.jumps...)
			}
			ends = append(ends, f.variables)
		}
		for _, end := range ends {
			f.join(end)
		}
		return output
	}
	for round, grew := 0, true; grew && f.steps < mostSteps; round++ {
		before := slices.Clone(f.variables)
		once(members)
		f.join(before)
		grew = false
		for i, v := range f.variables {
			if len(v.value) == len(before[i].value) {
				continue
			}
			// A string that grows with each round would never settle.
			if grew = true; round > 0 && slices.ContainsFunc(v.value, func(o *object) bool { return o.isText }) {
				f.variables[i].value = union(v.value, f.unknown)
			}
		}
		const mostRounds = 32
		if round == mostRounds {
			f.steps = mostSteps
		}
	}
	return output
}

func (f *frame) pipe(pipe *parse.PipeNode, dot value) (result value) {
	if pipe == nil {
		return nil
	}
	for i, command := range pipe.Cmds {
		if alwaysFails(command) {
			break
		}
		var args []value
		for _, arg := range command.Args[1:] {
			args = append(args, f.operand(arg, dot))
		}
		if i > 0 {
			args = append(args, result)
		}
		if function, ok := command.Args[0].(*parse.IdentifierNode); ok {
			result = f.call(function, args)
		} else if result = f.operand(command.Args[0], dot); len(args) > 0 { // a method
			f.read(args...)
			result = f.unknown
		}
	}
	for _, declared := range pipe.Decl {
		if pipe.IsAssign {
			*f.lookup(declared.Ident[0]) = result
		} else {
			f.variables = append(f.variables, variable{declared.Ident[0], result})
		}
	}
	return result
}

// alwaysFails finds an include that lacks its parentheses. Real charts have that on branches that
// nobody takes, and the dot beside it would count as printed.
func alwaysFails(command *parse.CommandNode) bool {
	return slices.ContainsFunc(command.Args[1:], func(arg parse.Node) bool {
		function, ok := arg.(*parse.IdentifierNode)
		return ok && function.Ident == "include"
	})
}

func (f *frame) operand(node parse.Node, dot value) value {
	v, fields := f.unknown, []string(nil)
	switch n := node.(type) {
	case *parse.DotNode:
		v = dot
	case *parse.StringNode:
		v = f.text(n.Text)
	case *parse.PipeNode:
		v = f.pipe(n, dot)
	case *parse.IdentifierNode:
		v = f.call(n, nil)
	case *parse.FieldNode:
		v, fields = dot, n.Ident
	case *parse.VariableNode:
		v, fields = *f.lookup(n.Ident[0]), n.Ident[1:]
	case *parse.ChainNode:
		v, fields = f.operand(n.Node, dot), n.Field
	}
	for _, name := range fields {
		v = f.field(v, name)
	}
	f.steps += len(v)
	return v
}
