package scheduler

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

// LeaderElection gives a scheduler a lock type that it accepts.
func LeaderElection(given component.Versions) engine.Rule {
	return engine.Rule{
		Name:    "leader-election",
		Summary: "Gives a chart's own kube-scheduler a leader election lock type that it accepts",
		Doc: "The rule [changes the type](kube-scheduler.md#the-leader-election-lock) in the config and the flags. In any other component, " +
			"such as descheduler, it only reports a removed type, which may still work there.",
		Link:      "https://github.com/kubernetes/kubernetes/pull/106852",
		RollsPods: true,
		Example: engine.Example{KubeVersion: "1.27", Input: `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceLock: endpointsleases
  resourceName: user-scheduler-lock
`},
		Picks: func(o *engine.Object) bool {
			return pickScheduler(o) || holds(o, lockField) || ownElection(o) != nil || mentions(anyPodSpec(o), "-lock", "_lock")
		},
		Across: func(p *engine.Pass, picked []*engine.Object) { repairLeaderElection(p, picked, given) },
	}
}

const (
	lockField      = "resourceLock"
	otherLockFault = "%s names a lock type that newer releases of client-go refuse; if this component does not start, make it leases and grant it Lease rights"
)

func repairLeaderElection(p *engine.Pass, picked []*engine.Object, given component.Versions) {
	found := findSchedulers(p, picked, given)
	// Files come first, while the flags that override them are as they were written.
	found.repairFiles(p, fileRepair{concerns: kubescheduler.Process.HeedsConfigLock, run: repairFileLock})
	found.repairWorkloads(p, kubescheduler.Process.RepairElectionFlags)

	isScheduler := map[*tree.Node]bool{}
	for _, k := range found.all {
		isScheduler[k.Container] = k.Release != 0 && !k.unread
	}
	for _, o := range picked {
		reportOtherLocks(p, o)
		for _, container := range pods.Containers(anyPodSpec(o)) {
			if !isScheduler[container] {
				reportLockFlags(p, o, container)
			}
		}
	}
}

func repairFileLock(f *schedulerFile, span kubescheduler.Span) kubescheduler.Notes {
	if len(f.readers) == 0 && !kubescheduler.Elects(f.root) {
		return nil
	}
	return kubescheduler.RepairLock(f.root, span)
}

// ownElection returns the leaderElection block of a config or a custom resource.
func ownElection(o *engine.Object) *tree.Node {
	if block := o.Root().Get("leaderElection"); block != nil {
		return block
	}
	return o.Root().Get("spec", "leaderElection")
}

func hasRemovedLock(election *tree.Node) bool {
	isOff := func(key string) bool {
		on, isSet := election.Get(key).Bool()
		return isSet && !on
	}
	return kubescheduler.IsRemovedLock(election.Get(lockField).Text()) && !isOff("leaderElect") && !isOff("enabled")
}

func reportOtherLocks(p *engine.Pass, o *engine.Object) {
	const field = "leaderElection." + lockField
	if election := ownElection(o); hasRemovedLock(election) && !isSchedulerConfig(o) {
		p.Unfixed(o, election.Get(lockField), otherLockFault, field)
	}
	for f := range filesHolding(o, lockField) {
		f.open()
		faulty := false
		f.root.Walk(func(n *tree.Node) { faulty = faulty || hasRemovedLock(n.Get("leaderElection")) })
		if faulty && f.root.Get("kind").Text() != kubescheduler.Kind {
			p.Unfixed(o, f.scalar, otherLockFault, f.key+": "+field)
		}
	}
}

func reportLockFlags(p *engine.Pass, o *engine.Object, container *tree.Node) {
	for _, line := range argv.Lines(container) {
		if slices.ContainsFunc([]string{"leader-elect", "leader-election", "enable-leader-election"}, func(name string) bool {
			return line.Flag(name).Value().IsFalse()
		}) {
			continue
		}
		seen := map[string]bool{}
		for _, flag := range slices.Backward(line.Flags) {
			isLockFlag := strings.Contains(flag.Name, "leader") && strings.Contains(flag.Name, "lock") || flag.Name == "resource-lock"
			isType := strings.HasSuffix(flag.Name, "lock") || strings.HasSuffix(flag.Name, "type")
			if isLockFlag && isType && !seen[flag.Name] && kubescheduler.IsRemovedLock(flag.Value().Text) {
				p.Unfixed(o, flag.Node(), otherLockFault, "--"+flag.Name)
			}
			seen[flag.Name] = true
		}
	}
}
