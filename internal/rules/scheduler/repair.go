package scheduler

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

var noteOutcomes = [...]engine.Outcome{kubescheduler.Exact: engine.Fixed, kubescheduler.Lossy: engine.Lossy, kubescheduler.Blocked: engine.Unfixed}

// repairWorkloads runs a repair on each scheduler whose release is known.
func (s *schedulers) repairWorkloads(p *engine.Pass, repair func(kubescheduler.Process) kubescheduler.Notes) {
	for _, k := range s.all {
		if k.Release == 0 || k.unread || p.Exempts(k.workload) {
			continue
		}
		for _, note := range repair(k.Process) {
			p.Report(noteOutcomes[note.Outcome], k.workload, note.At, note.Text)
		}
	}
}

// fileRepair is what a rule does to a config.
type fileRepair struct {
	// concerns, if set, picks the readers whom the fault would stop.
	concerns func(kubescheduler.Process) bool
	run      func(*schedulerFile, kubescheduler.Span) kubescheduler.Notes
}

// repairFiles runs a repair on each config, and rolls the pods of those it changes.
func (s *schedulers) repairFiles(p *engine.Pass, repair fileRepair) {
	stale := map[*engine.Object]bool{}
	mounts := map[*engine.Object][]*configFile{}
	for _, f := range s.files {
		changed := s.repairFile(p, f, repair)
		users := slices.Clone(f.mounters)
		for _, reader := range f.readers {
			users = append(users, reader.workload)
		}
		for _, workload := range users {
			stale[workload] = stale[workload] || changed
			mounts[workload] = append(mounts[workload], f.configFile)
		}
	}
	for workload, files := range mounts {
		if stale[workload] {
			rollPods(p, workload, files)
		}
	}
}

func (s *schedulers) repairFile(p *engine.Pass, f *schedulerFile, repair fileRepair) (changed bool) {
	readers := slices.DeleteFunc(slices.Clone(f.readers), func(k *kubeScheduler) bool {
		process := k.Process
		process.Config = f.root
		return repair.concerns != nil && !repair.concerns(process)
	})
	if f.err != nil || f.spare && len(readers) == 0 || p.Exempts(f.owner) {
		return false
	}
	span, doubt := s.span(p, f, readers)
	before := f.root.Clone()
	notes := repair.run(f, span)
	if len(notes) == 0 {
		return false
	}
	if doubt != "" {
		*f.root = *before
		f.report(p, engine.Unfixed, notes[0].At, "the config would not suit "+span.Newest.String()+", but "+doubt+": "+nameTheScheduler)
		return false
	}
	if notes.Changed() {
		if err := f.save(); err != nil {
			f.report(p, engine.Unfixed, nil, "the config does not suit "+span.Newest.String()+", and its repair could not be written: "+err.Error())
			return false
		}
		if f.owner.Root().Get("immutable").IsTrue() {
			notes[0].Text += "; the object is immutable, so delete any live copy first"
		}
	}
	for _, note := range notes {
		f.report(p, noteOutcomes[note.Outcome], note.At, note.Text)
	}
	return notes.Changed()
}
