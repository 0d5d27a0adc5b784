package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// onEachNew calls react for each object of a watch until it is stopped. After an error
// it watches anew, which starts with all objects.
func onEachNew[Object any](c *Cluster, watch string, react func(context.Context, Object) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	follow := func() {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+watch, nil)
		response, err := c.Do(request)
		if err != nil {
			return
		}
		defer response.Body.Close()
		for events := json.NewDecoder(response.Body); ; {
			var event struct {
				Type   string
				Object Object
			}
			if events.Decode(&event) != nil || event.Type == "ADDED" && react(ctx, event.Object) != nil {
				return
			}
		}
	}
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			follow()
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// patchStatus takes no refusal for an error: an object that is gone by now needs no status.
func (c *Cluster) patchStatus(ctx context.Context, namespace, resource, name, patch string) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPatch, c.URL+"/api/v1/namespaces/"+namespace+"/"+resource+"/"+name+"/status", strings.NewReader(patch))
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
