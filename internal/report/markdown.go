package report

import (
	"cmp"
	"strings"
)

// Markdown is a scan's report for a ticket, under a summary.
func (r *Report) Markdown(summary string) []byte {
	var releases [][]string
	for _, release := range r.Releases {
		releases = append(releases, []string{
			inert(release.Namespace), inert(release.Name), inert(release.chart()), string(release.Verdict), release.breaks(),
			inert(strings.Join(release.Reasons, "; ")), code(release.Command),
		})
	}
	return []byte("# Helm releases on Kubernetes " + inert(r.KubeVersion) + "\n\n" + inert(summary) + "\n" +
		table("Releases", []string{"Namespace", "Release", "Chart", "Verdict", "Breaks at", "Reasons", "Command"}, releases) + r.findingTables())
}

func (r *Report) findingTables() string {
	var unchecked [][]string
	for _, e := range r.Errors {
		unchecked = append(unchecked, []string{"error", inert(strings.TrimSpace(e.Text()))})
	}
	for _, warning := range r.Warnings {
		unchecked = append(unchecked, []string{"note", inert(warning)})
	}
	head := []string{"Release", "Place", "Object", "Rule", "Outcome", "Message"}
	return table("Errors and notes", []string{"Kind", "Message"}, unchecked) + table("Findings", head, findingRows(r.Findings)) + table("Advice", head, findingRows(r.Advice))
}

func table(title string, head []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var page strings.Builder
	page.WriteString("\n## " + title + "\n\n| " + strings.Join(head, " | ") + " |\n|" + strings.Repeat(" --- |", len(head)) + "\n")
	for _, row := range rows {
		page.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return page.String()
}

func findingRows(findings []Finding) [][]string {
	rows := make([][]string, len(findings))
	for i, f := range findings {
		outcome := f.prospect()
		if f.stops() {
			outcome += ", **stops the run**"
		}
		rows[i] = []string{inert(cmp.Or(f.label(), "-")), inert(f.where()), inert(strings.Trim(f.Kind+"/"+f.Name, "/")), f.Rule, outcome, inert(f.Message)}
	}
	return rows
}

// inert keeps text from making a link, an image, HTML or a new cell.
func inert(text string) string {
	var safe strings.Builder
	for _, r := range Escape(text) {
		if strings.ContainsRune("\\`*_[]<>|&~@$", r) {
			safe.WriteByte('\\')
		}
		safe.WriteRune(r)
	}
	return safe.String()
}

func code(text string) string {
	if text == "" || strings.ContainsAny(text, "`|") {
		return inert(text)
	}
	return "`" + Escape(text) + "`"
}
