package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Guard looks at the cluster for a bare post-renderer, which knows neither the
// release nor Helm's flags, and writes nothing.
type Guard struct {
	// Repairer's Namespace may be empty.
	Repairer
	Connection *cluster.Connection
	// Driver is HELM_DRIVER.
	Driver string

	releases map[[2]string]objects
}

// CheckDedupes fails where applying a repaired stream would make a live object lose
// an entry that was deduped. Otherwise it returns a line that says what it looked at, if anything.
func (g *Guard) CheckDedupes(ctx context.Context, result *engine.Result) (string, error) {
	repairs := slices.DeleteFunc(slices.Clone(result.Findings), func(f engine.Finding) bool { return !f.Repaired() })
	deduped := slices.DeleteFunc(g.duplicatesIn(repairs), func(id ID) bool { return id.Group != "" || id.hasFixedPods() })
	if len(deduped) == 0 {
		return "", nil
	}
	after, err := g.index("the repaired stream", result.Stream)
	if err != nil {
		return "", err
	}
	var looked, losses []string
	for _, id := range deduped {
		o := after.byID[id]
		if o == nil {
			continue // a hook
		}
		if id.Namespace == "" {
			return "", fmt.Errorf("%s names no namespace, and Helm tells a post-renderer none: give --namespace, so that it can be looked up in %s", id, g.Connection)
		}
		states, err := g.earlierStates(ctx, o)
		if err != nil {
			return "", fmt.Errorf("%s: %w", g.Connection, err)
		}
		place := fmt.Sprintf("%s in namespace %s", id, id.Namespace)
		looked = append(looked, place)
		if risks := atRisk(id, o.root, states...); len(risks) > 0 {
			losses = append(losses, fmt.Sprintf("%s was deployed with more than one %s", place, strings.Join(risks, ", ")))
		}
	}
	if len(losses) > 0 {
		return "", fmt.Errorf("in %s, %s: this upgrade would delete every copy. Upgrade once with `chartshim helm upgrade`, in place of the post-renderer; "+
			"or with --force (Helm 4: --force-replace) and --kube-version in place of --from-cluster", g.Connection, strings.Join(losses, "; "))
	}
	if len(looked) == 0 {
		return "", nil
	}
	return fmt.Sprintf("asked %s, where deduping loses nothing of %s", g.Connection, strings.Join(looked, ", ")), nil
}

// earlierStates returns an object as it is live, as Helm's record has it, and as a
// client-side apply noted it. The next patch is computed from what was last sent, and
// that can have duplicates that the object lacks: a patch never adds one.
func (g *Guard) earlierStates(ctx context.Context, o *object) ([]*tree.Node, error) {
	client, err := g.Connection.Client()
	if err != nil {
		return nil, err
	}
	now, err := readLive(ctx, client, o)
	if err != nil || now == nil {
		return nil, err
	}
	states := []*tree.Node{now.root}
	if name, namespace := now.release(); name != "" && namespace != "" {
		stored, err := g.stored(ctx, client, name, namespace)
		if err != nil {
			return nil, err
		}
		states = append(states, stored.rootOf(o.ID))
	}
	if text := now.annotation(corev1.LastAppliedConfigAnnotation); text != "" {
		// What cannot be read here makes no patch either.
		if applied, err := manifest.Open(o.String(), []byte(text)); err == nil {
			states = append(states, applied.Root)
		}
	}
	return states, nil
}

// stored returns the objects that an upgrade of a release is compared against.
func (g *Guard) stored(ctx context.Context, client *cluster.Client, name, namespace string) (objects, error) {
	key := [2]string{name, namespace}
	if stored, read := g.releases[key]; read {
		return stored, nil
	}
	base, err := g.upgradeBase(ctx, client, name, namespace)
	if err != nil || base == nil {
		return objects{}, err
	}
	if g.releases == nil {
		g.releases = map[[2]string]objects{}
	}
	g.releases[key], err = Repairer{Options: g.Options, Namespace: namespace}.index("the manifest of release "+name, []byte(base.Manifest))
	return g.releases[key], err
}

func (g *Guard) upgradeBase(ctx context.Context, client *cluster.Client, name, namespace string) (*Revision, error) {
	store, err := release.NewStore(client, namespace, g.Driver)
	if err != nil {
		return nil, nil //nolint:nilerr // with records out of reach, the live object is all there is to go by
	}
	rel, err := store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	return ReadRevision(rel.UpgradeBase())
}
