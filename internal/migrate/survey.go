package migrate

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/dedupe"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

// survey is the state of one Application's live objects.
type survey struct {
	app *application
	at  *Destination
	// mode is the present dedupe-sync, or native.
	mode  string
	rules rules.Options

	// all has an entry for each object, and repairs those that --fix makes.
	all, repairs []*repair
	// obstacles keep an object from its repair, and foreign says which ones are not this Application's to repair.
	obstacles, foreign, warnings []string
}

func (o Options) survey(a *application, at *Destination) (*survey, error) {
	lives, err := a.liveObjects(at)
	if err != nil {
		return nil, err
	}
	s := &survey{app: a, at: at, mode: a.mode()}
	if s.rules, err = a.rulesOver(o.Rules); err != nil {
		return nil, err
	}
	for _, live := range lives {
		r, err := s.repairOf(live)
		if err != nil {
			return nil, errors.New(live.String() + ": " + cluster.Mask(err.Error(), live.Root))
		}
		s.add(r)
	}
	return s, nil
}

func (s *survey) add(r *repair) {
	s.all = append(s.all, r)
	isHook := r.live.Annotation("argocd.argoproj.io/hook") != "" || r.live.Annotation("helm.sh/hook") != ""
	if r.live.Terminating() || r.live.HasFixedPods() && (isHook || s.app.syncsWith(syncoptions.Replace, r.sent)) {
		return // a sync makes it anew
	}
	switch obstacle := r.obstacle(); {
	case !s.app.tracks(r.live):
		if r.merges() {
			s.foreign = append(s.foreign, r.live.String()+" has duplicates, but lacks this Application's tracking mark, so it is left alone; migrate or upgrade it with whatever deployed it")
		}
		return
	case obstacle != "":
		s.obstacles = append(s.obstacles, r.live.String()+" cannot be repaired: "+obstacle)
	case r.isPending():
		s.repairs = append(s.repairs, r)
	}
	for _, key := range r.inLive.Overridden {
		s.warnings = append(s.warnings, "the live "+r.live.String()+" has a further entry for "+key+", which Argo CD did not send; it is left, and overrides the chart's")
	}
}

func (s *survey) isPending() bool { return len(s.repairs)+len(s.obstacles)+len(s.foreign) > 0 }

// outlook is what a sync in some mode does to the objects that have duplicates. Keys read as "env A of Deployment/web".
type outlook struct {
	// lostBefore are the keys that it loses before the repairs, by sending fewer copies. lostAfter are
	// those that it loses after them: a patch from one entry to two leaves one, with the shadowed value.
	lostBefore, lostAfter []string
	replaces              bool
}

// outlook takes the manifests that were last sent for the chart's, and runs the plugin's rules on them.
func (s *survey) outlook(mode string) (outlook, error) {
	var result outlook
	if !slices.ContainsFunc(s.repairs, (*repair).merges) {
		return result, nil
	}
	var sent []*tree.Node
	for _, r := range s.all { // an autoscaler among them keeps the plugin from a replace
		sent = append(sent, r.sent)
	}
	next, err := s.repaired(mode, sent...)
	if err != nil {
		return result, err
	}
	for i, r := range s.all {
		if !r.merges() || !slices.Contains(s.repairs, r) {
			continue
		}
		result.replaces = result.replaces || next[i].Get("metadata", "annotations", duplicates.DigestAnnotation) != nil
		// Neither patches by key. Server-side apply refuses a manifest with duplicates.
		if s.app.syncsWith(syncoptions.Replace, next[i]) || s.app.syncsWith(syncoptions.ServerSideApply, next[i]) {
			continue
		}
		result.lostBefore = append(result.lostBefore, atRisk(r.live.ID, next[i], r.sent, r.inLive.Before)...)
		result.lostAfter = append(result.lostAfter, atRisk(r.live.ID, r.merged, next[i], nil)...)
	}
	return result, nil
}

// atRisk names what a patch between two manifests of an object gets wrong, where they differ only in duplicates.
func atRisk(id object.ID, fewer, more, live *tree.Node) []string {
	keys := dedupe.AtRisk(id, fewer, more, live)
	if len(keys) == 0 && !tree.Equal(fewer, more) { // of a list that no server stores twice, such as volumes
		keys = []string{"a repeated entry"}
	}
	for i := range keys {
		keys[i] += " of " + id.String()
	}
	return keys
}

// repaired returns some manifests as a mode sends them, as far as duplicates go.
func (s *survey) repaired(mode string, roots ...*tree.Node) ([]*tree.Node, error) {
	if mode == native {
		return roots, nil
	}
	var documents [][]byte
	for _, root := range roots {
		documents = append(documents, root.JSON())
	}
	config := duplicates.Config{KeepFirstEnv: s.rules.KeepFirstEnv, ArgoCD: true, DedupeSync: mode}
	lists := slices.DeleteFunc([]engine.Rule{duplicates.Env(config), duplicates.Entry(config)}, func(rule engine.Rule) bool { return !s.rules.Runs(rule.Name) })
	file := engine.File{Name: "the last-applied manifests", Text: bytes.Join(documents, []byte("\n---\n"))}
	result, err := engine.Engine{Rules: lists, Target: s.at.Target, Limits: s.rules.Limits}.Repair(engine.Policy{}, file)
	if err != nil {
		return nil, err
	}
	split, err := manifest.Split(file.Name, result.Stream, s.rules.Limits)
	if err != nil {
		return nil, err
	}
	repaired := make([]*tree.Node, len(roots))
	for i := range repaired { // these rules neither add a document nor drop one
		draft, err := manifest.Open(file.Name, split.Documents[i].Text())
		if err != nil {
			return nil, err
		}
		repaired[i] = draft.Root
	}
	return repaired, nil
}

func list(items []string) string { return strings.Join(items, ", ") }
