package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"
)

// BindClaims marks each new PVC as bound until the test ends, in place of a provisioner.
func (c *Cluster) BindClaims(t testing.TB) {
	t.Helper()
	ctx, client, done := t.Context(), c.Client(t), make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			c.watchClaims(ctx, client)
		}
	}()
	t.Cleanup(func() { <-done })
}

// watchClaims returns when the watch ends. The next one starts with all claims.
func (c *Cluster) watchClaims(ctx context.Context, client *http.Client) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/api/v1/persistentvolumeclaims?watch=true", nil)
	response, err := client.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	for events := json.NewDecoder(response.Body); ; {
		var event struct {
			Type   string
			Object struct {
				Metadata struct{ Name, Namespace string }
				Status   struct{ Phase string }
			}
		}
		if events.Decode(&event) != nil {
			return
		}
		if claim := event.Object; event.Type == "ADDED" && claim.Status.Phase == "Pending" {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPatch,
				c.URL+"/api/v1/namespaces/"+claim.Metadata.Namespace+"/persistentvolumeclaims/"+claim.Metadata.Name+"/status",
				strings.NewReader(`{"status":{"phase":"Bound","capacity":{"storage":"1Gi"}}}`))
			request.Header.Set("Content-Type", "application/merge-patch+json")
			answer, err := client.Do(request)
			if err != nil {
				return
			}
			answer.Body.Close() // a claim that is gone by now needs no status
		}
	}
}
