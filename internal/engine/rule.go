package engine

// Rule is one kind of repair. Its settings are in the closures that it is made of.
type Rule struct {
	// Name is what options, findings and the skip annotation call it.
	Name string
	// Summary says in one line what it does.
	Summary string
	// Doc explains it in a few paragraphs of Markdown.
	Doc string
	// Link is the upstream page that describes the fault.
	Link string
	// OptIn is true for a rule that runs only where the user enables it.
	OptIn bool
	// OfInput is true for a rule whose Each is about how the input came, and so
	// must not see what Amend has made of it.
	OfInput bool
	// RefusedByApply is true where server-side apply refuses the faults that it finds.
	RefusedByApply bool
	// RefusedAlways is true where plain Helm fails on them, however it applies.
	RefusedAlways bool
	// RollsPods is true where even its exact repair restarts pods.
	RollsPods bool
	// Example is a small stream in which the rule finds something.
	Example Example
	Needs   Needs

	// Each repairs one object by itself. It runs on many objects at once, and
	// may run on one again, so it keeps no state.
	Each func(*Pass, *Object)
	// Picks chooses the objects that Across starts from. It only reads, and runs
	// as Each does, on every object, so it has to be cheap.
	Picks func(*Object) bool
	// Across repairs objects that belong together. It runs once, after every
	// rule's Each, and only if Picks is nil or chose something.
	Across func(p *Pass, picked []*Object)
	// Last runs once every rule's Across has.
	Last func(*Pass)
	// Amend makes the user's own changes, once, after every repair. What it changes
	// goes through all the other steps again.
	Amend func(*Pass)
	// Advise looks at an object as it will leave, and calls only Pass.Advise. It runs
	// as Each does, but must not edit. An OptIn rule advises also while it is off.
	Advise func(*Pass, *Object)
}

// Needs is what a rule cannot work without, beyond the objects and the target.
type Needs struct {
	// CRDBodies has v1 CustomResourceDefinitions parsed whole, which is slow.
	CRDBodies bool
	// Cluster and Chart mark a rule that a bare stream cannot show at work, so it has no Example.
	Cluster, Chart bool
}

// Example is input that shows a rule at work.
type Example struct {
	// KubeVersion is the target to repair Input for.
	KubeVersion string
	Input       string
}
