package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/suggest"
)

const outputText, outputJSON, outputSARIF, outputGitHub, outputMarkdown = "text", "json", "sarif", "github", "markdown"

func outputFormats() []string { return []string{outputText, outputJSON, outputSARIF, outputGitHub} }

func scanFormats() []string { return append(outputFormats(), outputMarkdown) }

func checkFormat(format string, known []string) error {
	if slices.Contains(known, format) {
		return nil
	}
	return fmt.Errorf("--output: %q is not one of %s%s", format, strings.Join(known, ", "), suggest.Hint(format, known))
}

// printReport puts the report on stdout. As text, it has a scan's table above the findings.
func (p *process) printReport(format, summary string) error {
	switch format {
	case outputJSON:
		return p.write(p.report.JSON())
	case outputSARIF:
		return p.write(p.report.SARIF(ownVersion()))
	case outputMarkdown:
		return p.write(p.report.Markdown(summary))
	case outputGitHub:
		p.tell(summary + "\n")
		return p.write(p.report.GitHub())
	}
	colour := p.colour(p.stdout)
	table := p.report.Table(colour)
	if len(table) > 0 {
		table = append(table, '\n')
	}
	return p.write(slices.Concat(table, p.report.Text(colour), []byte(summary+"\n")))
}
