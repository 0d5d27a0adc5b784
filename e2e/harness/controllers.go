package harness

import (
	"context"
	"fmt"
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
	t.Cleanup(c.runControllers(t))
	return c
}

func (c *Cluster) runControllers(t testing.TB) (stop func()) {
	t.Helper()
	manager := c.launch(t, Tool(t, "kubernetes-"+c.Version, "kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir="+c.file("flex"),
		"--controllers=deployment,replicaset,statefulset,daemonset,job,garbagecollector,namespace,pvc-protection,pv-protection",
		"--kube-api-qps=200", "--kube-api-burst=400")
	stopKubelet := onEachNew(c, "/api/v1/pods?watch=true&fieldSelector=status.phase%3DPending", c.markStarted)
	return func() {
		stopKubelet()
		manager.Kill()
	}
}

type pendingPod struct {
	Metadata struct {
		Name, Namespace, UID string
		OwnerReferences      []struct{ Kind string }
	}
	Spec struct{ Containers []struct{ Image string } }
}

func (c *Cluster) markStarted(ctx context.Context, pod pendingPod) error {
	if pod.Spec.Containers[0].Image == StuckImage {
		return nil
	}
	phase, ready := "Running", "True"
	if owners := pod.Metadata.OwnerReferences; len(owners) > 0 && owners[0].Kind == "Job" {
		phase, ready = "Succeeded", "False"
	}
	patch := fmt.Sprintf(`{"metadata":{"uid":%q},"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`,
		pod.Metadata.UID, phase, ready, time.Now().UTC().Format(time.RFC3339))
	return c.patchStatus(ctx, pod.Metadata.Namespace, "pods", pod.Metadata.Name, patch)
}
