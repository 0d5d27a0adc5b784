package report

import (
	"bytes"
	"encoding/json"

	"github.com/chartshim/chartshim/internal/engine"
)

// jsonReport is the stored format, which docs/formats.md describes. Within one
// apiVersion, fields are only ever added.
type jsonReport struct {
	APIVersion  string        `json:"apiVersion"`
	Kind        string        `json:"kind"`
	KubeVersion string        `json:"kubeVersion,omitempty"`
	Summary     jsonSummary   `json:"summary"`
	Releases    []Release     `json:"releases,omitzero"`
	Changes     []Change      `json:"changes,omitzero"`
	Findings    []Finding     `json:"findings"`
	Advice      []Finding     `json:"advice"`
	Patches     []Finding     `json:"patches"`
	Warnings    []jsonWarning `json:"warnings"`
	Errors      []Error       `json:"errors"`
}

type jsonSummary struct {
	Fixed   int `json:"fixed"`
	Lossy   int `json:"lossy"`
	Unfixed int `json:"unfixed"`
}

// jsonWarning is an object so that it can gain fields.
type jsonWarning struct {
	Message string `json:"message"`
}

// JSON is the report as --report and --output json write it.
func (r *Report) JSON() []byte {
	stored := jsonReport{
		APIVersion: "chartshim/v1", Kind: "Report", KubeVersion: r.KubeVersion,
		Summary:  jsonSummary{r.Count(engine.Fixed), r.Count(engine.Lossy), r.Count(engine.Unfixed)},
		Releases: r.Releases, Changes: r.Changes,
		Findings: append([]Finding{}, r.Findings...),
		Advice:   lessOutcome(r.Advice), Patches: lessOutcome(r.Patches),
		Warnings: make([]jsonWarning, len(r.Warnings)),
		Errors:   append([]Error{}, r.Errors...),
	}
	for i, warning := range r.Warnings {
		stored.Warnings[i].Message = warning
	}
	return encode(stored)
}

func lessOutcome(told []Finding) []Finding {
	told = append([]Finding{}, told...)
	for i := range told {
		told[i].Outcome = ""
	}
	return told
}

func encode[Document jsonReport | sarifLog](document Document) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		panic(err) // strings, numbers and booleans always encode
	}
	return escapeJSON(encoded.Bytes())
}
