package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// Foresee returns what `chartshim helm` would find in the cluster for a repaired stream.
// Unless the release is named, it takes that from the marks on the live objects, and
// Helm's flags to be the default ones.
func (g *Guard) Foresee(ctx context.Context, stream []byte) (*engine.Result, error) {
	client, err := g.Connection.Client()
	if err != nil {
		return nil, err
	}
	step := &Step{Repairer: g.Repairer, Operation: Install, Next: stream, Observing: true, HelmMajor: 3}
	// The other rules have run, and nothing is replaced from here.
	step.Options = g.Options.Only(liverules.OwnershipName, liverules.FieldConflictName, liverules.ImmutableFieldName, liverules.ServerRefusalName,
		liverules.DestructiveHookName, liverules.PodSecurityName)
	if bytes.Contains(stream, []byte(engine.Helm4SourceAnnotation)) {
		step.HelmMajor, step.Method = 4, Apply
	}
	after, err := g.index(exec.StreamName, stream)
	if err != nil {
		return nil, err
	}
	snapshot := NewSnapshot()
	if err := g.findRelease(ctx, client, step, after, snapshot); err != nil {
		return nil, fmt.Errorf("%s: %w", g.Connection, err)
	}
	plan, err := step.Read(ctx, client, snapshot)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", g.Connection, err)
	}
	result := &plan.Live
	for i, f := range result.Findings {
		if f.Repaired() {
			result.Findings[i].Outcome, result.Findings[i].Message = engine.Unfixed, "Helm would fail on it; upgrade with `chartshim helm`, which reports: "+f.Message
		}
	}
	if g.Namespace == "" && slices.ContainsFunc(after.inOrder, func(o *object) bool {
		resource, _ := client.Locate(ctx, o.apiVersion, o.Kind)
		return o.Namespace == "" && resource != nil && resource.Namespaced
	}) {
		result.Warnings = append(result.Warnings, "objects that name no namespace were not tried on the cluster: give --namespace")
	}
	return result, nil
}

// findRelease gives a step the release that has marked most of the stream's objects, if any has.
func (g *Guard) findRelease(ctx context.Context, client *cluster.Client, step *Step, after objects, snapshot *Snapshot) error {
	lives, err := snapshot.readLives(ctx, client, after.inOrder)
	if err != nil {
		return err
	}
	counts, most := map[[2]string]int{}, [2]string{}
	for _, now := range lives {
		if name, namespace := now.release(); name != "" && cmp.Or(g.Namespace, namespace) == namespace && cmp.Or(g.Options.Release, name) == name {
			if counts[[2]string{name, namespace}]++; counts[[2]string{name, namespace}] > counts[most] {
				most = [2]string{name, namespace}
			}
		}
	}
	if most[0] == "" {
		return nil
	}
	from, err := g.upgradeBase(ctx, client, most[0], most[1])
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	step.Release, step.Namespace = most[0], most[1]
	if from != nil {
		step.Operation, step.From = Upgrade, from
		if !from.ServerSide() {
			step.Method = Patch
		}
	}
	return nil
}
