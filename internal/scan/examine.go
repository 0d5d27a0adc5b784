package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/shaped"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/shell"
)

// examine reads a release and judges it. Under Fix it judges what the repair leaves.
func (s *scanner) examine(ctx context.Context, entry *release.Entry) *judgement {
	j := s.read(ctx, entry)
	if !s.Fix || !j.blockedNow {
		return j
	}
	written, err := s.fix(ctx, entry)
	if len(written) > 0 {
		entry.HasBackup = true
		j = s.read(ctx, entry)
		j.Written, j.told = true, append(written, j.told...)
		j.Reasons = slices.Insert(j.Reasons, 0, "its record was repaired")
	}
	if refusal, ok := errors.AsType[beyondRepairError](err); ok {
		j.warnings = append(j.warnings, "its record was left as it is: "+string(refusal))
	} else if err != nil {
		j.failures = append(j.failures, err)
	}
	return j
}

func (s *scanner) read(ctx context.Context, entry *release.Entry) *judgement {
	j := &judgement{Release: report.Release{Name: entry.Name, Namespace: entry.Namespace, Verdict: report.Ready}}
	history := entry.Revisions
	if !history.Installed() {
		j.Reasons = []string{"it is uninstalled, and only its history is kept"}
		return j
	}
	last, base := history.Last(), history.UpgradeBase()
	stalled := false
	stall := func(last *release.Record) {
		stalled, j.stuck = true, true
		j.lower(report.Blocked, fmt.Sprintf("revision %d is %s", last.Revision, last.Status))
		j.Command = s.command(entry, fmt.Sprintf("helm rollback %s %d", entry.Name, history.Unblocking())) + "  # only if no Helm is at work on it"
	}
	if history.Pending() || base == nil {
		stall(last)
		base = cmp.Or(base, last)
	}
	j.Revision = base.Revision
	stored, err := entry.Fetch(ctx, last, base)
	if err == nil && len(stored.History) < len(slices.Compact([]*release.Record{last, base})) {
		err = fmt.Errorf("cannot read revision %d: it was deleted during the scan", base.Revision)
	}
	if err != nil {
		j.fail(report.Attention, "not judged: its record could not be read", fmt.Errorf("%w; scan again once it can be", err))
		return j
	}
	// Helm reads the newest revision first, and then the one that it compares against.
	records := snapshot.New(ctx, snapshot.Of(s.Client, stored))
	newest, newestErr := records.Revision(last.Revision)
	judged, err := records.Revision(base.Revision)
	if err = cmp.Or(newestErr, err); err != nil {
		j.fail(report.Blocked, "its record cannot be decoded", fmt.Errorf("%w; restore it from a backup, or delete it", err))
		return j
	}
	if asStored := (&release.Record{Revision: newest.Number, Status: newest.Status}); !stalled && (release.History{asStored}).Pending() {
		stall(asStored)
	}
	j.Chart, j.ChartVersion = judged.Chart.Name, judged.Chart.Version
	inspected, err := plan.Build(plan.Input{
		Action: action.Action{Operation: action.Inspect, Release: object.Release{Name: entry.Name, Namespace: entry.Namespace}, Revision: base.Revision},
		Target: s.Target, Options: s.judging, History: stored.History,
	}, records)
	if err != nil {
		j.fail(report.Attention, "not judged: its manifest could not be read", err)
		return j
	}
	s.judge(j, inspected, judged.Chart)
	// Helm compares a chart's kubeVersion with the vendor's own spelling.
	j.NeedsChartshim = inspected.Unpatchable || shaped.Read(judged.Manifest).FailsPlainHelm(judged.ServerSide()) || entry.HasBackup && s.wasRepaired(records, judged) ||
		allows(judged.Chart.KubeVersion, s.Present.KubeVersion()) && !allows(judged.Chart.KubeVersion, s.Present.ServerVersion())
	if j.NeedsChartshim {
		j.Reasons = append(j.Reasons, "its chart needs chartshim")
	}
	upgrade := fmt.Sprintf("helm upgrade %s %s --version %s --reuse-values", entry.Name, shell.Quote("REPOSITORY/"+j.Chart), shell.Quote(j.ChartVersion))

	switch fix := s.command(entry, "scan --fix --release "+entry.Name); {
	case stalled:
	case j.Verdict == report.Blocked && j.repairable && j.blockedNow:
		j.Command = fix
	case j.Verdict == report.Blocked && j.repairable:
		j.Command = fmt.Sprintf("%s  # once the cluster is at 1.%d", fix, s.Target.Minor())
	case j.Verdict == report.Attention && j.hasStrayField:
		j.Command = "CHARTSHIM_ENABLE=" + custom.UndeclaredName + " " + s.command(entry, upgrade)
	case j.Verdict == report.Attention && j.mendedByUpgrade:
		j.Command = s.command(entry, upgrade)
	}
	return j
}

// wasRepaired reports whether a record held an API that is gone, which its chart may so still render.
func (s *scanner) wasRepaired(records *snapshot.Snapshot, judged *release.Revision) bool {
	original, err := records.Original(judged.Number)
	if err != nil || original.Manifest == judged.Manifest {
		return false
	}
	objects, _ := object.Parser{}.Parse(engine.File{Text: []byte(original.Manifest)}) // it was read for its repair
	return slices.ContainsFunc(objects.Resources, func(o *object.Object) bool { return !s.Present.Serves(o.Ref.APIVersion, o.Kind) })
}

// command is a line to paste, for the cluster and the namespace of a release.
func (s *scanner) command(entry *release.Entry, arguments string) string {
	words := []string{"chartshim", arguments, "--namespace", entry.Namespace}
	if entry.Store.InConfigMaps() {
		words = slices.Insert(words, 0, "HELM_DRIVER=configmap")
	}
	for _, word := range s.ClusterFlags {
		words = append(words, shell.Quote(word))
	}
	return strings.Join(words, " ")
}
