package kubescheduler

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

// Process is a scheduler as a container starts it.
type Process struct {
	Release   Release
	Container *tree.Node
	Line      *argv.Line
	// Config is nil where the process has none, or it is not at hand.
	Config *tree.Node
}

func (p Process) flag(name string) argv.Value { return p.Line.Flag(name).Value() }

// hasConfig reports whether the process is certainly given a config file.
func (p Process) hasConfig() bool {
	config := p.flag("config")
	return config.Text != "" || config.Origin == argv.Unknown
}

// RepairFlags drops the flags and gates that the release refuses, and moves the
// probes with the port. Where a flag has no replacement it changes nothing,
// since the scheduler could not start, and without that flag it would be another one.
func (p Process) RepairFlags() Notes {
	var notes Notes
	var dropped []*argv.Flag
	var names []string
	for _, removed := range removedFlags {
		last := p.Line.Flag(removed.name)
		value := last.Value()
		// 1.23 still takes --port, but only as 0.
		refused := p.Release >= removed.gone || removed.name == "port" && p.Release >= plainHTTPGone && value.Text != "0"
		if last == nil || !refused {
			continue
		}
		idle := value.Known() && value.Text == removed.byDefault
		switch {
		case !idle && (removed.fate == irreplaceable || removed.fate == nowInConfig && !p.hasConfig()):
			notes.add(Blocked, last.Node(), "%s refuses --%s: %s, and pass that with --config", p.Release, removed.name, removed.remedy)
		case !idle && removed.fate == logTarget && p.flag("logtostderr").IsFalse():
			notes.add(Lossy, last.Node(), "dropped --%s, which %s refuses: the log now goes to stderr", removed.name, p.Release)
		default:
			names = append(names, "--"+removed.name)
		}
		dropped = append(dropped, p.Line.All(removed.name)...)
	}
	if stuck := notes.with(Blocked); len(stuck) > 0 {
		return stuck
	}
	if len(names) > 0 {
		notes.add(Exact, dropped[0].Node(), "dropped %s, which %s refuses", strings.Join(names, ", "), p.Release)
	}
	notes = slices.Concat(notes, p.repairGates(), p.repairProbes())
	for _, f := range dropped {
		f.Drop()
	}
	p.Line.Commit()
	return notes
}
