// Package upgrade makes Helm's step from one revision of a release to the next
// safe, in three parts: Read gathers what the cluster holds, a planner works out
// findings and writes from that alone, and Writer makes the writes.
package upgrade

import (
	"fmt"

	"github.com/chartshim/chartshim/internal/helm/release"
)

// Operation is what Helm does to a release. Hooks name it in their events.
type Operation string

// The operations.
const (
	Install   Operation = "install"
	Upgrade   Operation = "upgrade"
	Rollback  Operation = "rollback"
	Uninstall Operation = "delete"
	Test      Operation = "test"
	// NoOperation is one on which no hook runs.
	NoOperation Operation = "none"
)

// Method is how Helm changes an object that exists.
type Method int

// The methods.
const (
	// Patch sends the difference from the stored manifest, and names list entries by key.
	Patch Method = iota
	// Put sends the whole object, under --force.
	Put
	// Apply is Helm 4's server-side apply.
	Apply
)

// Step is an install, an upgrade or a rollback that Helm is about to make.
type Step struct {
	Repairer
	Operation Operation
	Release   string
	Method    Method
	HelmMajor int
	// These are Helm's flags of those names.
	TakeOwnership, ForceConflicts, CreateNamespace bool
	// Offline leaves out the dry runs, as for Helm's --dry-run=client.
	Offline bool
	// Observing says that Helm itself is out of sight, with its flags and its rights.
	Observing bool

	// From is the revision that Helm compares against. It is nil for an install.
	From *Revision
	// Applied holds the manifests of which something may be in the cluster, as they
	// were before any repair: a run may have died before it reached the objects.
	Applied []Revision
	// Next is the manifest that Helm is to apply, unrepaired. In a rollback it is To's.
	Next []byte
	To   *Revision
	// Hooks are those of the chart that Next lacks, unrepaired.
	Hooks []release.Hook
	// CRDs is what happens to CRDs first.
	CRDs CRDPlan
	// NextCRDs are the files in crds/ of the chart that Next is from.
	NextCRDs [][]byte
	// Fallback is where Helm rolls back to if the step fails, if it does.
	Fallback *Revision

	// stored is where Read finds the other revisions.
	stored *release.Release
}

// Revision is a stored revision.
type Revision struct {
	Number int
	release.Content
}

func (r *Revision) manifestName() string { return fmt.Sprintf("the manifest of revision %d", r.Number) }
