package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

// Change is what a run does to one object.
type Change struct {
	// Action is one of actions.
	Action string `json:"action"`
	engine.Ref
	By           string  `json:"by"`
	RestartsPods bool    `json:"restartsPods,omitempty"`
	Fields       []Field `json:"fields,omitempty"`
}

// Field is a field that changes. Before and After may be published: each is an image, a number, a boolean or empty.
type Field struct {
	Path string `json:"path"`
	// Action is "add", "change" or "remove".
	Action string `json:"action"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Shown is for the user's own terminal: one line, or the lines that differ in a longer text.
	Shown []string `json:"-"`
}

// actions are in the order of a plan, which has the dangerous part last.
var actions = []string{"create", "update", "replace", "delete"}

// SortChanges puts changes in the order of a plan.
func SortChanges(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(actions, a.Action)-slices.Index(actions, b.Action), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
}

// Counts is the plan in one line.
func Counts(changes []Change) string {
	counts, restarts := map[string]int{}, 0
	for _, c := range changes {
		if counts[c.Action]++; c.RestartsPods {
			restarts++
		}
	}
	var parts []string
	for _, action := range actions {
		parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
	}
	if restarts > 0 {
		return strings.Join(parts, ", ") + "; the pods of " + Plural(restarts, "workload") + " restart"
	}
	return strings.Join(parts, ", ")
}

// remarks are what a change's line says beyond its object. home is the release's namespace.
func (c Change) remarks(home string) string {
	var remarks []string
	if c.Namespace != "" && c.Namespace != home {
		remarks = append(remarks, "in namespace "+c.Namespace)
	}
	if by := map[string]string{"hook": "a hook", "chartshim": "by chartshim", "cluster": "by the cluster"}[c.By]; by != "" {
		remarks = append(remarks, by)
	}
	if c.RestartsPods {
		remarks = append(remarks, "restarts pods")
	}
	return strings.Join(remarks, ", ")
}

// PlanText has a line for each change, then the findings, and then a summary.
func (r *Report) PlanText(home, summary string, colour Colour) []byte {
	styles := map[string]style{"create": green, "update": yellow, "replace": red, "delete": red}
	var text listing
	for _, c := range r.Changes {
		remarks := c.remarks(home)
		if remarks != "" {
			remarks = " (" + remarks + ")"
		}
		text.line(colour.paint(styles[c.Action], fmt.Sprintf("%-7s", c.Action)), " ", Escape(c.Kind+"/"+c.Name+remarks))
		for _, field := range c.Fields {
			if len(field.Shown) == 1 {
				text.line("          ", Escape(field.Path+": "+field.Shown[0]))
				continue
			}
			text.line("          ", Escape(field.Path), ":")
			for _, line := range field.Shown {
				text.line("            ", colour.paint(map[byte]style{'-': red, '+': green}[line[0]], Escape(line)))
			}
		}
	}
	for _, part := range [][]byte{Stream("chart", true, colour, r.Findings, r.Patches, r.Advice), []byte(colour.paint(bold, Escape(summary)) + "\n")} {
		if text.Len() > 0 && len(part) > 0 {
			text.line()
		}
		text.Write(part)
	}
	return text.Bytes()
}

// PlanMarkdown is a comment for a pull request.
func (r *Report) PlanMarkdown(home, summary string) []byte {
	var rows [][]string
	for _, c := range r.Changes {
		var fields []string
		for _, field := range c.Fields {
			values := strings.Join(slices.DeleteFunc([]string{field.Before, field.After}, func(value string) bool { return value == "" }), " → ")
			fields = append(fields, strings.TrimSuffix(field.Action+" "+code(field.Path)+": "+code(values), ": "))
		}
		rows = append(rows, []string{c.Action, code(c.Kind + "/" + c.Name), inert(c.remarks(home)), strings.Join(fields, "<br>")})
	}
	return []byte("**" + inert(summary) + "**\n" + table("Changes", []string{"Action", "Object", "Note", "Fields"}, rows) + r.findingTables())
}
