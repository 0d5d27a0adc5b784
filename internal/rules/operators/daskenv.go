package operators

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/duplicates/kubeenv"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// DaskEnv keeps the user's scheduler address effective.
func DaskEnv(given component.Versions, cluster Cluster) engine.Rule {
	return engine.Rule{
		Name:    "dask-env",
		Summary: "Makes your DASK_SCHEDULER_ADDRESS win over the one that an old Dask operator appends",
		Doc: "From 2022.5.1 and before 2024.4.1, the operator appends its own address after yours, so workers may never reach the " +
			"scheduler. This rule also passes your address as the argument of `dask worker`, through the variable " +
			"`CHARTSHIM_SCHEDULER_ADDRESS` if it is not a plain value. It knows `dask-worker` and the `python -m` forms too, and leaves a " +
			"worker that has an address argument or `--scheduler-file`. A job runner, a shell or an `optional` source is `unfixed`.\n\n" +
			"The operator updates no worker, so a DaskCluster that exists is `unfixed` until it is deleted and made anew.\n\n" +
			"The operator's version comes from `--component`, or from its image in the manifests or the cluster. The rule also acts if " +
			"that is unknown.",
		Link:      "https://github.com/dask/dask-kubernetes/pull/874",
		RollsPods: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata:
  name: highmem
spec:
  cluster: demo
  worker:
    spec:
      containers:
        - name: worker
          image: example.com/dask:2024.1.0
          args:
            - dask-worker
            - --name
            - $(DASK_WORKER_NAME)
          env:
            - name: DASK_SCHEDULER_ADDRESS
              value: tcp://demo-scheduler:8786
`},
		Picks: func(o *engine.Object) bool { return o.Group() == podspecs.DaskGroup },
		Across: func(p *engine.Pass, picked []*engine.Object) {
			operator := exposureTo(p, given, operatorFault{
				title: "the Dask operator", component: component.Dask,
				images: []string{"dask-kubernetes-operator"},
				first:  "2022.5.1", fixed: daskFixed, cluster: cluster,
			})
			for _, o := range picked {
				if !operator.affected || p.Exempts(o) {
					continue
				}
				_, live := cluster.deployed(o)
				for _, c := range daskOverrides(o, "spec.worker.spec", "spec.cluster.spec.worker.spec") {
					if o.Kind == "DaskCluster" && live != nil && c.lacksAddressIn(live) {
						p.Unfixed(o, c.env[c.at], "%s can override %s, and updates no worker of a DaskCluster that exists: delete the DaskCluster, "+
							"and run this command again to have it made anew", operator.subject, daskAddress)
						continue
					}
					c.report(p, o, operator, c.passAddress)
				}
				for _, c := range daskOverrides(o, "spec.job.spec") {
					c.report(p, o, operator, c.leaveRunner)
				}
			}
		},
	}
}

const (
	daskAddress = "DASK_SCHEDULER_ADDRESS"
	// daskAddressCopy must not start with DASK_, or Dask would read it as a setting.
	daskAddressCopy = "CHARTSHIM_SCHEDULER_ADDRESS"
	daskFixed       = "2024.4.1"
)

// daskOverride is a container that sets a scheduler address of its own.
type daskOverride struct {
	container *tree.Node
	// env is its list, and at the place of the effective address.
	env []*tree.Node
	at  int
}

func daskOverrides(o *engine.Object, podSpecs ...string) []daskOverride {
	cluster := cmp.Or(o.Root().Get("spec", "cluster").Text(), o.Name)
	operatorsOwn := "tcp://" + cluster + "-scheduler." + o.Namespace + ".svc.cluster.local:8786"
	var found []daskOverride
	for _, path := range podSpecs {
		for _, container := range o.Root().All(path + ".containers[]") {
			c := daskOverride{container: container, env: container.Get("env").Items(), at: -1}
			for i, item := range c.env {
				if item.Get("name").Text() == daskAddress {
					c.at = i
				}
			}
			if c.at >= 0 && c.address().Value != operatorsOwn && c.address().Value+c.address().Source != "" {
				found = append(found, c)
			}
		}
	}
	return found
}

func (c daskOverride) address() kubeenv.Entry { return kubeenv.EntryOf(c.env[c.at]) }

func (c daskOverride) report(p *engine.Pass, o *engine.Object, operator exposure, repair func() (bool, error)) {
	fault := operator.subject + " can override " + daskAddress + pods.OfContainer(c.container.Get("name").Text())
	if changed, err := repair(); err != nil {
		p.Unfixed(o, c.env[c.at], "%s; %v: upgrade the operator to %s or later", fault, err, daskFixed)
	} else if changed {
		p.Fixed(o, c.env[c.at], "%s; passed the address as the worker's argument too", fault)
	}
}

// lacksAddressIn reports whether the container needs the repair, and a live DaskCluster has it without.
func (c daskOverride) lacksAddressIn(live *tree.Node) bool {
	needs := func(container *tree.Node) bool {
		trial := daskOverride{container: container.Clone(), env: c.container.Clone().Get("env").Items(), at: c.at}
		changed, _ := trial.passAddress()
		return changed
	}
	return needs(c.container) && slices.ContainsFunc(live.All("spec.worker.spec.containers[]"), func(container *tree.Node) bool {
		return tree.Equal(container.Get("name"), c.container.Get("name")) && needs(container)
	})
}

func (daskOverride) leaveRunner() (bool, error) {
	return false, errors.New("a job runner has no argument for it")
}

func (c daskOverride) passAddress() (bool, error) {
	address := c.address()
	command, isWorker := readDaskWorker(c.container)
	given := command.address
	switch {
	case !isWorker && address.Value != "" && !strings.Contains(address.Value, daskAddress) && command.mentions(address.Value):
		return false, nil // a script that passes it on by itself
	case !isWorker:
		return false, errors.New("its command is not a plain dask worker, so no argument can be added")
	case command.hasSchedulerFile, given != nil && !slices.Contains(slices.Collect(kubeenv.References(given.Text())), daskAddress):
		return false, nil // the variable is not what it connects by
	case given != nil && given.Text() != "$("+daskAddress+")":
		return false, errors.New("the worker's argument is built from that variable")
	case address.Optional:
		return false, errors.New("an optional source may be missing, so it cannot be an argument")
	}

	argument := address.Value
	if !c.readsAlikeAsArgument() {
		if slices.ContainsFunc(c.env, func(item *tree.Node) bool { return item.Get("name").Text() == daskAddressCopy }) {
			return false, errors.New("the name " + daskAddressCopy + ", which would carry it, is taken")
		}
		// Here the reference still reads the user's entry; in args it would read the operator's.
		keeper := tree.Map(tree.F("name", tree.String(daskAddressCopy)), tree.F("value", tree.String("$("+daskAddress+")")))
		c.container.Get("env").SetItems(slices.Insert(slices.Clone(c.env), c.at+1, keeper))
		argument = "$(" + daskAddressCopy + ")"
	}
	command.setAddress(argument)
	return true, nil
}

// readsAlikeAsArgument is false for a valueFrom, and for a reference to a name
// that is set further down: an argument is expanded after the whole list.
func (c daskOverride) readsAlikeAsArgument() bool {
	later := map[string]bool{"DASK_WORKER_NAME": true}
	for _, item := range c.env[c.at:] {
		later[item.Get("name").Text()] = true
	}
	address := c.address()
	for name := range kubeenv.References(address.Value) {
		if later[name] {
			return false
		}
	}
	return address.Source == ""
}
