// Package transforms repairs a stream of Kubernetes manifests for one cluster.
//
// A repaired object means what the author's object meant, unless its finding
// is [Lossy]. A document that no rule changes leaves byte for byte, and in one
// that is changed, so do the lines outside the repair. A second run changes
// nothing.
package transforms

import (
	"bytes"
	"errors"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

// Result is a repaired stream.
type Result struct {
	// Stream shares no memory with the stream that was given.
	Stream []byte
	// Findings are in the order of the stream's objects.
	Findings []Finding
	// Advice is on what works today, but is deprecated or suspect. It has no Outcome.
	Advice []Finding
	// Warnings are about the run, not about a fault that a rule found. They count
	// the custom resources that were passed over, for want of a schema.
	Warnings []string
}

// Apply repairs a stream of YAML or JSON documents for target. An error names
// the line at fault, and never quotes a value. It is safe for concurrent use.
//
// It never empties a stream: where every object would be dropped, all stay.
// Of a v1 CustomResourceDefinition, the default rules examine only apiVersion,
// kind and metadata.
func Apply(stream []byte, target *capabilities.Target, options Options) (*Result, error) {
	if target == nil {
		return nil, errors.New("no target was given")
	}
	if err := options.Validate(); err != nil {
		return nil, err
	}
	chosen := options.internal()
	chosen.Schemas.Unchecked = &custom.Unchecked{}
	repaired, err := chosen.Engine(target).Repair(engine.Policy{Partial: options.Partial}, engine.File{Name: options.Name, Text: stream})
	if err != nil {
		return nil, err
	}
	return &Result{
		Stream: bytes.Clone(repaired.Stream), Warnings: append(repaired.Warnings, chosen.Schemas.Unchecked.Notes()...),
		Findings: findingsOf(repaired.Findings), Advice: findingsOf(repaired.Advice),
	}, nil
}

func findingsOf(told []engine.Finding) (findings []Finding) {
	for _, f := range told {
		if f.Outcome == engine.Advised {
			f.Outcome = ""
		}
		findings = append(findings, Finding{
			Rule: f.Rule, Outcome: Outcome(f.Outcome), Message: f.Message,
			APIVersion: f.APIVersion, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name, Source: f.Source, Line: f.Line,
		})
	}
	return findings
}
