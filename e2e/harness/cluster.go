package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Cluster is a real etcd and kube-apiserver, with no nodes and no controllers.
type Cluster struct {
	// URL is the server's, and Token an administrator's.
	URL, Token string
	// Kubeconfig is the path of a file with one context, "e2e".
	Kubeconfig string
	// Version is the release that runs now, such as "1.34".
	Version string

	servers
	namespaces atomic.Int32
}

var shared = struct {
	sync.Mutex
	clusters map[string]*Cluster
}{clusters: map[string]*Cluster{}}

// Shared returns the one cluster that all tests with the same arguments use, so
// keep to a Namespace. version is a release in .ci/tools.txt, such as "1.34". It
// serves its default APIs, unless flags for kube-apiserver say otherwise. A test that
// changes anything there outside its namespace, such as a CRD, must not be parallel.
func Shared(t testing.TB, version string, flags ...string) *Cluster {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	key := version + " " + strings.Join(flags, " ")
	if shared.clusters[key] == nil {
		folder, err := os.MkdirTemp(scratch, "cluster-")
		Check(t, err)
		cluster := &Cluster{}
		defer func() {
			if shared.clusters[key] == nil {
				cluster.stop()
			}
		}()
		cluster.start(t, folder, version, flags)
		shared.clusters[key] = cluster
	}
	return shared.clusters[key]
}

func stopShared() {
	for _, cluster := range shared.clusters {
		cluster.stop()
	}
}

// Start is Shared for a cluster of the test's own, which stops when the test ends.
func Start(t testing.TB, version string, flags ...string) *Cluster {
	t.Helper()
	folder := t.TempDir()
	cluster := &Cluster{}
	t.Cleanup(cluster.stop)
	cluster.start(t, folder, version, flags)
	return cluster
}

// Upgrade replaces the API server of a cluster from Start, keeping its address and data.
func (c *Cluster) Upgrade(t testing.TB, version string, flags ...string) {
	t.Helper()
	c.apiServer.Kill()
	c.startAPIServer(t, version, flags)
}

// Command prepares a program whose KUBECONFIG is the cluster's.
func (c *Cluster) Command(t testing.TB, program string, args ...string) *Cmd {
	return Command(t, program, args...).Env("KUBECONFIG=" + c.Kubeconfig)
}

// Kubectl prepares kubectl.
func (c *Cluster) Kubectl(t testing.TB, args ...string) *Cmd {
	t.Helper()
	return c.Command(t, Tool(t, "kubectl", "kubectl"), args...).
		Env("KUBECACHEDIR=" + filepath.Join(c.folder, "kubectl-"+c.Version))
}

// Namespace creates a namespace, and returns its name.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test-", c.namespaces.Add(1))
	c.Kubectl(t, "create", "namespace", name).OK()
	return name
}
