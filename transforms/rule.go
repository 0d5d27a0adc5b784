package transforms

// Rule is one kind of repair.
type Rule struct {
	// Name is what Options, findings and the chartshim/skip annotation call it.
	Name string
	// Summary says in one line what it does.
	Summary string
	// Doc explains it in a few paragraphs of Markdown.
	Doc string
	// Link is the upstream page that describes the fault.
	Link string
	// OptIn is true for a rule that runs only where Options.Enable names it.
	OptIn bool
	// Example is a small stream in which the rule finds something.
	Example Example

	// each repairs one object by itself. It runs on many objects at once, and
	// may run on one again, so it keeps no state.
	each func(*pass, *object)
	// readsCRDs has v1 CustomResourceDefinitions parsed whole, which is slow.
	readsCRDs bool
	// picks chooses the objects that across starts from. It runs as each does,
	// on every object, so it has to be cheap.
	picks func(*object) bool
	// across repairs objects that belong together. It runs once, after every
	// rule's each, and only if picks is nil or chose something.
	across func(p *pass, picked []*object)
}

// Example is input that shows a rule at work.
type Example struct {
	// KubeVersion is the target to repair Input for.
	KubeVersion string
	Input       string
}
