package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// CRDWrite is the write that creates, updates or adopts a CRD, by a server-side apply as Helm.
type CRDWrite struct {
	chartCRD
	verb, past string
	// release and namespace are set for an adoption.
	release, namespace string
	// widensOpenAPI says that Helm will check new fields against the published schema, as it does before 1.25.
	widensOpenAPI bool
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
	var published []byte
	if c.widensOpenAPI && !w.trial {
		published, _ = w.Client.Get(ctx, openAPIPath) // Helm tells if that cannot be read
	}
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
	if published != nil {
		awaitNewOpenAPI(ctx, w.Client, published)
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

const openAPIPath = "/openapi/v2"

// awaitNewOpenAPI does not insist: the document lags by a second, but not every change of a CRD shows in it.
func awaitNewOpenAPI(ctx context.Context, client *cluster.Client, old []byte) {
	_ = wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 5*time.Second, false, func(ctx context.Context) (bool, error) {
		published, err := client.Get(ctx, openAPIPath)
		return !bytes.Equal(published, old), err
	})
}
