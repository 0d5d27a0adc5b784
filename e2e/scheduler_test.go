package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// A stream that a real kube-scheduler refuses must, once repaired, make it lead,
// pass its probe and pack pods, with only the rights of its own account.
func TestSchedulerWorksAfterRepair(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"1.25", "1.29", "1.34"} {
		t.Run(release, func(t *testing.T) {
			s := newSchedulerRig(t, release)

			broken := s.start(s.stream)
			harness.Eventually(t, "the unrepaired scheduler to end", broken.Exited)
			if !strings.Contains(broken.Output(), "unknown flag: --address") {
				t.Fatalf("the unrepaired scheduler ended with\n%s", broken.Output())
			}

			denied := s.start(s.repair("--disable=scheduler-rbac"))
			harness.Eventually(t, "a denial", func() bool { return denied.Exited() || strings.Contains(denied.Output(), "is forbidden") })
			if denied.Exited() || s.leader() != "" {
				t.Fatalf("without its rights, the scheduler should run and not lead:\n%s", denied.Output())
			}
			denied.Kill()

			scheduler := s.start(s.repair())
			harness.Eventually(t, "the Lease", func() bool { return scheduler.Exited() || s.leader() != "" })
			if scheduler.Exited() {
				t.Fatalf("the repaired scheduler ended:\n%s", scheduler.Output())
			}
			s.checkProbe()
			if nodes := s.place("packer"); len(nodes) != 1 {
				t.Errorf("the packing profile used the nodes %v, want one", nodes)
			}
			if nodes := s.place("spreader"); len(nodes) < 2 {
				t.Errorf("the default profile used only %v, so packing proves nothing", nodes)
			}
			if strings.Contains(scheduler.Output(), "is forbidden") {
				t.Errorf("the repaired scheduler lacks a right:\n%s", scheduler.Output())
			}
		})
	}
}

// Each config that the rule's cases convert for 1.34 must be one that 1.34 loads.
func TestSchedulerLoadsConvertedConfigs(t *testing.T) {
	t.Parallel()
	// The scheduler wants a server's address, though it only writes its config out.
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, name := range []string{"v1alpha1", "algorithm-source", "scorers", "heavy-resources", "removed-plugins", "bumped-version", "json", "repeated-key"} {
		t.Run(name, func(t *testing.T) {
			archive, err := os.ReadFile(harness.Path("testdata/rules/scheduler-config/" + name + ".txtar"))
			harness.Check(t, err)
			_, stream, _ := strings.Cut(string(archive), "-- in.yaml --\n")
			stream, _, _ = strings.Cut(stream, "-- out.yaml --\n")
			// The case has a plugin that is not built in.
			stream = strings.ReplaceAll(stream, "name: Gang", "name: VolumeBinding")

			load := func(stream string) *harness.Cmd {
				config := harness.Command(t, harness.Tool(t, "yq", "yq"), `select(di == 0) | (select(.kind == "ConfigMap") | .data[]) // .`).Stdin(stream).OK()
				return harness.Command(t, harness.Tool(t, "kubernetes-1.34", "kube-scheduler"),
					"--config=config.yaml", "--write-config-to=loaded.yaml", "--secure-port=0", "--master="+server.URL).
					Dir(harness.Files(t, map[string]string{"config.yaml": config}))
			}
			load(stream).Fails()
			load(harness.Command(t, harness.Chartshim(t), "--kube-version=1.34").Stdin(stream).OK()).OK()
		})
	}
}

// schedulerRig stands in for the kubelet, on a cluster with three empty nodes.
type schedulerRig struct {
	t                 *testing.T
	cluster           *harness.Cluster
	namespace, stream string
}

func newSchedulerRig(t *testing.T, release string) *schedulerRig {
	s := &schedulerRig{t: t, cluster: harness.Start(t, release)}
	s.namespace = s.cluster.Namespace(t)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	listener.Close()
	stream, err := os.ReadFile(harness.Path("e2e/testdata/scheduler/packer.yaml"))
	harness.Check(t, err)
	s.stream = strings.NewReplacer("NAMESPACE", s.namespace, "RELEASE", release, "PORT", port).Replace(string(stream))

	s.create(3, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-%d"},
		"status": {"allocatable": {"cpu": "16", "memory": "16Gi", "pods": "110"}}}`)
	return s
}

func (s *schedulerRig) kubectl(args ...string) *harness.Cmd {
	return s.cluster.Kubectl(s.t, "--namespace="+s.namespace).With(args...)
}

func (s *schedulerRig) create(count int, format string) {
	var objects strings.Builder
	for i := range count {
		fmt.Fprintf(&objects, format, i)
	}
	s.kubectl("create", "--filename=-").Stdin(objects.String()).OK()
}

func (s *schedulerRig) repair(flags ...string) string {
	return harness.Command(s.t, harness.Chartshim(s.t), "--kube-version="+s.cluster.Version).With(flags...).Stdin(s.stream).OK()
}

func (s *schedulerRig) container(template string) string {
	return s.kubectl("get", "deployment/packer", "-o=go-template={{with index .spec.template.spec.containers 0}}"+template+"{{end}}").OK()
}

// start applies a stream, and runs its scheduler with the stored args, config and account.
func (s *schedulerRig) start(stream string) *harness.Process {
	s.kubectl("apply", "--filename=-").Stdin(stream).OK()
	admin, err := os.ReadFile(s.cluster.Kubeconfig)
	harness.Check(s.t, err)
	token := strings.TrimSpace(s.kubectl("create", "token", "packer").OK())
	folder := harness.Files(s.t, map[string]string{
		"kubeconfig":  strings.Replace(string(admin), s.cluster.Token, token, 1),
		"config.yaml": s.kubectl("get", "configmap/packer", `-o=jsonpath={.data.config\.yaml}`).OK() + "clientConnection: {kubeconfig: kubeconfig}\n",
	})
	args := strings.Fields(strings.ReplaceAll(s.container("{{range .args}}{{.}} {{end}}"), "/etc/packer", filepath.ToSlash(folder)))
	return harness.Command(s.t, harness.Tool(s.t, "kubernetes-"+s.cluster.Version, "kube-scheduler"), args...).
		With("--bind-address=127.0.0.1").Dir(folder).Start()
}

func (s *schedulerRig) leader() string {
	return s.kubectl("get", "lease/packer-lock", "--ignore-not-found", "-o=jsonpath={.spec.holderIdentity}").OK()
}

func (s *schedulerRig) checkProbe() {
	url := strings.ToLower(s.container("{{with .livenessProbe.httpGet}}{{.scheme}}://127.0.0.1:{{.port}}{{.path}}{{end}}"))
	if port := strings.Split(url, ":")[2]; !strings.Contains(s.stream, "--secure-port="+strings.TrimSuffix(port, "/healthz")) {
		s.t.Fatalf("the probe asks %s, which is not this scheduler's port", url)
	}
	// The kubelet does not check a probe's certificate either.
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(url)
	harness.Check(s.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.t.Errorf("the probe of %s gave %s", url, response.Status)
	}
}

// place has a profile bind six pods, and returns the nodes that they are on.
func (s *schedulerRig) place(profile string) []string {
	s.create(6, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "`+profile+`-%d"},
		"spec": {"schedulerName": "`+profile+`", "tolerations": [{"operator": "Exists"}],
			"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}]}}`)
	var nodes []string
	harness.Eventually(s.t, "six bound pods", func() bool {
		nodes = strings.Fields(s.kubectl("get", "pods", "--field-selector=spec.schedulerName="+profile, "-o=jsonpath={.items[*].spec.nodeName}").OK())
		return len(nodes) == 6
	})
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
