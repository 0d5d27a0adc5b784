package live

import (
	"context"
	"fmt"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// senders finds what was last sent for live objects. The next patch is computed from
// that, and it can have duplicates that the object lacks: a patch never adds one.
type senders struct {
	Cluster
	// driver is HELM_DRIVER.
	driver   string
	releases map[[2]string]map[ID]Object
}

// sent returns an object as Helm's record has it, and as a client-side apply noted it.
func (s *senders) sent(ctx context.Context, snapshot *Snapshot) ([]*tree.Node, error) {
	var states []*tree.Node
	if name, namespace := snapshot.Release(); name != "" && namespace != "" {
		key := [2]string{name, namespace}
		if _, read := s.releases[key]; !read {
			objects, err := s.stored(ctx, name, namespace)
			if err != nil {
				return nil, err
			}
			s.releases[key] = objects
		}
		states = append(states, s.releases[key][snapshot.ID].Root)
	}
	if text := snapshot.annotation("kubectl.kubernetes.io/last-applied-configuration"); text != "" {
		// What cannot be read here makes no patch either.
		if applied, err := manifest.Open(snapshot.ID.String(), []byte(text)); err == nil {
			states = append(states, applied.Root)
		}
	}
	return states, nil
}

// stored returns the objects that an upgrade of a release is compared against.
func (s *senders) stored(ctx context.Context, name, namespace string) (map[ID]Object, error) {
	store, err := release.NewStore(s.Client, namespace, s.driver)
	if err != nil {
		return nil, nil //nolint:nilerr // with records out of reach, the live object is all there is to go by
	}
	rel, err := store.Read(ctx, name)
	if err != nil || rel.UpgradeBase() == nil {
		return nil, err
	}
	content, err := rel.UpgradeBase().Content()
	if err != nil {
		return nil, err
	}
	split, err := manifest.Split(fmt.Sprintf("the manifest of release %s", name), []byte(content.Manifest), manifest.Limits(s.Options.Limits))
	if err != nil {
		return nil, err
	}
	return Index(split, namespace)
}
