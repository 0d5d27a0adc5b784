package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/retry"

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
	if c.now != nil && webhookOf(c.now.root).Get("caBundle") != nil {
		webhookOf(goal).Delete("caBundle")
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

// webhookOf returns how the server reaches a CRD's conversion webhook, in v1 or v1beta1.
func webhookOf(root *tree.Node) *tree.Node {
	conversion := root.Get("spec", "conversion")
	return cmp.Or(conversion.Get("webhook", "clientConfig"), conversion.Get("webhookClientConfig"))
}

func markAsOf(root *tree.Node, release, namespace string) {
	root.Ensure("metadata", "labels").Set(managedByLabel, tree.String(managedByHelm))
	root.Ensure("metadata", "annotations").Put(tree.F(releaseNameAnnotation, tree.String(release)), tree.F(releaseNamespaceAnnotation, tree.String(namespace)))
}

func (c *CRDWrite) write(ctx context.Context, w *Writer) (string, error) {
	done := c.past + " " + c.object.String()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.send(ctx, w) })
	if errors.Is(err, errWrittenMeanwhile) {
		done = "left " + c.object.String() + " as it is, since " + err.Error()
	} else if err != nil {
		return "", fmt.Errorf("cannot %s: %w", c, err)
	}
	if w.trial {
		return "", nil
	}
	return done, w.await(ctx, "the cluster to serve "+c.Name, func(ctx context.Context) (bool, error) {
		for _, version := range c.definition.Served() {
			if serves, err := w.Client.Discovers(ctx, c.definition.Group+"/"+version, c.definition.Kind); !serves {
				return false, err
			}
		}
		return true, nil
	})
}

var errWrittenMeanwhile = errors.New("someone else has just written the same")

// send applies the CRD only over the spec and the owner that the plan judged.
func (c *CRDWrite) send(ctx context.Context, w *Writer) (err error) {
	fresh := *c
	if fresh.now, err = readLive(ctx, w.Client, c.object); err != nil {
		return err
	}
	if fresh.now == nil { // not by force, so that one made just now is a conflict
		_, err = w.send(ctx, c.object, fresh.question(apply).request)
		return err
	}
	goal, now := fresh.goal(), fresh.now.root
	if c.now == nil || !tree.Equal(judgedSpec(c.now), judgedSpec(fresh.now)) || c.now.otherOwner(w.Name, w.Namespace) != fresh.now.otherOwner(w.Name, w.Namespace) {
		if states(goal.Get("metadata"), now.Get("metadata")) && states(goal.Get("spec"), now.Get("spec")) {
			return errWrittenMeanwhile
		}
		return errors.New("someone else has changed it since it was checked; run the command again")
	}
	goal.Get("metadata").Set("resourceVersion", now.Get("metadata", "resourceVersion"))
	_, err = w.send(ctx, c.object, c.dryRun(forcedApply, goal.JSON()).request)
	return err
}

// judgedSpec leaves out the certificate, which its injector may renew at any time.
func judgedSpec(now *live) *tree.Node {
	root := now.root.Clone()
	webhookOf(root).Delete("caBundle")
	return root.Get("spec")
}
