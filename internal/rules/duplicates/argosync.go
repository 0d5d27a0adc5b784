package duplicates

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	serverSideApply       = "ServerSideApply=true"
	// The releases from which server-side apply is stable, and accepts a live object that holds duplicates.
	appliesServerSide, appliesOverDuplicates = 22, 29
)

// argoSync makes one object safe to dedupe under Argo CD. Its default sync is a
// strategic merge patch, which removes a list entry by its key, and so removes
// the survivor with it: https://github.com/kubernetes/kubernetes/issues/58477
type argoSync struct {
	prepared bool
	obstacle string
}

// prepare returns what it did, as the end of a finding, or why the duplicates have to stay.
func (s *argoSync) prepare(p *engine.Pass, o *engine.Object, c Config) (done, obstacle string) {
	if s.prepared {
		return "", s.obstacle
	}
	s.prepared = true

	given := o.Root().Get("metadata", "annotations", syncOptionsAnnotation)
	options := strings.Split(given.Text(), ",")
	for i, option := range options {
		options[i] = strings.TrimSpace(option)
	}
	switch {
	case !isStrategicallyMerged(o), slices.Contains(options, "Replace=true"), slices.Contains(options, serverSideApply):
		// No patch by key is sent.
	case p.Target.Minor() < appliesServerSide, p.Target.Minor() < appliesOverDuplicates && c.tryDedupes(p, o).stored:
		s.obstacle = "before Kubernetes 1.29 server-side apply is no way round that: give the object the sync option Replace=true"
	case slices.Contains(options, "ServerSideApply=false"):
		s.obstacle = "the object has the sync option ServerSideApply=false: remove that, or add Replace=true"
	case c.tryDedupes(p, o).left:
		s.obstacle = "server-side apply would refuse the object's other duplicates: remove those first"
	case !addSyncOption(o.Root(), given):
		s.obstacle = "its annotations are malformed, so it cannot be given the sync option " + serverSideApply
	default:
		done = "; added the sync option " + serverSideApply + ", so that Argo CD does not delete it from the live object"
	}
	return done, s.obstacle
}

// isStrategicallyMerged is false for a custom resource, whose lists a patch replaces whole.
func isStrategicallyMerged(o *engine.Object) bool {
	_, builtIn := lifecycle.Exists(o.APIVersion, o.Kind)
	return builtIn || pods.IsWorkload(o.GroupKind())
}

// trialResult says whether any duplicate is one that a server stores, and whether any outlasts the rules.
type trialResult struct{ stored, left bool }

// tryDedupes runs both rules on a copy of o.
func (c Config) tryDedupes(p *engine.Pass, o *engine.Object) trialResult {
	trial := o.Copy()
	var result trialResult
	try := func(rule string) func(dedupe) {
		runs := p.Runs(rule, o)
		return func(d dedupe) {
			result.stored = result.stored || d.storage == storedTwice
			if runs && d.apply != nil {
				d.apply()
			} else {
				result.left = true
			}
		}
	}
	c.envDedupes(p, trial, try(EnvName))
	c.entryDedupes(p, trial, try(EntryName))
	return result
}

func addSyncOption(root, given *tree.Node) bool {
	if given.IsScalar() {
		options := strings.TrimRight(given.Text(), ", \n")
		if options != "" {
			options += ","
		}
		given.SetText(options + serverSideApply)
		return true
	}
	return root.Ensure("metadata", "annotations").Default(syncOptionsAnnotation, tree.String(serverSideApply))
}
