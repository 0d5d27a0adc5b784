package harness

import (
	"context"
	"sync"
	"testing"
	"time"
)

var controlled = struct {
	sync.Mutex
	stops map[*Cluster]func()
}{stops: map[*Cluster]func(){}}

// MainWithControllers is Main for a package that calls SharedWithControllers.
func MainWithControllers(m *testing.M) {
	defer func() {
		for _, stop := range controlled.stops {
			stop()
		}
	}()
	Main(m)
}

// SharedWithControllers is Shared, with the controllers and the stand-in for a kubelet of
// StartWithControllers. From then on, the package's Shared of that version has them too.
func SharedWithControllers(t testing.TB, version string) *Cluster {
	t.Helper()
	c := Shared(t, version)
	controlled.Lock()
	defer controlled.Unlock()
	if controlled.stops[c] != nil {
		return c
	}
	manager := c.launch(t, Tool(t, "kubernetes-"+c.Version, "kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir="+c.file("flex"),
		"--controllers=deployment,replicaset,statefulset,job,garbagecollector,namespace,pvc-protection,pv-protection",
		"--kube-api-qps=200", "--kube-api-burst=400")

	ctx, cancel := context.WithCancel(context.Background())
	var kubelet sync.WaitGroup
	kubelet.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			c.watchPendingPods(ctx)
		}
	})
	controlled.stops[c] = func() {
		cancel()
		kubelet.Wait()
		manager.Kill()
	}
	return c
}
