package kubescheduler

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

const gatesFlag = "feature-gates"

// removedGate is a feature gate that a release refuses by name.
type removedGate struct {
	name string
	gone Release
	// on is its last default, which is how its feature has been since.
	on bool
}

// readGate splits one setting of --feature-gates.
func readGate(setting string) (name string, on bool) {
	name, value, _ := strings.Cut(strings.ReplaceAll(setting, " ", ""), "=")
	on, _ = strconv.ParseBool(value)
	return strings.TrimPrefix(name, "kube:"), on
}

// gates returns the feature gates that the process sets.
func (p Process) gates() map[string]bool {
	gates := map[string]bool{}
	for _, f := range p.Line.All(gatesFlag) {
		for setting := range strings.SplitSeq(f.Value().Text, ",") {
			name, on := readGate(setting)
			gates[name] = on
		}
	}
	return gates
}

// repairGates takes out those that the release refuses, at the next Commit.
func (p Process) repairGates() Notes {
	var notes Notes
	for _, f := range p.Line.All(gatesFlag) {
		var kept []string
		var dropped Notes
		for setting := range strings.SplitSeq(f.Value().Text, ",") {
			name, on := readGate(setting)
			switch i := slices.IndexFunc(removedGates, func(g removedGate) bool { return g.name == name && p.Release >= g.gone }); {
			case i < 0:
				kept = append(kept, setting)
			case removedGates[i].on == on:
				dropped.add(Exact, f.Node(), "dropped the feature gate %s, which %s refuses", name, p.Release)
			case on:
				dropped.add(Lossy, f.Node(), "dropped the feature gate %s, which %s refuses: that feature is gone", name, p.Release)
			default:
				dropped.add(Lossy, f.Node(), "dropped the feature gate %s, which %s refuses: that feature is now always on", name, p.Release)
			}
		}
		switch {
		case len(dropped) == 0:
		case len(kept) == 0 && f.Value().Origin == argv.Literal:
			f.Drop()
		case !f.SetValue(strings.Join(kept, ",")):
			dropped = blocked(f.Node(), "--%s has a gate that %s refuses, and is not written out there: take the removed gates out", gatesFlag, p.Release)
		}
		notes = append(notes, dropped...)
	}
	return notes
}
