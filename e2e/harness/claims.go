package harness

import (
	"context"
	"testing"
)

// BindClaims marks each new PVC as bound until the test ends, in place of a provisioner.
func (c *Cluster) BindClaims(t testing.TB) {
	t.Helper()
	type claim struct {
		Metadata struct{ Name, Namespace string }
		Status   struct{ Phase string }
	}
	t.Cleanup(onEachNew(c, "/api/v1/persistentvolumeclaims?watch=true", func(ctx context.Context, pvc claim) error {
		if pvc.Status.Phase != "Pending" {
			return nil
		}
		return c.patchStatus(ctx, pvc.Metadata.Namespace, "persistentvolumeclaims", pvc.Metadata.Name, `{"status":{"phase":"Bound","capacity":{"storage":"1Gi"}}}`)
	}))
}
