package cli

import (
	"iter"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/shell"
)

// repair is the step that every command shares: it repairs a stream, prints the
// findings, writes the report and applies --fail-on. Only where all of that went
// well does it return the stream. name is what messages call the stream.
func (s *settings) repair(name string, stream []byte, target *capabilities.Target) ([]byte, error) {
	repaired, err := s.repairLarge(name, stream, target)
	if err != nil {
		return nil, err
	}
	return repaired.Bytes(), nil
}

// repairLarge is repair that leaves the stream in its parts.
func (s *settings) repairLarge(name string, stream []byte, target *capabilities.Target) (*engine.Repaired, error) {
	e := s.options.Engine(target)
	e.Between = collectorFor(stream)
	repaired, err := e.RepairLarge(engine.Policy{}, engine.File{Name: name, Text: stream})
	if err != nil {
		return nil, err
	}
	if e.Between != nil {
		debug.FreeOSMemory() // the report's lists would not fit the gaps that the trees have left
	}
	s.recordEach(name, target, func(yield func(engine.Finding) bool) {
		for f := range repaired.Told() {
			if s.isPiped && duplicates.OfList(f) && f.Repaired() && lifecycle.BuiltIn(f.APIVersion, f.Kind) {
				f.Message += "; a client-side kubectl apply over the old duplicates loses the entry"
			}
			if !yield(f) {
				return
			}
		}
	}, repaired.Warnings())
	if err := s.conclude(); err != nil {
		return nil, err
	}
	return repaired, nil
}

// record prints a result's findings, patches, advice and warnings, and keeps them for the report.
func (s *settings) record(name string, target *capabilities.Target, result *engine.Result) {
	s.recordEach(name, target, slices.Values(result.Told()), result.Warnings)
}

func (s *settings) recordEach(name string, target *capabilities.Target, told iter.Seq[engine.Finding], warnings []string) {
	p, r := s.process, &s.process.report
	findings, patches, advice := len(r.Findings), len(r.Patches), len(r.Advice)
	s.keepEach(target, told, warnings)
	isIdle := p.dryRun || slices.ContainsFunc(r.Findings[findings:], func(f report.Finding) bool { return f.Stops && s.gate.Fails(f.Finding) })
	p.tell(string(report.Stream(name, isIdle, p.colour(p.stderr), r.Findings[findings:], r.Patches[patches:], r.Advice[advice:])))
}

// keep is record, but prints only the warnings.
func (s *settings) keep(target *capabilities.Target, result *engine.Result) {
	s.keepEach(target, slices.Values(result.Told()), result.Warnings)
}

func (s *settings) keepEach(target *capabilities.Target, told iter.Seq[engine.Finding], warnings []string) {
	p, r := s.process, &s.process.report
	if target != nil {
		r.KubeVersion = target.KubeVersion()
	}
	// Lists that grew by append would take several times their size.
	counts := map[engine.Outcome]int{}
	for f := range told {
		counts[f.Outcome]++
	}
	r.Findings = slices.Grow(r.Findings, counts[engine.Fixed]+counts[engine.Lossy]+counts[engine.Unfixed])
	r.Advice = slices.Grow(r.Advice, counts[engine.Advised])
	// A variable that is pasted replaces the one that was set.
	enabling := variableOf("enable") + "="
	enabled := strings.TrimPrefix(strings.Join(s.options.Enable, ",")+",", ",")
	for f := range told {
		if enabled != "" {
			f.Message, f.Cause = strings.ReplaceAll(f.Message, enabling, enabling+enabled), strings.ReplaceAll(f.Cause, enabling, enabling+enabled)
		}
		r.Add(report.Finding{Finding: f, Accepted: s.gate.Accepts(f)})
	}
	p.warn(warnings...)
}

// conclude writes the report, and applies --fail-on to all that was recorded.
func (s *settings) conclude() error {
	s.noteUnchecked()
	if err := s.process.saveReport(); err != nil {
		return err
	}
	failing := s.gate.Failing(&s.process.report)
	if len(failing) == 0 {
		return nil
	}
	why := "stopped by --fail-on " + string(s.gate.FailOn) + ": " + report.Plural(len(failing), "finding")
	if slices.ContainsFunc(failing, func(f report.Finding) bool { return f.Stops }) {
		why = "the run stops on " + report.Plural(len(failing), "finding") + ", before its first write"
	}
	// The variable replaces the one that was set, and adds to the config file's list.
	accept := strings.Trim(s.process.getenv(variableOf("accept"))+","+report.Acceptances(failing), ",")
	return &exitError{exitFindings, why + "; to go on all the same, set " + variableOf("accept") + "=" + shell.Quote(accept)}
}

// noteUnchecked tells of the custom resources that no schema was found for.
func (s *settings) noteUnchecked() {
	for _, note := range s.options.Schemas.Unchecked.Notes() {
		s.process.note(note)
	}
}
