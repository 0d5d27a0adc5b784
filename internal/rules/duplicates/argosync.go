package duplicates

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

// The values of Config.DedupeSync.
const (
	// SyncAuto has an object replaced, where that harms nothing. The empty string means the same.
	SyncAuto = "auto"
	// SyncServerSide has it applied server-side. Up to 3.5, Argo CD then cannot
	// compare it while the live object holds duplicates.
	SyncServerSide = "server-side"
	// SyncNone adds no option, for an Application whose live objects hold no duplicates.
	SyncNone = "none"
)

// The releases from which server-side apply is stable, and accepts a live object that holds duplicates.
const appliesServerSide, appliesOverDuplicates = 22, 29

// argoSync makes one object safe to dedupe under Argo CD. Its default sync is a
// strategic merge patch, which removes a list entry by its key, and so removes
// the survivor with it: https://github.com/kubernetes/kubernetes/issues/58477
type argoSync struct {
	prepared bool
	obstacle string
}

// prepare returns what it did, as the end of a finding, or why the duplicates have to stay.
func (s *argoSync) prepare(p *engine.Pass, o *engine.Object, c Config) (done, obstacle string) {
	if s.prepared || c.DedupeSync == SyncNone {
		return "", s.obstacle
	}
	s.prepared = true

	options := syncoptions.Of(o.Root())
	if !isStrategicallyMerged(o) || slices.Contains(options, syncoptions.Replace) || slices.Contains(options, syncoptions.ServerSideApply) {
		return "", "" // no patch by key is sent
	}
	option := syncoptions.Replace
	switch {
	case c.DedupeSync == SyncServerSide:
		option, s.obstacle = syncoptions.ServerSideApply, c.serverSideObstacle(p, o, options)
	case isCreatedAnew(o):
		return "", ""
	default:
		s.obstacle = c.replaceObstacle(p, o, options)
	}
	if s.obstacle == "" && !syncoptions.Add(o.Root(), option) {
		s.obstacle = "its annotations are malformed, so it cannot be given the sync option " + option
	}
	if s.obstacle != "" {
		return "", s.obstacle
	}
	if option == syncoptions.Replace {
		stampDigest(o.Root())
	}
	return "; added the sync option " + option + ", so that Argo CD does not delete it from the live object", ""
}

// serverSideObstacle says why o cannot be switched to server-side apply, or is empty.
func (c Config) serverSideObstacle(p *engine.Pass, o *engine.Object, options []string) string {
	trial := c.tryDedupes(p, o)
	switch minor := p.Target.Minor(); {
	case minor < appliesServerSide, minor < appliesOverDuplicates && trial.stored:
		return "before Kubernetes 1.29 server-side apply is no way round that"
	case slices.Contains(options, "ServerSideApply=false"):
		return "the object has the sync option ServerSideApply=false"
	case trial.left:
		return "server-side apply would refuse the object's other duplicates"
	}
	if stray := schema.UndeclaredFields(o.Root(), o.APIVersion, o.Kind, p.Target.Minor()); len(stray) > 0 {
		return "server-side apply would refuse " + stray[0].Path + ", which the API does not declare (the rule undeclared-field drops it)"
	}
	return ""
}

// isStrategicallyMerged is false for a custom resource, whose lists a patch replaces whole.
func isStrategicallyMerged(o *engine.Object) bool {
	_, builtIn := lifecycle.Exists(o.APIVersion, o.Kind)
	return builtIn || pods.IsWorkload(o.GroupKind())
}

// isCreatedAnew reports whether o is a hook that Argo CD deletes before each
// run, as it does one that names no other time.
func isCreatedAnew(o *engine.Object) bool {
	if o.Hook == "" || o.Hook == "crd-install" {
		return false
	}
	annotations := o.Root().Get("metadata", "annotations")
	policies := slices.Concat(syncoptions.CommaList(annotations.Get("argocd.argoproj.io/hook-delete-policy")), syncoptions.CommaList(annotations.Get("helm.sh/hook-delete-policy")))
	return len(policies) == 0 || slices.Contains(policies, "BeforeHookCreation") || slices.Contains(policies, "before-hook-creation")
}

// trialResult is what the rules would make of an object's duplicates.
type trialResult struct {
	// stored says that any is one that a server stores.
	stored bool
	// left says that any outlasts the rules, and leftForPatch that only a patch gets that one past a server.
	left, leftForPatch bool
}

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
				result.leftForPatch = result.leftForPatch || d.storage == patchedIn
			}
		}
	}
	c.envDedupes(p, trial, try(EnvName))
	c.entryDedupes(p, trial, try(EntryName))
	return result
}
