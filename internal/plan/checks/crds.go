package checks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// CRDPlan is what happens to CRDs before Helm sends the manifest. It is planned first, since the rules
// judge custom resources by the CRDs that will be in effect.
type CRDPlan struct {
	engine.Result
	Ops []change.Op
	// Changes are those of the ops, and those that Helm's install makes from crds/.
	Changes []*change.Change
	// Withheld names the CRDs of crds/ to keep from Helm, and Adopted those of the templates that become the release's.
	Withheld, Adopted []string
	// outdated holds, by kind, the findings of the CRDs that lack something in the cluster which the chart's has.
	outdated map[lifecycle.GroupKind]engine.Finding
}

// CRDFile is a file of crds/, or the crd-install hooks, repaired.
type CRDFile struct {
	action.File
	// Written is its text before any repair.
	Written string
	IsHook  bool
	// Patched names the CRDs in it that the user's patches have changed.
	Patched []string
}

// chartCRD is a CRD of the chart, beside the cluster's.
type chartCRD struct {
	*object.Object
	definition *crd.Definition
	// live and served are nil where the cluster has none.
	live   *object.Live
	served *crd.Definition
}

type crdPlanner struct {
	*Run
	CRDPlan
}

// PlanCRDs sets CRDs. templates are the CRDs of the rendered chart, in an API that the cluster serves.
func (r *Run) PlanCRDs(files []CRDFile, templates []*object.Object) {
	p := &crdPlanner{Run: r, CRDPlan: CRDPlan{outdated: map[lifecycle.GroupKind]engine.Finding{}}}
	var objects []*object.Object
	fileOf, seen := map[*object.Object]CRDFile{}, map[string]bool{}
	add := func(o *object.Object) {
		if o.Is(object.CRD) && !seen[o.Name] {
			objects, seen[o.Name] = append(objects, o), true
		}
	}
	for _, o := range templates {
		if (r.From != nil || r.TakeOwnership) && (r.From == nil || r.ParseText(r.From.Manifest).Get(o.ID) == nil) {
			add(o)
		}
	}
	for _, file := range files {
		set, _ := r.Parse(file.Path, file.Path, file.Text) // one that cannot be read has been told of
		for _, o := range set.Resources {
			fileOf[o] = file
			if add(o); !o.Is(object.CRD) {
				p.planCompanion(o, file)
			}
		}
	}
	for _, c := range snapshot.Map(objects, r.compareCRD) {
		file, inFile := fileOf[c.Object]
		switch _, failure := r.Cluster.Get(c.Located()); {
		case failure != nil && inFile:
			p.planUnread(c, file, failure)
		case c.definition == nil: // a malformed one is the server's to refuse
		case inFile:
			p.planFile(c, file)
		default:
			p.planAdoption(c)
		}
	}
	r.CRDs = p.CRDPlan
}

// planCompanion is for an object in crds/ that is no CRD. Helm installs it all the same.
func (p *crdPlanner) planCompanion(o *object.Object, file CRDFile) {
	installs, overwrites := p.isByHelm(file)
	if !installs {
		return
	}
	live, failure := p.Cluster.Get(o.Located())
	made := &change.Change{Action: change.Create, By: change.Helm, Object: o, Before: live, After: o.Root}
	made.ClusterScoped = p.Cluster.Read(cluster.Request{Verb: cluster.Get, Ref: o.Located()}).ClusterScoped
	switch {
	case failure != nil:
		made.Unread = failure.String()
	case live == nil:
	case !overwrites:
		return
	default:
		result, _ := p.Cluster.Result(request(cluster.Apply, o.Located(), o.Root)) // on a rejection Helm fails, before it writes the release
		if result == nil || tree.Equal(result.Content(), live.Content()) {
			return
		}
		made.Action, made.After = change.Update, result.Root
		if (live.IsOfOtherRelease(p.Release) || slices.ContainsFunc(live.Managers(), object.Manager.IsOther)) && p.runs(DataLossName, o) {
			p.Tell(o.Finding(DataLossName, engine.Unfixed, "it is someone else's, and Helm 4 would overwrite it from crds/; pass --skip-crds, or --server-side=false").Stopping())
		}
	}
	p.Changes = append(p.Changes, made)
}

// CompareCRDs does ahead of time the slow part of PlanCRDs.
func (r *Run) CompareCRDs(crds []*object.Object) { snapshot.Map(crds, r.compareCRD) }

// compareCRD leaves the definition nil for a CRD of which nothing can be said.
func (r *Run) compareCRD(o *object.Object) chartCRD {
	c := chartCRD{Object: o}
	live, failure := r.Cluster.Get(o.Located())
	if failure != nil {
		return c
	}
	if c.live, c.definition = live, r.definitionOf(o.Digest(), o.Whole); live != nil {
		if c.served = r.definitionOf(string(live.JSON), live.Whole); c.served == nil {
			c.definition = nil
		} else if c.definition != nil {
			r.differs(c) // while others are read
		}
	}
	return c
}

// definitionOf parses a CRD, which can be megabytes, once for each text. It is nil for a malformed one.
func (r *Run) definitionOf(text string, root func() *tree.Node) *crd.Definition {
	type key string
	definition, _ := snapshot.Derive(r.Cluster, key(text), func() (*crd.Definition, error) { return crd.Parse(root()) })
	return definition
}

