package kubescheduler

import (
	"testing"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

func TestAGateIsDroppedFromTheReleaseThatRemovedIt(t *testing.T) {
	for _, c := range []struct {
		setting string
		gone    Release
		want    Outcome
	}{
		{"DRAControlPlaneController=true", 32, Lossy},
		{"DRAControlPlaneController=false", 32, Exact},
		{"VolumeScheduling=true", 16, Exact},
		{"CSIMigrationAWS=true", 27, Exact},
		{"kube:ServerSideApply=false", 32, Lossy},
		{"ComponentSLIs=true", 35, Exact},
		{"SchedulerQueueingHints=true", 37, Exact},
	} {
		repair := func(release Release) (Notes, string) {
			container := tree.Map(tree.F("command", tree.Strings("kube-scheduler", "--feature-gates=AllBeta=true,"+c.setting)))
			notes := Process{Release: release, Container: container, Line: argv.Lines(container)[0]}.RepairFlags()
			return notes, container.Get("command").Items()[1].Text()
		}
		if notes, flag := repair(c.gone - 1); len(notes) > 0 || flag != "--feature-gates=AllBeta=true,"+c.setting {
			t.Errorf("%s on %s: got %s, %v", c.setting, c.gone-1, flag, notes)
		}
		if notes, flag := repair(c.gone); len(notes) != 1 || notes[0].Outcome != c.want || flag != "--feature-gates=AllBeta=true" {
			t.Errorf("%s on %s: got %s, %v", c.setting, c.gone, flag, notes)
		}
	}
}
