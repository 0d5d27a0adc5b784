package kubescheduler

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

const lockFlag = "leader-elect-resource-lock"

// IsRemovedLock reports whether a lock type is one that client-go dropped.
func IsRemovedLock(lock string) bool { return successor(lock, Only(never-1)) != lock }

// successor returns the lock type that every release of span accepts in place of
// lock: itself, else its bridge, else leases.
func successor(lock string, span Span) string {
	for _, old := range locks {
		switch {
		case old.name != lock || span.Newest < old.gone:
		case old.bridge != "" && span.Oldest >= bridgesSince:
			return successor(old.bridge, span)
		default:
			return leases
		}
	}
	return lock
}

func noteLock(notes *Notes, at *tree.Node, what, old, current string, release Release) {
	if current == leases && !strings.HasSuffix(old, leases) {
		notes.add(Lossy, at, "changed %s from %s, which %s refuses, to leases; with no bridge lock, a rolling update has two leaders until the old pods end, so scale those to 0 first if they still run", what, old, release)
	} else {
		notes.add(Exact, at, "changed %s from %s, which %s refuses, to %s", what, old, release, current)
	}
}

// RepairLock gives a config a lock type that every release of span accepts. It
// is for a config that some process takes its lock from.
func RepairLock(config *tree.Node, span Span) Notes {
	var notes Notes
	lock := config.Get("leaderElection", "resourceLock")
	if old, current := lock.Text(), successor(lock.Text(), span); old != current {
		lock.SetText(current)
		noteLock(&notes, lock, "resourceLock", old, current, span.Newest)
	}
	return notes
}

// Elects reports whether a config, by itself, has leader election on.
func Elects(config *tree.Node) bool {
	on, isSet := config.Get("leaderElection", "leaderElect").Bool()
	return on || !isSet
}

// electionFlag is a --leader-elect flag, where the process heeds it.
func (p Process) electionFlag(name string) argv.Value {
	if p.hasConfig() && p.Release < flagsOverrideSince {
		return argv.Value{}
	}
	return p.flag(name)
}

func (p Process) elects() bool {
	if flag := p.electionFlag("leader-elect"); flag.Origin != argv.Absent {
		return !flag.IsFalse()
	}
	return Elects(p.Config)
}

// HeedsConfigLock is false where the process elects no leader, or a good flag
// overrides the config's lock type.
func (p Process) HeedsConfigLock() bool {
	flag := p.electionFlag(lockFlag)
	return p.elects() && (!flag.Known() || successor(flag.Text, Only(p.Release)) != flag.Text)
}

// removedLockFlag returns the flag that names a removed lock type, if one counts.
func (p Process) removedLockFlag() *argv.Flag {
	if p.elects() && IsRemovedLock(p.electionFlag(lockFlag).Text) {
		return p.Line.Flag(lockFlag)
	}
	return nil
}

// RepairElectionFlags repairs the lock's type, and the flags that name it.
func (p Process) RepairElectionFlags() Notes {
	var notes Notes
	if f := p.removedLockFlag(); f != nil {
		old := f.Value().Text
		switch current := successor(old, Only(p.Release)); {
		case current == old:
		case f.SetValue(current):
			noteLock(&notes, f.Node(), "--"+lockFlag, old, current, p.Release)
		default:
			notes.add(Blocked, f.Node(), "%s refuses the lock type of --%s, which is not written out there: make it %s", p.Release, lockFlag, current)
		}
	}
	if p.Release >= lockObjectFlagsGone {
		p.replaceLockObjectFlag(&notes, "name")
		p.replaceLockObjectFlag(&notes, "namespace")
	}
	p.Line.Commit()
	return notes
}

func (p Process) replaceLockObjectFlag(notes *Notes, part string) {
	old, current := "lock-object-"+part, "leader-elect-resource-"+part
	// Renaming a flag that was ignored would rename the lock.
	ignored := p.hasConfig() || p.Line.Flag(current) != nil
	for _, f := range p.Line.All(old) {
		switch {
		case ignored:
			f.Drop()
			notes.add(Exact, f.Node(), "dropped --%s, which %s refuses and older releases ignored here", old, p.Release)
		case !p.Line.Open && f.Rename(current):
			notes.add(Exact, f.Node(), "renamed --%s, which %s refuses, to --%s", old, p.Release, current)
		default:
			notes.add(Blocked, f.Node(), "%s refuses --%s, and this command line cannot be edited safely: use --%s", p.Release, old, current)
		}
	}
}

// Lock is what a process holds while it leads.
type Lock struct {
	Name, Namespace argv.Value
	// Resources are "leases", "endpoints" or "configmaps": one, or two for a bridge.
	Resources []string
}

// Lock returns the lock as it is once repaired. There is none where the process
// elects no leader, or only a config that is not at hand could tell.
func (p Process) Lock() (Lock, bool) {
	setting := func(flag, field, oldFlag, oldField, byDefault string) argv.Value {
		value := p.electionFlag(flag)
		if value.Origin == argv.Absent && !p.hasConfig() {
			value = p.flag(oldFlag)
		}
		if value.Origin != argv.Absent || p.Config == nil && (p.hasConfig() || p.Line.Open) {
			return value
		}
		for _, key := range []string{field, oldField} {
			switch text := p.Config.Get("leaderElection", key).Text(); {
			case isPlaceholder(text):
				return argv.Value{Origin: argv.Unknown}
			case text != "":
				return argv.Value{Text: text, Origin: argv.Literal}
			}
		}
		return argv.Value{Text: byDefault, Origin: argv.Literal}
	}
	lock := Lock{
		Name:      setting("leader-elect-resource-name", "resourceName", "lock-object-name", "lockObjectName", "kube-scheduler"),
		Namespace: setting("leader-elect-resource-namespace", "resourceNamespace", "lock-object-namespace", "lockObjectNamespace", "kube-system"),
	}
	kind := successor(setting(lockFlag, "resourceLock", "", "", p.defaultLock()).Text, Only(p.Release))
	for _, old := range locks {
		if old.name == kind {
			lock.Resources = append(lock.Resources, old.resource)
		}
	}
	if len(lock.Resources) == 0 || strings.HasSuffix(kind, leases) {
		lock.Resources = append(lock.Resources, leases)
	}
	return lock, p.elects() && lock.Name.Origin != argv.Absent && lock.Namespace.Origin != argv.Absent
}

// isPlaceholder is true of what can name no object, such as ${NAMESPACE}: an init
// container or a script fills that in.
func isPlaceholder(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-.") != ""
}

func (p Process) defaultLock() string {
	switch {
	case p.Release < bridgesSince:
		return "endpoints"
	case p.Release < leasesByDefaultSince:
		return "endpointsleases"
	}
	return leases
}
