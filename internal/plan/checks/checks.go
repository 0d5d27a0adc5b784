// Package checks holds the rules that need a cluster. Each is one file, with its doc and its code,
// and has its cases in testdata/checks. The other files are what they share.
package checks

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// The rules' names.
const (
	releaseStateName     = "release-state"
	ownershipName        = "ownership"
	FieldConflictName    = "field-conflict"
	immutableFieldName   = "immutable-field"
	replaceImmutableName = "replace-immutable"
	serverRefusalName    = "server-refusal"
	destructiveHookName  = "destructive-hook"
	DataLossName         = "data-loss"
	updateCRDsName       = "update-crds"
)

// check is a rule that needs a cluster. It has one or more steps, which run in this order.
type check struct {
	engine.Rule

	// alsoFor names another rule whose findings it makes, and that keeps it running.
	alsoFor string
	// command looks at the Helm command as a whole.
	command func(*Run) []engine.Finding
	// resource looks at an object of the manifest before its dry run.
	resource func(*subject)
	// rejected is given what the server says of the dry run, until one check has dealt with it.
	rejected func(*subject, *cluster.Rejection) resolution
	// accepted looks at an object once its dry run has gone through.
	accepted func(*subject)
	hook     func(*subject)
	// changes looks at all that the run will do.
	changes func(*Run, []*change.Change) []engine.Finding
}

// resolution is what a check has made of a rejection.
type resolution int

const (
	notMine resolution = iota
	// repaired has the dry run sent again.
	repaired
	decided
)

// all lists the checks in the order in which they run. The two for CRDs come before the stream is repaired: see PlanCRDs.
func all() []check {
	return []check{
		releaseState(), forgottenConfig(), chartCRDs(), updateCRDs(), ownership(), fieldConflict(), immutableField(), replaceImmutable(),
		serverRefusal(), podRefusal(), missingReference(), destructiveHook(), dataLoss(),
	}
}

// CheckCommand returns what is wrong with the command, whatever the chart holds.
func (r *Run) CheckCommand() (findings []engine.Finding) {
	for _, c := range all() {
		if c.command != nil && r.on(c.Name) {
			findings = append(findings, c.command(r)...)
		}
	}
	return findings
}

// CheckChanges holds all that the run will do, on success and on failure, against the invariants.
func (r *Run) CheckChanges(changes []*change.Change) (findings []engine.Finding) {
	for _, c := range all() {
		if c.changes != nil && (r.on(c.Name) || r.on(c.alsoFor)) {
			findings = append(findings, c.changes(r, changes)...)
		}
	}
	return findings
}
