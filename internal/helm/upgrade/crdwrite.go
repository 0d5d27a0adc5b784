package upgrade

import (
	"context"
	"fmt"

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

func (c *CRDWrite) question(verb Verb) Question {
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
	return c.dryRun(verb, goal.JSON())
}

func markAsOf(root *tree.Node, release, namespace string) {
	root.Ensure("metadata", "labels").Set(managedByLabel, tree.String(managedByHelm))
	root.Ensure("metadata", "annotations").Put(tree.F(releaseNameAnnotation, tree.String(release)), tree.F(releaseNamespaceAnnotation, tree.String(namespace)))
}

func (c *CRDWrite) write(ctx context.Context, w *Writer) (string, error) {
	if _, err := w.send(ctx, c.object, c.question(forcedApply).request); err != nil {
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
