package cli

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/gcpace"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/shell"
)

// repair is the step that every command shares: it repairs a stream, prints the
// findings, writes the report and applies --fail-on. Only where all of that went
// well does it return the stream. name is what messages call the stream.
func (s *settings) repair(name string, stream []byte, target *capabilities.Target) ([]byte, error) {
	e := s.options.Engine(target)
	e.Between = gcpace.CollectIfDue
	result, err := e.Repair(engine.Policy{}, engine.File{Name: name, Text: stream})
	if err != nil {
		return nil, err
	}
	for i, f := range result.Findings {
		if s.isPiped && duplicates.OfList(f) && f.Repaired() && lifecycle.BuiltIn(f.APIVersion, f.Kind) {
			result.Findings[i].Message += "; a client-side kubectl apply over the old duplicates loses the entry"
		}
	}
	s.record(name, target, result)
	if err := s.conclude(); err != nil {
		return nil, err
	}
	return result.Stream, nil
}

// record prints a result's findings, patches, advice and warnings, and keeps them for the report.
func (s *settings) record(name string, target *capabilities.Target, result *engine.Result) {
	p, r := s.process, &s.process.report
	findings, patches, advice := len(r.Findings), len(r.Patches), len(r.Advice)
	s.keep(target, result)
	isIdle := p.dryRun || slices.ContainsFunc(result.Findings, func(f engine.Finding) bool { return f.Stops && s.gate.Fails(f) })
	p.tell(string(report.Stream(name, isIdle, p.colour(p.stderr), r.Findings[findings:], r.Patches[patches:], r.Advice[advice:])))
}

// keep is record, but prints only the warnings.
func (s *settings) keep(target *capabilities.Target, result *engine.Result) {
	p := s.process
	if target != nil {
		p.report.KubeVersion = target.KubeVersion()
	}
	p.report.Findings = slices.Grow(p.report.Findings, len(result.Findings))
	// A variable that is pasted replaces the one that was set.
	enabling := variableOf("enable") + "="
	enabled := strings.TrimPrefix(strings.Join(s.options.Enable, ",")+",", ",")
	for _, list := range [][]engine.Finding{result.Findings, result.Patches, result.Advice} {
		for _, f := range list {
			if enabled != "" {
				f.Message, f.Cause = strings.ReplaceAll(f.Message, enabling, enabling+enabled), strings.ReplaceAll(f.Cause, enabling, enabling+enabled)
			}
			p.report.Add(report.Finding{Finding: f, Accepted: s.gate.Accepts(f)})
		}
	}
	p.warn(result.Warnings...)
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
