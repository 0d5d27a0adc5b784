package postrender

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Pipe is a stream that any tool may apply, to a cluster that the user has named.
type Pipe struct {
	*Cluster
	Options rules.Options
}

// Check returns what `chartshim helm` would find in the cluster for a stream. Unless the release is named,
// it takes that from the marks on the live objects, and Helm's flags to be the default ones.
func (p Pipe) Check(ctx context.Context, stream []byte) (*engine.Result, error) {
	in := plan.Input{
		Action: action.Action{Operation: action.Upgrade, Install: true}, Sight: checks.Sight{ReadOnly: true, NoHelm: true},
		Target: p.Target, Options: p.Options, Chart: &action.Rendered{Chart: p.Options.Chart, Stream: string(stream)},
	}
	if IsFromHelm4(stream) {
		in.ServerSide = action.ServerSideAuto
	}
	objects, err := object.Parser{Namespace: p.Namespace, Limits: p.Options.Limits}.Parse(engine.File{Name: action.StreamName, Text: stream})
	if err != nil {
		return nil, err
	}
	var stored *release.Release
	lives := snapshot.New(ctx, snapshot.Of(p.Client, nil))
	if in.Release = p.releaseOf(lives, objects); in.Release.Name != "" {
		// With records out of reach, the live objects are all there is to go by.
		if store, err := release.NewStore(p.Client, in.Release.Namespace, p.Driver); err == nil {
			if stored, err = store.Read(ctx, in.Release.Name); err == nil {
				in.History = stored.History
			} else if !apierrors.IsForbidden(err) {
				return nil, err
			}
		}
	}
	known := snapshot.New(ctx, snapshot.Of(p.Client, stored))
	built, err := plan.Build(in, known)
	if err != nil {
		return nil, err
	}
	plan.Observe(in, known)
	return p.liveFindings(built, lives, objects)
}

// releaseOf returns the release that has marked most of the stream's objects. Its name is empty if none has.
func (p Pipe) releaseOf(lives *snapshot.Snapshot, objects object.Set) object.Release {
	counts, most := map[object.Release]int{}, object.Release{Namespace: p.Namespace}
	for _, owner := range snapshot.Map(objects.Resources, func(o *object.Object) object.Release {
		if live, _ := lives.Get(o.Located()); live != nil {
			return live.Release()
		}
		return object.Release{}
	}) {
		if owner.Name != "" && cmp.Or(p.Namespace, owner.Namespace) == owner.Namespace && cmp.Or(p.Options.Release, owner.Name) == owner.Name {
			if counts[owner]++; counts[owner] > counts[most] {
				most = owner
			}
		}
	}
	return most
}

// liveFindings leaves out what the rules find with no cluster.
func (p Pipe) liveFindings(built *plan.Plan, lives *snapshot.Snapshot, objects object.Set) (*engine.Result, error) {
	result := &engine.Result{Warnings: built.Warnings}
	isUnplaced := func(o *object.Object) bool {
		where := lives.Read(cluster.Request{Verb: cluster.Get, Ref: o.Located()})
		return o.Namespace == "" && built.Action.Release.Namespace == "" && where.Resource != "" && !where.ClusterScoped
	}
	for _, f := range built.Findings {
		if f.Line == 0 && f.Entry == "" {
			result.Tell(f)
		}
		if o := objects.Get(object.IDOf(f.Ref, p.Namespace)); duplicates.OfList(f) && f.Repaired() && o != nil && o.Group == "" && !o.HasFixedPods() && isUnplaced(o) {
			return nil, fmt.Errorf("%s names no namespace, and a pipe tells none: give --namespace, so that it can be looked up in the cluster", o)
		}
	}
	if slices.ContainsFunc(objects.Resources, isUnplaced) {
		result.Warnings = append(result.Warnings, "objects that name no namespace were not tried on the cluster: give --namespace")
	}
	return result, nil
}
