//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chartshim/chartshim/internal/report"
)

func saveRunOf(release string) error {
	p := &process{release: report.InRelease{Release: release}}
	p.report.Warn("of " + release + ".")
	return p.saveSharedReport("r.json")
}

func TestRunsAtOnceLoseNothingAndLeaveNoLock(t *testing.T) {
	inFolder(t, nil)
	const count = 20
	var runs sync.WaitGroup
	for i := range count {
		runs.Go(func() {
			if err := saveRunOf(fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	for i := range count {
		wantIn(t, textOf(t, "r.json"), fmt.Sprintf("of %d.", i))
	}
	if left, _ := filepath.Glob("*"); !slices.Equal(left, []string{"r.json", "r.json.runs"}) {
		t.Errorf("the folder holds %v", left)
	}
}

func TestALockedReportIsNotWritten(t *testing.T) {
	inFolder(t, map[string]string{"r.json.lock/unrelated": "", "r.json.runs.lock": ""})
	synctest.Test(t, func(t *testing.T) {
		unlock, err := lockFile("r.json.runs.lock")
		if err != nil {
			t.Fatal(err)
		}
		saveErr := saveRunOf("web")
		if _, err := os.Stat("r.json"); saveErr == nil || err == nil {
			t.Errorf("the report was written, or the run was not told: %v", saveErr)
		}
		unlock()
		if err := saveRunOf("web"); err != nil {
			t.Error(err)
		}
	})
}
