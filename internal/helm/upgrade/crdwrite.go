package upgrade

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/retry"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// CRDWrite is the write that creates, updates or adopts a CRD, by a server-side apply as Helm.
type CRDWrite struct {
	chartCRD
	verb, past string
	// release and namespace are set for an adoption.
	release, namespace string
}

func (c *CRDWrite) String() string { return c.verb + " " + c.object.String() }

func (c *CRDWrite) goal() *tree.Node {
	goal := c.whole().Clone()
	goal.Delete("status")
	goal.Get("metadata").Delete("creationTimestamp")
	// Whoever injects the certificate would have to do so again.
	if clientConfig := []string{"spec", "conversion", "webhook", "clientConfig"}; c.now != nil && c.now.root.Get(clientConfig...).Get("caBundle") != nil {
		goal.Get(clientConfig...).Delete("caBundle")
	}
	if c.release != "" {
		markKept(goal)
		markAsOf(goal, c.release, c.namespace)
	} else if c.now != nil && c.now.annotation(adoptedAnnotation) != "" { // an apply would prune its marks
		markKept(goal)
		name, namespace := c.now.release()
		markAsOf(goal, name, namespace)
	}
	return goal
}

func (c *CRDWrite) question(verb Verb) Question { return c.dryRun(verb, c.goal().JSON()) }

func markAsOf(root *tree.Node, release, namespace string) {
	root.Ensure("metadata", "labels").Set(managedByLabel, tree.String(managedByHelm))
	root.Ensure("metadata", "annotations").Put(tree.F(releaseNameAnnotation, tree.String(release)), tree.F(releaseNamespaceAnnotation, tree.String(namespace)))
}

func (c *CRDWrite) write(ctx context.Context, w *Writer) (string, error) {
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.send(ctx, w) }); err != nil {
		return "", fmt.Errorf("cannot %s: %w", c, err)
	}
	if w.trial {
		return "", nil
	}
	return c.past + " " + c.object.String(), w.await(ctx, "the cluster to serve "+c.Name, func(ctx context.Context) (bool, error) {
		for _, version := range c.definition.Served() {
			if serves, err := w.Client.Discovers(ctx, c.definition.Group+"/"+version, c.definition.Kind); !serves {
				return false, err
			}
		}
		return true, nil
	})
}

// send applies the CRD only over the spec that the plan judged.
func (c *CRDWrite) send(ctx context.Context, w *Writer) (err error) {
	fresh := *c
	if fresh.now, err = readLive(ctx, w.Client, c.object); err != nil {
		return err
	}
	if fresh.now == nil { // not by force, so that one made just now is a conflict
		_, err = w.send(ctx, c.object, fresh.question(apply).request)
		return err
	}
	if c.now == nil || !tree.Equal(c.now.root.Get("spec"), fresh.now.root.Get("spec")) {
		if fresh.served, err = crd.Parse(fresh.now.root); err != nil {
			return err
		}
		if fresh.differs() {
			return errors.New("someone else has changed it since it was checked; run the command again")
		}
		if c.release == "" { // another release has written the same, and an apply would prune its marks
			return nil
		}
	}
	goal := fresh.goal()
	goal.Get("metadata").Set("resourceVersion", fresh.now.root.Get("metadata", "resourceVersion"))
	_, err = w.send(ctx, c.object, c.dryRun(forcedApply, goal.JSON()).request)
	return err
}
