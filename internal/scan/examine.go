package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

// examine reads a release and judges it. Under Fix it judges what the repair leaves.
func (s *scanner) examine(ctx context.Context, entry *release.Entry) *judgement {
	j := s.read(ctx, entry)
	if !s.Fix || !j.blockedNow {
		return j
	}
	written, err := s.fix(ctx, entry)
	if len(written) > 0 {
		j = s.read(ctx, entry)
		j.Written, j.told = true, append(written, j.told...)
		j.Reasons = slices.Insert(j.Reasons, 0, "its record was repaired, but an old chart still needs chartshim helm")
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
		j.Command = s.command(entry, wayOut(entry)) + "  # only if no Helm is at work on it"
	}
	if history.Pending() || base == nil {
		stall(last)
		base = cmp.Or(base, last)
	}
	j.Revision = base.Revision
	var content release.Content
	var chart release.Chart
	// Helm reads the newest revision first, and then the one that it compares against.
	for _, listed := range slices.Compact([]*release.Record{last, base}) {
		record, err := entry.Fetch(ctx, listed)
		if err == nil && record == nil {
			err = errors.New("it was deleted during the scan")
		}
		if err != nil {
			j.fail(report.Attention, "not judged: its record could not be read", fmt.Errorf("cannot read revision %d: %w; scan again once it can be", listed.Revision, err))
			return j
		}
		if content, chart, err = record.WithChart(); err != nil {
			j.fail(report.Blocked, "its record cannot be decoded", fmt.Errorf("%w; restore it from a backup, or delete it", err))
			return j
		}
		if listed == last && !stalled && (release.History{record}).Pending() {
			stall(record)
		}
	}
	s.judge(j, content, chart)
	switch fix := s.command(entry, "scan --fix --release "+entry.Name); {
	case stalled:
	case j.Verdict == report.Blocked && j.repairable && j.blockedNow:
		j.Command = fix
	case j.Verdict == report.Blocked && j.repairable:
		j.Command = fmt.Sprintf("%s  # once the cluster is at 1.%d", fix, s.Target.Minor())
	case j.Verdict == report.Attention && j.hasStrayField:
		j.Command = "CHARTSHIM_ENABLE=" + custom.UndeclaredName + " " + s.command(entry, "helm upgrade "+entry.Name+" CHART --reuse-values")
	case j.Verdict == report.Attention && j.mendedByUpgrade:
		j.Command = s.command(entry, "helm upgrade "+entry.Name+" CHART --reuse-values")
	}
	return j
}

// wayOut is the command for a release whose last operation never ended.
func wayOut(entry *release.Entry) string {
	switch last, base := entry.Revisions.Last(), entry.Revisions.UpgradeBase(); {
	case base != nil:
		return fmt.Sprintf("helm rollback %s %d", entry.Name, base.Revision)
	case last.Status == "pending-install" || last.Status == "uninstalling":
		return "helm uninstall " + entry.Name
	}
	return "helm rollback " + entry.Name
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./:@=-]+$`) })

// command is a line to paste, for the cluster and the namespace of a release.
func (s *scanner) command(entry *release.Entry, arguments string) string {
	words := []string{"chartshim", arguments, "--namespace", entry.Namespace}
	if entry.Store.InConfigMaps() {
		words = slices.Insert(words, 0, "HELM_DRIVER=configmap")
	}
	for _, word := range s.ClusterFlags {
		if !plainWord().MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
