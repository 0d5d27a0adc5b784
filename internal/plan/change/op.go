package change

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Phase is when an op is made.
type Phase int

// The phases, in order.
const (
	BeforeHelm Phase = iota
	// AfterRender is once Helm has handed over its stream, and before it sends any of that.
	AfterRender
	// AfterHelm is once Helm has stored the new revision.
	AfterHelm
)

// Op is one of chartshim's own writes. Exactly one of Request, Record, Replacement and KeepCRDs is set.
type Op struct {
	Phase Phase
	// Rule is the one that needs the write, and Ref the object that it is to.
	Rule string
	engine.Ref
	// Verb, or once it is done Past, goes before What.
	Verb, Past, What string
	// Optional says that this run of Helm goes as planned without it.
	Optional bool
	// Requires is what the plan went by. Unless all of it still holds, nothing is written.
	Requires []Precondition

	Request *cluster.Request
	// Serves is what the cluster has to serve before the next op: the kinds of a CRD. NewSchema says
	// that Helm will check new fields against the published schema, as it does before 1.25.
	Serves    []engine.Ref
	NewSchema bool

	Record      *Record
	Replacement *Replacement
	// KeepCRDs names the adopted CRDs that the newest record is to keep from an uninstall.
	KeepCRDs []string
}

func (o Op) String() string { return o.Verb + " " + o.What }

// Record gives a stored revision another manifest and other hooks, after a backup. It requires that
// every record of the release is still at the resourceVersion at which it was read.
type Record struct {
	Revision int
	Content  release.Content
}

// Replacement deletes an object, so that Helm makes it anew.
type Replacement struct {
	// Goal is the object that Helm will send.
	Goal *tree.Node
	// Offered are labels for a workload's pods, so that they go on being selected.
	Offered map[string]string
	// Replicas is the live scale, where the chart states none.
	Replicas int
	// Early, if set, makes the new object at once.
	Early *cluster.Request
}

// Ceded are the fields of an object that Helm's apply leaves out if it meets their other manager.
// The record still holds the chart's values.
type Ceded struct {
	engine.Ref
	Paths []fieldpath.Path
}
