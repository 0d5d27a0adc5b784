package report

import (
	"bytes"
	"encoding/json"

	"github.com/chartshim/chartshim/transforms"
)

// jsonReport is the stored format, which docs/options.md describes. Within one
// apiVersion, fields are only ever added.
type jsonReport struct {
	APIVersion  string        `json:"apiVersion"`
	Kind        string        `json:"kind"`
	KubeVersion string        `json:"kubeVersion,omitempty"`
	Summary     jsonSummary   `json:"summary"`
	Findings    []jsonFinding `json:"findings"`
	Warnings    []string      `json:"warnings"`
	Errors      []Error       `json:"errors"`
}

type jsonSummary struct {
	Fixed   int `json:"fixed"`
	Lossy   int `json:"lossy"`
	Unfixed int `json:"unfixed"`
}

type jsonFinding struct {
	Rule       string             `json:"rule"`
	Outcome    transforms.Outcome `json:"outcome"`
	Message    string             `json:"message"`
	APIVersion string             `json:"apiVersion"`
	Kind       string             `json:"kind"`
	Namespace  string             `json:"namespace,omitempty"`
	Name       string             `json:"name"`
	Source     string             `json:"source,omitempty"`
	File       string             `json:"file,omitempty"`
	Line       int                `json:"line,omitempty"`
	Written    bool               `json:"written,omitempty"`
}

// JSON is the report as --report and --output json write it.
func (r *Report) JSON() []byte {
	stored := jsonReport{
		APIVersion: "chartshim/v1", Kind: "Report", KubeVersion: r.KubeVersion,
		Summary:  jsonSummary{r.Count(transforms.Fixed), r.Count(transforms.Lossy), r.Count(transforms.Unfixed)},
		Findings: make([]jsonFinding, len(r.Findings)),
		Warnings: append([]string{}, r.Warnings...),
		Errors:   append([]Error{}, r.Errors...),
	}
	for i, f := range r.Findings {
		stored.Findings[i] = jsonFinding{
			Rule: f.Rule, Outcome: f.Outcome, Message: f.Message,
			APIVersion: f.APIVersion, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name,
			Source: f.Source, File: f.File, Line: f.Line, Written: f.Written,
		}
	}
	return encode(stored)
}

func encode[Document any](document Document) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		panic(err) // strings, numbers and booleans always encode
	}
	return inertJSON(encoded.Bytes())
}
