package scheduler

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

// Config converts a scheduler's config, flags and probes.
func Config(given component.Versions) engine.Rule {
	return engine.Rule{
		Name:    "scheduler-config",
		Summary: "Converts the config, flags and probes of a chart's own kube-scheduler",
		Doc: "An outdated config applies cleanly, and then the scheduler refuses to start. The [conversion](kube-scheduler.md#the-config) " +
			"is for the version of the scheduler's own binary.",
		Link:      "https://kubernetes.io/docs/reference/scheduling/config/#scheduler-configuration-migrations",
		RollsPods: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: kubescheduler.config.k8s.io/v1beta1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: packer
    plugins:
      score:
        disabled:
          - name: "*"
        enabled:
          - name: NodeResourcesMostAllocated
            weight: 5
`},
		Picks:  pickScheduler,
		Across: func(p *engine.Pass, picked []*engine.Object) { repairSchedulerConfigs(p, picked, given) },
	}
}

func repairSchedulerConfigs(p *engine.Pass, picked []*engine.Object, given component.Versions) {
	found := findSchedulers(p, picked, given)
	for _, k := range found.all {
		reportSchedulerLimits(p, k)
	}
	// Workloads come first: the old config says which port their probes meant.
	found.repairWorkloads(p, kubescheduler.Process.RepairFlags)
	found.repairFiles(p, fileRepair{run: convertSchedulerFile})
}

func convertSchedulerFile(f *schedulerFile, span kubescheduler.Span) kubescheduler.Notes {
	notes := kubescheduler.Convert(f.root, span)
	stuck := len(notes) > 0 && !notes.Changed()
	if f.draft == nil || len(f.draft.RepeatedKeys()) == 0 || stuck || !kubescheduler.Strict(f.root, span) {
		return notes
	}
	f.draft.CollapseKeys()
	return append(notes, kubescheduler.Note{Text: "kept the last of each repeated key, as " + span.Newest.String() + " refuses those"})
}

// reportSchedulerLimits tells what no repair of the stream can reach.
func reportSchedulerLimits(p *engine.Pass, k *kubeScheduler) {
	image := k.Container.Get("image")
	if k.Release == 0 {
		p.Unfixed(k.workload, image, "image %q does not tell its kube-scheduler's version, so nothing was repaired for it: %s", image.Text(), nameTheScheduler)
		return
	}
	if missing := k.Unserved(p.Target.Serves); len(missing) > 0 && int(k.Release) != p.Target.Minor() {
		p.Unfixed(k.workload, image, "%s is too far from Kubernetes 1.%d to work, as it waits for %s: use a 1.%[2]d image",
			k.Release, p.Target.Minor(), strings.Join(missing, ", "))
	}
	switch config := k.Line.Flag("config"); {
	case k.unread:
		p.Unfixed(k.workload, k.Container, "the scheduler's flags are in a script that cannot be edited safely: check them and the probes against %s", k.Release)
	case config != nil && len(k.files) == 0:
		p.Unfixed(k.workload, config.Node(), "--config names no %s in a ConfigMap or Secret of this stream: check that file against %s", kubescheduler.Kind, k.Release)
	}
	for _, f := range k.files {
		if f.err != nil {
			p.Unfixed(f.owner, f.scalar, "the scheduler's config cannot be read: %v", f.err)
		}
	}
}
