// Package change holds the parts of a plan, all plain data: what will change in the cluster,
// the writes that chartshim makes itself, and the edits of what Helm sends.
package change

import (
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Action is what happens to an object.
type Action string

// The actions. An object that is replaced is deleted, and made anew under its name.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Actor is who makes a change.
type Actor string

// The actors. A hook's object is made by Helm too, but is no part of the manifest.
const (
	Helm      Actor = "helm"
	Hook      Actor = "hook"
	Chartshim Actor = "chartshim"
	Cluster   Actor = "cluster"
)

// Change is what a run does to one object. The release's record, and the ReplicaSets and pods of a rollout, have none.
type Change struct {
	Action Action
	By     Actor
	// Object is the manifest's, or else the live one.
	*object.Object
	ClusterScoped, RestartsPods bool
	// Incidental marks what goes with a namespace, and is nobody's data.
	Incidental bool
	// OnFailure is the flag or the hook's policy that makes the change, if only a failed run does.
	OnFailure string
	// Cause is the change that the cluster answers with this one.
	Cause *Change

	// Before is nil for an object that does not exist, or that could not be read. Unread then says why.
	Before *object.Live
	Unread string
	// After is the object as the server would store it, or else as it is sent. It is nil for a deletion.
	After *tree.Node
	// Unlisted says why it is not known what the cluster deletes along with the object.
	Unlisted string
}

// Deletes reports whether the object that exists now will be gone.
func (c *Change) Deletes() bool { return c.Action == Delete || c.Action == Replace }

// Origin is the change that set this one off, or else the change itself.
func (c *Change) Origin() *Change {
	if c.Cause != nil {
		return c.Cause.Origin()
	}
	return c
}

// Atomic is the OnFailure of what Helm does as it undoes a failed run.
const Atomic = "--atomic"
