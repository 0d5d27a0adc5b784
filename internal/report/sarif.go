package report

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules"
)

// These are the parts in use of https://docs.oasis-open.org/sarif/sarif/v2.1.0/.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool        sarifTool         `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifTool struct {
		Driver sarifDriver `json:"driver"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string       `json:"id"`
		ShortDescription sarifMessage `json:"shortDescription"`
		Help             sarifMessage `json:"help"`
		HelpURI          string       `json:"helpUri,omitempty"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	// sarifResult with no rule is a notification.
	sarifResult struct {
		RuleID       string             `json:"ruleId,omitempty"`
		Level        string             `json:"level"`
		Message      sarifMessage       `json:"message"`
		Locations    []sarifLocation    `json:"locations,omitempty"`
		Properties   *sarifProperties   `json:"properties,omitempty"`
		Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifSuppression struct {
		Kind string `json:"kind"`
	}
	sarifProperties struct {
		Outcome engine.Outcome `json:"outcome"`
		InRelease
	}
	sarifMessage struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown,omitempty"`
	}
	sarifLocation struct {
		Physical sarifPhysicalLocation `json:"physicalLocation"`
	}
	sarifPhysicalLocation struct {
		Artifact sarifArtifact `json:"artifactLocation"`
		Region   sarifRegion   `json:"region,omitzero"`
	}
	sarifArtifact struct {
		URI string `json:"uri"`
	}
	sarifRegion struct {
		StartLine int `json:"startLine"`
	}
)

// SARIF is the report for code scanning. version is chartshim's own.
func (r *Report) SARIF(version string) []byte {
	driver := sarifDriver{Name: "chartshim", Version: version}
	for _, rule := range rules.All() {
		help := rules.PlainDoc(rule)
		driver.Rules = append(driver.Rules, sarifRule{
			ID: rule.Name, ShortDescription: sarifMessage{Text: rule.Summary},
			Help: sarifMessage{Text: help, Markdown: help}, HelpURI: rule.Link,
		})
	}
	// In a message, brackets make a link: section 3.11.6.
	unlink := strings.NewReplacer("](", `\](`)
	result := func(level, text, file string, line int) sarifResult {
		return sarifResult{Level: level, Message: sarifMessage{Text: unlink.Replace(text)}, Locations: sarifLocations(file, line)}
	}

	// A patch is left out: code scanning would keep an alert open for it.
	alerts := slices.Concat(r.Findings, r.Advice)
	results := make([]sarifResult, len(alerts))
	for i, f := range alerts {
		results[i] = result(f.severity(), f.told(), f.File, f.Line)
		results[i].RuleID, results[i].Properties = f.Rule, &sarifProperties{f.Outcome, f.InRelease}
		if f.File == "" { // code scanning shows no result without a place
			results[i].Locations = sarifLocations(f.where(), 0)
		}
		if f.Accepted {
			results[i].Suppressions = []sarifSuppression{{Kind: "external"}}
		}
	}
	invocation := sarifInvocation{Successful: len(r.Errors) == 0}
	for _, release := range r.unready() {
		invocation.Notifications = append(invocation.Notifications, result(release.severity(), release.told(), "", 0))
	}
	for _, warning := range r.Warnings {
		invocation.Notifications = append(invocation.Notifications, result("warning", Escape(warning), "", 0))
	}
	for _, e := range r.Errors {
		invocation.Notifications = append(invocation.Notifications, result("error", Escape(e.Message), e.File, e.Line))
	}
	return encode(sarifLog{
		Schema:  "https://json.schemastore.org/sarif-2.1.0.json",
		Version: "2.1.0",
		Runs:    []sarifRun{{Tool: sarifTool{driver}, Invocations: []sarifInvocation{invocation}, Results: results}},
	})
}

func sarifLocations(file string, line int) []sarifLocation {
	if file == "" {
		return nil
	}
	uri := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(uri.Path, "/")}
	}
	return []sarifLocation{{sarifPhysicalLocation{sarifArtifact{uri.String()}, sarifRegion{line}}}}
}
