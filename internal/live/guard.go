package live

import (
	"context"
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/transforms"
)

// Guard fails where applying a repaired stream would make a live object lose an
// entry that was deduped. namespace is for objects that name none, and may be
// empty; driver is HELM_DRIVER. Otherwise it returns a line that says what it
// looked at, if anything.
func Guard(ctx context.Context, connection *cluster.Connection, namespace, driver string, target *capabilities.Target, options transforms.Options, result *transforms.Result) (string, error) {
	var deduped []ID
	for _, finding := range result.Findings {
		if id := Of(finding, namespace); IsDuplicate(finding) && finding.Outcome != transforms.Unfixed && id.Group == "" && !id.Frozen() {
			deduped = append(deduped, id)
		}
	}
	if len(deduped) == 0 {
		return "", nil
	}
	split, err := manifest.Split("the repaired stream", result.Stream, manifest.Limits(options.Limits))
	if err != nil {
		return "", err
	}
	objects, err := Index(split, namespace)
	if err != nil {
		return "", err
	}
	client, err := cluster.NewClient(connection.Config)
	if err != nil {
		return "", err
	}
	asked := &senders{Cluster: Cluster{Client: client, Target: target, Options: options}, driver: driver, releases: map[[2]string]map[ID]Object{}}
	var looked, losses []string
	for _, id := range deduped {
		object, ok := objects[id]
		if !ok {
			continue // a hook, or seen already
		}
		delete(objects, id)
		if id.Namespace == "" {
			return "", fmt.Errorf("%s names no namespace, and Helm tells a post-renderer none: give --namespace, so that it can be looked up in %s", id, connection)
		}
		snapshot, err := asked.Look(ctx, id, object.APIVersion)
		if err != nil {
			return "", fmt.Errorf("%s: %w", connection, err)
		}
		place := fmt.Sprintf("%s in namespace %s", id, id.Namespace)
		looked = append(looked, place)
		if snapshot == nil {
			continue
		}
		sent, err := asked.sent(ctx, snapshot)
		if err != nil {
			return "", fmt.Errorf("%s: %w", connection, err)
		}
		if risks := AtRisk(id, object.Root, append(sent, snapshot.Now)...); len(risks) > 0 {
			losses = append(losses, fmt.Sprintf("%s was deployed with more than one %s", place, strings.Join(risks, ", ")))
		}
	}
	if len(losses) > 0 {
		return "", fmt.Errorf("in %s, %s: this upgrade would delete every copy. Upgrade once with `chartshim helm upgrade`, in place of the post-renderer; "+
			"or with --force (Helm 4: --force-replace) and --kube-version in place of --from-cluster", connection, strings.Join(losses, "; "))
	}
	if len(looked) == 0 {
		return "", nil
	}
	return fmt.Sprintf("asked %s, where deduping loses nothing of %s", connection, strings.Join(looked, ", ")), nil
}