// differs reports whether applying the chart's CRD would change the cluster's spec.
func (r *Run) differs(c chartCRD) bool {
	differs, _ := snapshot.Derive(r.Cluster, [2]*crd.Definition{c.definition, c.served}, func() (bool, error) {
		// The last three are where v1beta1 has what all versions share.
		parts := []string{"versions", "names", "validation", "subresources", "additionalPrinterColumns"}
		return slices.ContainsFunc(parts, func(part string) bool {
			return !object.States(c.Whole().Get("spec", part), c.live.Root.Get("spec", part))
		}) ||
			len(c.served.Added(c.definition)) > 0, nil
	})
	return differs
}

// defineCRD reports whether any of some files has a CRD.
func (r *Run) defineCRD(files []string, name string) bool {
	return slices.ContainsFunc(files, func(text string) bool {
		return strings.Contains(text, name) && slices.ContainsFunc(r.ParseText(text).Resources, func(o *object.Object) bool { return o.Is(object.CRD) && o.Name == name })
	})
}

// crdUpdate is what comes of applying the chart's CRD.
type crdUpdate struct {
	request cluster.Request
	// after is the CRD as the server would store it. It is nil where there is an obstacle.
	after    *tree.Node
	obstacle string
	loss     crdLoss
}

// tryUpdate has the server try the chart's CRD. adopts gives that the release's marks.
func (p *crdPlanner) tryUpdate(c chartCRD, verb cluster.Verb, adopts bool) crdUpdate {
	goal := c.Whole().Clone()
	goal.Delete("status")
	goal.Get("metadata").Delete("creationTimestamp")
	if c.live != nil {
		if owner := p.otherOwner(c.live); owner != "" {
			return crdUpdate{obstacle: "it is " + owner}
		}
		// Whoever injects the certificate would have to do so again.
		if object.ConversionWebhook(c.live.Root).Get("caBundle") != nil {
			object.ConversionWebhook(goal).Delete("caBundle")
		}
		if adopts || p.Release.HasMarked(c.live) { // an apply would prune its marks
			p.Release.Mark(goal)
		}
		for _, stored := range c.served.StoredVersions {
			if c.definition.Version(stored) == nil {
				return crdUpdate{obstacle: "the chart's drops the version " + stored + ", in which objects may be stored"}
			}
		}
	}
	u := crdUpdate{request: request(verb, c.Located(), goal), after: goal}
	result, rejection := p.Cluster.Result(u.request)
	if rejection != nil {
		return crdUpdate{obstacle: "the server refuses that: " + rejection.String()}
	}
	if result != nil {
		u.after = result.Root
	}
	if c.live != nil {
		u.loss = p.lossByCRD(c.live, u.after)
	}
	// data-loss stops an update of chartshim's own. Once that is accepted, it is made.
	if u.loss.unread != "" || u.loss.what != "" && (verb == cluster.Apply || !p.runs(DataLossName, c.Object)) {
		u.obstacle = cmp.Or(u.loss.unread, u.loss.what)
	}
	return u
}

// apply plans chartshim's own write of a CRD, as Helm.
func (p *crdPlanner) apply(c chartCRD, u crdUpdate, rule, verb, past string) {
	if c.live == nil {
		u.request.Verb = cluster.Create // which fails on one that was made just now
	}
	relied := append(object.ReleasePaths(), object.FieldPath("spec"), object.FieldPath("metadata", "ownerReferences"))
	for _, key := range toolMarks {
		relied = append(relied, object.FieldPath("metadata", "labels", key), object.FieldPath("metadata", "annotations", key))
	}
	op := change.Op{
		Rule: rule, Ref: c.Ref, Verb: verb, Past: past, What: c.String(), Request: &u.request,
		Requires:  append([]change.Precondition{change.Unchanged(c.Located(), c.live, relied...)}, u.loss.read...),
		NewSchema: c.live != nil && len(c.definition.Added(c.served)) > 0 && p.Target.Minor() < 25,
	}
	for _, version := range c.definition.Served() {
		op.Serves = append(op.Serves, engine.Ref{APIVersion: c.definition.Group + "/" + version, Kind: c.definition.Kind})
	}
	p.Ops = append(p.Ops, op)
	p.comes(c, change.Chartshim, u.after)
}

// comes notes that the chart's CRD will be the effective one.
func (p *crdPlanner) comes(c chartCRD, by change.Actor, after *tree.Node) {
	made := &change.Change{Action: change.Create, By: by, Object: c.Object, ClusterScoped: true, Before: c.live, After: cmp.Or(after, c.Whole())}
	if c.live != nil {
		made.Action = change.Update
	}
	p.Changes = append(p.Changes, made)
}

// toolMarks are the labels and annotations with which the common tools mark what they deploy.
var toolMarks = []string{
	"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name", "argocd.argoproj.io/instance", "olm.managed", "kapp.k14s.io/app",
	"addonmanager.kubernetes.io/mode", "argocd.argoproj.io/tracking-id",
}

// otherOwner names whose a CRD is, unless it is this release's, plain Helm's or a person's.
func (r *Run) otherOwner(live *object.Live) string {
	if live.IsOfOtherRelease(r.Release) {
		return "that of " + live.Release().String()
	}
	for _, owner := range live.Owners() {
		return "owned by " + owner.Get("kind").Text() + "/" + owner.Get("name").Text()
	}
	for _, key := range toolMarks {
		if metadata := live.Root.Get("metadata"); metadata.Get("labels", key) != nil || metadata.Get("annotations", key) != nil {
			return "another tool's, by its mark " + key
		}
	}
	for _, m := range live.Managers() {
		if m.Entry.Get("fieldsV1", "f:spec", "f:versions") != nil && m.IsOther() && !strings.HasPrefix(m.Name(), "kubectl") {
			return "managed by " + m.Name()
		}
	}
	return ""
}
