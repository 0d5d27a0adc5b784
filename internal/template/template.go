// Package template is `chartshim template`: it repairs a rendered chart, and
// shows or writes it by the templates that it came from.
package template

import (
	"bytes"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
)

// StreamName is what messages call a chart's stream.
const StreamName = "the rendered chart"

// Output is a repaired chart, or as much of it as was asked for.
type Output struct {
	// Told has the findings, patches and advice of the templates that were asked for,
	// and what is about no template.
	Told engine.Result

	parts []part
	// lastLine is where the chart's last part starts.
	lastLine int
}

// Repair repairs the whole chart, since a rule may need objects of templates that
// are not shown. showOnly, if not empty, has the patterns of those that are.
func Repair(e engine.Engine, rendered *render.Result, showOnly []string) (*Output, error) {
	matches, err := matchSources(rendered.Sources, showOnly)
	if err != nil {
		return nil, err
	}
	parts := splitBySource(rendered.Stream, rendered.Sources)
	files := make([]engine.File, len(parts))
	for i, p := range parts {
		files[i] = engine.File{Name: StreamName, Text: p.text, LinesAbove: p.line - 1}
	}
	results, err := e.Run(engine.Policy{}, files...)
	if err != nil {
		return nil, err
	}
	o := &Output{}
	for i, result := range results {
		o.lastLine = parts[i].line
		o.Told.Warnings = append(o.Told.Warnings, result.Warnings...)
		shown := len(showOnly) == 0 || len(pickParts(parts[i:i+1], matches)) > 0
		for _, f := range result.Told() {
			if shown || f.Line == 0 {
				o.Told.Tell(f)
			}
		}
		if len(result.Stream) > 0 {
			o.parts = append(o.parts, parts[i].withText(result.Stream))
		}
	}
	if len(showOnly) > 0 {
		o.parts = pickParts(o.parts, matches)
	}
	return o, nil
}

// Empty reports whether there is nothing to show.
func (o *Output) Empty() bool { return len(o.parts) == 0 }

// Stream is what a major version of Helm prints with --show-only.
func (o *Output) Stream(helmVersion int) []byte {
	var stream []byte
	for _, p := range o.parts {
		if helmVersion < 4 || p.line != o.lastLine {
			p.text = bytes.TrimSpace(p.text)
		}
		stream = append(append(stream, p.text...), '\n')
	}
	return stream
}
