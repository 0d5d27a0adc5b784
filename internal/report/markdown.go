package report

import (
	"cmp"
	"strings"
)

// Markdown is a scan's report for a ticket, under a summary.
func (r *Report) Markdown(summary string) []byte {
	var page strings.Builder
	page.WriteString("# Helm releases on Kubernetes " + inert(r.KubeVersion) + "\n\n" + inert(summary) + "\n")
	table := func(title string, head []string, rows [][]string) {
		if len(rows) == 0 {
			return
		}
		page.WriteString("\n## " + title + "\n\n| " + strings.Join(head, " | ") + " |\n|" + strings.Repeat(" --- |", len(head)) + "\n")
		for _, row := range rows {
			page.WriteString("| " + strings.Join(row, " | ") + " |\n")
		}
	}
	var releases, unchecked [][]string
	for _, release := range r.Releases {
		releases = append(releases, []string{
			inert(release.Namespace), inert(release.Name), inert(release.chart()), string(release.Verdict),
			inert(strings.Join(release.Reasons, "; ")), code(release.Command),
		})
	}
	for _, e := range r.Errors {
		unchecked = append(unchecked, []string{"error", inert(strings.TrimSpace(e.Text()))})
	}
	for _, warning := range r.Warnings {
		unchecked = append(unchecked, []string{"note", inert(warning)})
	}
	table("Releases", []string{"Namespace", "Release", "Chart", "Verdict", "Reasons", "Command"}, releases)
	table("Errors and notes", []string{"Kind", "Message"}, unchecked)
	head := []string{"Release", "Place", "Object", "Rule", "Outcome", "Message"}
	table("Findings", head, findingRows(r.Findings))
	table("Advice", head, findingRows(r.Advice))
	return []byte(page.String())
}

func findingRows(findings []Finding) [][]string {
	rows := make([][]string, len(findings))
	for i, f := range findings {
		rows[i] = []string{inert(cmp.Or(f.label(), "-")), inert(f.where()), inert(strings.Trim(f.Kind+"/"+f.Name, "/")), f.Rule, f.prospect(), inert(f.Message)}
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
