package checks

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
)

func releaseState() check {
	return check{
		Rule: engine.Rule{
			Name:    releaseStateName,
			Summary: "Stops a command on which Helm would fail, and names the command that fixes that",
			Doc: "Helm fails on a release that is pending or gone, a name that is in use, a hook's object that an earlier run left, and a " +
				"chart's own Namespace under `--create-namespace`. Helm 4 also refuses a force flag that does not suit the release's apply " +
				"method.\n\n" +
				"chartshim never rolls back by itself, since another Helm may still be at work.",
			Link: "https://helm.sh/docs/helm/helm_rollback/",
		},
		command: func(r *Run) []engine.Finding {
			fault := r.flagFault()
			if fault == "" || r.offline() || r.NoHelm || r.NoRecords {
				return nil
			}
			return []engine.Finding{r.stopOfRelease(releaseStateName, fault)}
		},
		resource: func(s *subject) {
			// Helm 4's server-side apply takes it over.
			if s.live == nil && s.o.Is("Namespace") && s.o.Name == s.Release.Namespace && s.CreateNamespace && s.Operation == action.Install && !s.ServerSideApply {
				s.stop(releaseStateName, "--create-namespace makes it first, and Helm then fails to create the chart's own; leave it out "+inValues+", or create it for the release with `"+
					s.kubectl("create namespace "+s.o.Name, "")+"` and pass --take-ownership")
			}
		},
		hook: func(s *subject) {
			if s.Live(s.o) != nil && !s.ServerSideApply && !s.o.DeletedAsHook(object.BeforeHookCreation) && !s.mayDeleteFirst() {
				s.stop(releaseStateName, "an earlier run has left it, and its delete policy has Helm fail on that; delete it with `"+s.kubectl("delete "+resourceName(s.o), s.o.Namespace)+"`")
			}
		},
	}
}

// mayDeleteFirst reports whether something of this run may delete a hook's object before Helm comes to make it.
func (s *subject) mayDeleteFirst() bool {
	for _, other := range s.Hooks {
		if other != s.o && (other.ID == s.o.ID || other.HasFixedPods() && s.mayWrite(other, s.o.Located())) {
			return true
		}
	}
	return s.Stored.Get(s.o.ID) != nil && s.Next.Get(s.o.ID) == nil
}

// CheckState needs only the list of revisions, so it can run before Helm renders, which would fail with no word of a fix.
func (r *Run) CheckState() []engine.Finding {
	fault := r.stateFault()
	if fault == "" || !r.on(releaseStateName) || r.NoRecords {
		return nil
	}
	return []engine.Finding{r.stopOfRelease(releaseStateName, fault)}
}

func (r *Run) stateFault() string {
	const byInstall = "; to install it, add --install to the same command"
	last := r.History.Last()
	switch {
	case r.Operation == action.Install:
		if last != nil && !r.offline() && (!r.Replace || last.Status != "uninstalled" && last.Status != "failed") {
			return "Helm cannot reuse a name that is still in use; to change that release, run `upgrade --install` in place of `install`"
		}
	case r.Operation != action.Upgrade:
	case last == nil:
		return "namespace " + r.Release.Namespace + " has no such release" + byInstall
	case last.Status == "uninstalled" && r.History.UpgradeBase() == nil:
		return "it was uninstalled, and only its history is kept" + byInstall
	case r.History.Pending() || r.History.UpgradeBase() == nil:
		age := ""
		if !last.Written.IsZero() {
			age = ", and " + duration.HumanDuration(time.Since(last.Written)) + " old"
		}
		return fmt.Sprintf("revision %d is %s%s, so Helm refuses an upgrade; once no Helm is at work on it, run `%s`", last.Revision, last.Status, age,
			r.helm(fmt.Sprintf("rollback %s %d", r.Release.Name, r.History.Unblocking())))
	}
	return ""
}

func (r *Run) flagFault() string {
	switch {
	case r.Operation != action.Upgrade && r.Operation != action.Rollback:
	case r.Force && r.ServerSideApply:
		return "Helm applies this release server-side, and refuses --force-replace with that; add --server-side=false"
	case r.ForceConflicts && !r.ServerSideApply:
		return "Helm applies this release client-side, and refuses --force-conflicts with that; add --server-side=true"
	}
	return ""
}

func (r *Run) stopOfRelease(rule, message string) engine.Finding {
	return engine.Finding{Rule: rule, Outcome: engine.Unfixed, Message: message, Ref: engine.Ref{Kind: "Release", Namespace: r.Release.Namespace, Name: r.Release.Name}, Stops: true}
}
