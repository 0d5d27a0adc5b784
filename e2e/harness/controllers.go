package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// StuckImage keeps a pod whose first container has it pending for ever.
const StuckImage = "stuck"

// StartWithControllers is Start, with the real workload controllers and garbage collector.
// In place of a kubelet, each new pod is marked ready, and a Job's pod succeeded. Nothing runs.
func StartWithControllers(t testing.TB, version string) *Cluster {
	t.Helper()
	c := Start(t, version)
	manager := c.launch(t, Tool(t, "kubernetes-"+c.Version, "kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir="+c.file("flex"),
		"--controllers=deployment,replicaset,statefulset,daemonset,job,garbagecollector,namespace,pvc-protection",
		"--kube-api-qps=200", "--kube-api-burst=400")
	t.Cleanup(manager.Kill)

	ctx, done := t.Context(), make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			c.watchPendingPods(ctx)
		}
	}()
	t.Cleanup(func() { <-done })
	return c
}

type pendingPod struct {
	Metadata struct {
		Name, Namespace, UID string
		OwnerReferences      []struct{ Kind string }
	}
	Spec struct{ Containers []struct{ Image string } }
}

// watchPendingPods returns when the watch ends. The next one starts with all that are still pending.
func (c *Cluster) watchPendingPods(ctx context.Context) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/api/v1/pods?watch=true&fieldSelector=status.phase%3DPending", nil)
	response, err := c.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	for events := json.NewDecoder(response.Body); ; {
		var event struct {
			Type   string
			Object pendingPod
		}
		if events.Decode(&event) != nil {
			return
		}
		if event.Type == "ADDED" && event.Object.Spec.Containers[0].Image != StuckImage && c.markStarted(ctx, event.Object) != nil {
			return
		}
	}
}

func (c *Cluster) markStarted(ctx context.Context, pod pendingPod) error {
	phase, ready := "Running", "True"
	if owners := pod.Metadata.OwnerReferences; len(owners) > 0 && owners[0].Kind == "Job" {
		phase, ready = "Succeeded", "False"
	}
	patch := fmt.Sprintf(`{"metadata":{"uid":%q},"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`,
		pod.Metadata.UID, phase, ready, time.Now().UTC().Format(time.RFC3339))
	request, _ := http.NewRequestWithContext(ctx, http.MethodPatch,
		c.URL+"/api/v1/namespaces/"+pod.Metadata.Namespace+"/pods/"+pod.Metadata.Name+"/status", strings.NewReader(patch))
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close() // a pod that is gone by now needs no status
}
