package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Helm is one of the two pinned Helms, with a home and a namespace of its own.
type Helm struct {
	// Major is 3 or 4.
	Major int
	// Binary is the program's path.
	Binary string
	// Namespace is where its commands work. It is empty without a cluster.
	Namespace string

	t         testing.TB
	cluster   *Cluster
	home      string
	hasPlugin bool
}

// NewHelm returns Helm 3 or 4. cluster may be nil.
func NewHelm(t testing.TB, major int, cluster *Cluster) *Helm {
	t.Helper()
	helm := &Helm{Major: major, Binary: Tool(t, fmt.Sprint("helm", major), "helm"), t: t, cluster: cluster, home: t.TempDir()}
	if cluster != nil {
		helm.Namespace = cluster.Namespace(t)
	}
	return helm
}

// EachHelm runs a subtest for Helm 3 and one for Helm 4. cluster may be nil.
func EachHelm(t *testing.T, cluster *Cluster, test func(t *testing.T, helm *Helm)) {
	t.Helper()
	for _, major := range []int{3, 4} {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) { test(t, NewHelm(t, major, cluster)) })
	}
}

// Major3 returns Helm 3 in the same namespace, to make the releases that users bring along.
func (h *Helm) Major3() *Helm {
	old := NewHelm(h.t, 3, nil)
	old.cluster, old.Namespace = h.cluster, h.Namespace
	return old
}

// Program prepares any program with this Helm's home, cluster, namespace and HELM_BIN.
func (h *Helm) Program(program string, args ...string) *Cmd {
	command := Command(h.t, program, args...).Env("HOME="+h.home, "HELM_BIN="+h.Binary)
	if h.cluster != nil {
		command.Env("KUBECONFIG="+h.cluster.Kubeconfig, "HELM_NAMESPACE="+h.Namespace)
	}
	return command
}

// Command prepares plain Helm.
func (h *Helm) Command(args ...string) *Cmd { return h.Program(h.Binary, args...) }

// Wrapped prepares `chartshim helm`.
func (h *Helm) Wrapped(args ...string) *Cmd {
	h.t.Helper()
	return h.Program(Chartshim(h.t), "helm").With(args...)
}

// Kubectl prepares kubectl in this Helm's namespace.
func (h *Helm) Kubectl(args ...string) *Cmd {
	h.t.Helper()
	return h.cluster.Kubectl(h.t, "--namespace="+h.Namespace).With(args...)
}

// PostRenderer returns Helm's flags for chartshim with these arguments as its
// post-renderer. For Helm 4 it first installs the plugin.
func (h *Helm) PostRenderer(args ...string) []string {
	h.t.Helper()
	flags := []string{"--post-renderer=" + Chartshim(h.t)}
	if h.Major == 4 {
		h.installPlugin()
		flags = []string{"--post-renderer=chartshim"}
	}
	for _, arg := range args {
		flags = append(flags, "--post-renderer-args="+arg)
	}
	return flags
}

func (h *Helm) installPlugin() {
	h.t.Helper()
	if h.hasPlugin {
		return
	}
	folder := h.t.TempDir()
	Check(h.t, os.CopyFS(folder, os.DirFS(Path("deploy/helm-plugin"))))
	Check(h.t, os.Symlink(Chartshim(h.t), filepath.Join(folder, "chartshim")))
	h.Command("plugin", "install", folder).OK()
	h.hasPlugin = true
}
