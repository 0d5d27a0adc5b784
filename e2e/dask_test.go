package e2e

import (
	"encoding/json"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// The operator is not run: the test starts each worker as the kubelet would
// start its pod, with the operator's address last in the env.
func TestDaskArgumentBeatsTheVariable(t *testing.T) {
	t.Parallel()
	const onLoopback = `"--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1", "--no-nanny"`
	start := func(t *testing.T, words []string, env ...string) *harness.Process {
		return harness.Command(t, harness.Tool(t, "dask", words[0]), words[1:]...).Dir(t.TempDir()).Env(env...).Start()
	}
	scheduler := start(t, strings.Fields("dask scheduler --host 127.0.0.1 --port 0 --dashboard-address 127.0.0.1:0"))
	announced := regexp.MustCompile(`Scheduler at: +(tcp://127\.0\.0\.1:\d+)\s`)
	harness.Eventually(t, "the scheduler listens", func() bool { return scheduler.Exited() || announced.MatchString(scheduler.Output()) })
	match := announced.FindStringSubmatch(scheduler.Output())
	if match == nil {
		t.Fatal(scheduler.Output())
	}
	address := match[1]

	for name, c := range map[string]struct {
		container, disabled string
	}{
		"unrepaired":    {`"args": ["dask", "worker", ` + onLoopback + `]`, "dask-env"},
		"dask worker":   {container: `"command": ["dask"], "args": ["worker", ` + onLoopback + `]`},
		"dask-worker":   {container: `"args": ["dask-worker", ` + onLoopback + `, "--nanny"]`},
		"dask module":   {container: `"command": ["python", "-m", "dask", "worker", ` + onLoopback + `]`},
		"worker module": {container: `"command": ["python3", "-m", "distributed.cli.dask_worker"], "args": [` + onLoopback + `]`},
		"by variable":   {container: `"args": ["dask", "worker", ` + onLoopback + `, "$(DASK_SCHEDULER_ADDRESS)"]`},
	} {
		t.Run(name, func(t *testing.T) {
			filter := harness.Command(t, harness.Chartshim(t), "--kube-version=1.34", "--component=dask-operator=2024.3.1")
			if c.disabled != "" {
				filter = filter.With("--disable", c.disabled)
			}
			repaired := filter.Stdin(`{"apiVersion": "kubernetes.dask.org/v1", "kind": "DaskWorkerGroup", "metadata": {"name": "demo"},
"spec": {"worker": {"spec": {"containers": [{` + c.container + `, "env": [{"name": "DASK_SCHEDULER_ADDRESS", "value": "` + address + `"}]}]}}}}`).OK()
			var group struct {
				Spec struct {
					Worker struct {
						Spec struct {
							Containers []struct{ Command, Args []string }
						}
					}
				}
			}
			harness.Check(t, json.Unmarshal([]byte(repaired), &group))
			container := group.Spec.Worker.Spec.Containers[0]

			operators, dialled := listenForOneCall(t)
			worker := start(t, append(container.Command, container.Args...), "DASK_SCHEDULER_ADDRESS="+operators)
			registered := func() bool { return strings.Contains(worker.Output(), "Registered to:") }
			harness.Eventually(t, "the worker connects", func() bool { return registered() || dialled.Load() || worker.Exited() })
			if want := c.disabled == ""; registered() != want || dialled.Load() == want {
				t.Errorf("registered with the user's scheduler: %t, dialled the operator's: %t\n%s", registered(), dialled.Load(), worker.Output())
			}
		})
	}
}

func listenForOneCall(t *testing.T) (address string, dialled *atomic.Bool) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	dialled = new(atomic.Bool)
	go func() {
		if call, err := listener.Accept(); err == nil {
			dialled.Store(true)
			_ = call.Close()
		}
	}()
	return "tcp://" + listener.Addr().String(), dialled
}
