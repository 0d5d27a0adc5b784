// Package action describes, as plain data, what Helm is about to do and what it has rendered.
// It is all that a plan knows of Helm, whichever version that is.
package action

import (
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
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
	// Read only looks a revision's objects up, and Inspect runs every rule over it. No hook runs on either.
	Read    Operation = "read"
	Inspect Operation = "inspect"
)

// DryRun is Helm's --dry-run. It is empty for a real run.
type DryRun string

// The dry runs.
const (
	ClientDryRun DryRun = "client"
	ServerDryRun DryRun = "server"
)

// ServerSide is Helm 4's --server-side. It is empty for a Helm that has no server-side apply.
type ServerSide string

// The values of --server-side.
const (
	ServerSideAuto ServerSide = "auto"
	ServerSideOn   ServerSide = "true"
	ServerSideOff  ServerSide = "false"
)

// Action is one Helm command on one release. Its fields are Helm's flags of those names.
type Action struct {
	Operation Operation
	Release   object.Release
	// Along names all the releases that one uninstall deletes.
	Along []string `json:",omitempty"`
	// KubeContext and Kubeconfig are empty unless the user chose them.
	KubeContext, Kubeconfig string `json:"-"`
	// Revision is the one to roll back to or to read, or 0 for Helm's default.
	Revision   int        `json:",omitempty"`
	DryRun     DryRun     `json:",omitempty"`
	ServerSide ServerSide `json:",omitempty"`

	Install, Replace, CreateNamespace    bool `json:",omitempty"`
	Force, ForceConflicts, TakeOwnership bool `json:",omitempty"`
	NoHooks, SkipCRDs                    bool `json:",omitempty"`
	Atomic, CleanupOnFail                bool `json:",omitempty"`
	// Waits says that Helm waits for the workloads to be ready.
	Waits bool `json:",omitempty"`
	// Orphan is an uninstall's --cascade=orphan.
	Orphan bool `json:",omitempty"`
	// ChecksOwnership says that this Helm's uninstall leaves an object that lacks the release's marks.
	ChecksOwnership bool `json:",omitempty"`
}

// On returns what the action comes to for a release with that history: `upgrade --install` may install.
func (a Action) On(history release.History) Action {
	if a.Operation == Upgrade && a.Install && !history.Installed() {
		a.Operation, a.Replace = Install, len(history) > 0
	}
	if a.Operation == Rollback && a.Revision == 0 && len(history) > 0 {
		a.Revision = history.Last().Revision - 1
	}
	return a
}

// Method is how Helm changes an object that exists.
type Method int

// The methods.
const (
	// Patch sends the difference from the stored manifest, and names list entries by key.
	Patch Method = iota
	// Put sends the whole object, under --force.
	Put
	// Apply is server-side apply.
	Apply
)

// AppliesServerSide takes what --server-side=auto goes by: how the last revision, or a rollback's target,
// was applied. For an install, Helm reads auto as true.
func (a Action) AppliesServerSide(before bool) bool {
	return a.ServerSide == ServerSideOn || a.ServerSide == ServerSideAuto && (before || a.Operation == Install)
}

// Method is how Helm will change objects, given the same.
func (a Action) Method(serverSideBefore bool) Method {
	switch {
	case a.Force:
		return Put
	case a.AppliesServerSide(serverSideBefore):
		return Apply
	}
	return Patch
}
