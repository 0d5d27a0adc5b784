package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/gcpace"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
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
	s.record(name, target, result)
	if err := s.conclude(); err != nil {
		return nil, err
	}
	return result.Stream, nil
}

// record prints a result's findings, patches, advice and warnings, and keeps them for the report.
func (s *settings) record(name string, target *capabilities.Target, result *engine.Result) {
	p := s.process
	r := &p.report
	r.KubeVersion = target.KubeVersion()
	r.Findings = slices.Grow(r.Findings, len(result.Findings))
	findings, patches, advice := len(r.Findings), len(r.Patches), len(r.Advice)
	for _, list := range [][]engine.Finding{result.Findings, result.Patches, result.Advice} {
		for _, f := range list {
			r.Add(report.Finding{Finding: f, Accepted: s.gate.Accepts(f)})
		}
	}
	// As with tell, there is nobody to hear of an error.
	_ = p.listing.WriteStream(p.stderr, name, r.Findings[findings:], r.Patches[patches:], r.Advice[advice:])
	p.warn(result.Warnings...)
}

// conclude writes the report, and applies --fail-on to all that was recorded.
func (s *settings) conclude() error {
	s.noteUnchecked()
	if err := s.process.saveReport(); err != nil {
		return err
	}
	if count, rules := s.gate.Failing(&s.process.report); count > 0 {
		return &exitError{exitFindings, fmt.Sprintf("stopped by --fail-on %s: %s; to let known ones pass, give --accept %s, or set CHARTSHIM_ACCEPT",
			s.gate.FailOn, report.Plural(count, "finding"), strings.Join(rules, ","))}
	}
	return nil
}

// noteUnchecked tells of the custom resources that no schema was found for.
func (s *settings) noteUnchecked() {
	for _, note := range s.options.Schemas.Unchecked.Notes() {
		s.process.note(note)
	}
}

// noteNotRun tells of the rules that a mode leaves out. reach need not say whether a cluster was given.
func (s *settings) noteNotRun(reach rules.Reach) {
	reach.Cluster = s.connection != nil
	if note := s.options.NotRun(reach); note != "" {
		s.process.note(note)
	}
}
