package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Verdict is what a scan makes of a release.
type Verdict string

// The verdicts, from worst to best.
const (
	// Blocked is a release that plain Helm cannot upgrade on the target.
	Blocked Verdict = "blocked"
	// Attention is one whose repair is lossy, impossible or rolls pods, or that server-side apply would refuse.
	Attention Verdict = "attention"
	// Ready is any other.
	Ready Verdict = "ready"
)

// Verdicts returns every verdict, worst first.
func Verdicts() []Verdict { return []Verdict{Blocked, Attention, Ready} }

// Release is a scan's row for a Helm release.
type Release struct {
	Name      string  `json:"name"`
	Namespace string  `json:"namespace"`
	Verdict   Verdict `json:"verdict"`
	// Revision is the one that was judged.
	Revision     int      `json:"revision,omitempty"`
	Chart        string   `json:"chart,omitempty"`
	ChartVersion string   `json:"chartVersion,omitempty"`
	Reasons      []string `json:"reasons,omitempty"`
	// Command repairs it, if any can.
	Command string `json:"command,omitempty"`
	// Written says that scan --fix rewrote its record.
	Written bool `json:"written,omitempty"`
	// NeedsChartshim says that plain Helm cannot upgrade it with its present chart.
	NeedsChartshim bool `json:"needsChartshim,omitempty"`
	// BreaksAt is the first minor version, such as "1.25", that does not serve one of its APIs.
	BreaksAt string `json:"breaksAt,omitempty"`
}

func (r Release) breaks() string { return cmp.Or(r.BreaksAt, "-") }

// ID is what messages call the release.
func (r Release) ID() string { return r.Namespace + "/" + r.Name }

// Compare puts the worst release first.
func (r Release) Compare(other Release) int {
	return cmp.Or(slices.Index(Verdicts(), r.Verdict)-slices.Index(Verdicts(), other.Verdict),
		strings.Compare(r.Namespace, other.Namespace), strings.Compare(r.Name, other.Name))
}

func (r Release) chart() string {
	if r.Chart == "" {
		return "-"
	}
	return r.Chart + "-" + r.ChartVersion
}

// told is the row as one line, for a format that has no table.
func (r Release) told() string {
	text := fmt.Sprintf("release %s: %s: %s", r.ID(), r.Verdict, strings.Join(r.Reasons, "; "))
	if r.Command != "" {
		text += "; run: " + r.Command
	}
	return Escape(text)
}

func (r Release) severity() string {
	if r.Verdict == Blocked {
		return "error"
	}
	return "warning"
}

func (r *Report) unready() []Release {
	return slices.DeleteFunc(slices.Clone(r.Releases), func(release Release) bool { return release.Verdict == Ready })
}

// Table lists the releases for a person, a row each, with its command below it.
func (r *Report) Table(colour Colour) []byte {
	if len(r.Releases) == 0 {
		return nil
	}
	const verdictColumn = 3
	rows := [][5]string{{"NAMESPACE", "RELEASE", "CHART", "VERDICT", "BREAKS AT"}}
	for _, release := range r.Releases {
		rows = append(rows, [5]string{Escape(release.Namespace), Escape(release.Name), Escape(release.chart()), string(release.Verdict), release.breaks()})
	}
	var widths [5]int
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	styles := map[Verdict]style{Blocked: red, Attention: yellow, Ready: green}
	var text strings.Builder
	for i, row := range rows {
		line := ""
		for j, cell := range row {
			padding := strings.Repeat(" ", widths[j]-utf8.RuneCountInString(cell)+2)
			if j == verdictColumn {
				cell = colour.paint(styles[Verdict(cell)], cell)
			}
			line += cell + padding
		}
		if i == 0 {
			text.WriteString(line + "REASONS\n")
			continue
		}
		release := r.Releases[i-1]
		text.WriteString(strings.TrimRight(line+Escape(strings.Join(release.Reasons, "; ")), " ") + "\n")
		if release.Command != "" {
			text.WriteString("  $ " + Escape(release.Command) + "\n")
		}
	}
	return []byte(text.String())
}
