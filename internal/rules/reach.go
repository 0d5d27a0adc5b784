package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/live"
)

// Reach is what a mode has, of all that a rule may need.
type Reach struct {
	// Chart says that it renders the chart itself.
	Chart bool
	// Cluster says that it was given one, and DryRuns that it tries objects there. It writes none.
	Cluster, DryRuns bool
	// Also names the rules that it runs all the same.
	Also []string
}

func (r Reach) runs(rule engine.Rule) bool {
	return slices.Contains(r.Also, rule.Name) || (r.Chart || !rule.Needs.Chart) && (!rule.Needs.Cluster || r.DryRuns && !rule.OptIn)
}

// NotRun names the rules that a mode leaves out though the user would expect them: those that are
// enabled by name, and those for a cluster that was given. It is empty if there are none.
func (o Options) NotRun(reach Reach) string {
	// That rule lacks nothing but the levels of the cluster's namespaces.
	if !reach.Cluster || o.Admission.Level != "" {
		reach.Also = append(slices.Clip(reach.Also), live.PodSecurityName)
	}
	var names []string
	command := "chartshim template"
	for _, rule := range All() {
		expected := slices.Contains(o.Enable, rule.Name) || rule.Needs.Cluster && reach.Cluster && (reach.Chart || !rule.Needs.Chart)
		if !expected || !o.runs(rule) || reach.runs(rule) {
			continue
		}
		if names = append(names, rule.Name); rule.Needs.Cluster {
			command = "chartshim helm upgrade --dry-run=server"
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("rules that do not run here: %s; `%s` runs them", strings.Join(names, ", "), command)
}
