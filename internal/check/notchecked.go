package check

import (
	"fmt"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
)

// notChecked names, once, something that the repository deploys and the run did not see.
func (c *checker) notChecked(file string, what engine.Ref, reason error) {
	key := fmt.Sprint(file, what, reason)
	if c.told[key] || c.excluded.match(file) {
		return
	}
	c.told[key] = true
	if !c.Repair.Runs(rules.NotCheckedName) {
		c.tally.Unchecked++
		c.Warn(fmt.Sprintf("%s: %s/%s was not checked: %v", file, what.Kind, what.Name, reason))
		return
	}
	c.report.Add(report.Finding{File: file, Finding: engine.Finding{
		Rule: rules.NotCheckedName, Outcome: engine.Unfixed, Ref: what, Line: lineOfObject(file, what), Message: reason.Error(),
	}})
}

// failObject reports a fault of what an object deploys.
func (c *checker) failObject(file string, what engine.Ref, err error) {
	c.fail(file, &manifest.Error{File: file, Line: lineOfObject(file, what), Cause: what.Kind + "/" + what.Name + ": " + err.Error()})
}

// lineOfObject is 0 where a file does not hold the object under that name.
func lineOfObject(file string, what engine.Ref) int {
	data, _ := safefile.ReadRegular(file, largestKustomizeFile) // then it holds none
	stream, err := manifest.Split(file, data, manifest.Limits{})
	if err != nil {
		return 0
	}
	for _, document := range stream.Documents {
		if draft, err := document.Parse(); err == nil && labelOf(draft.Root) == what.Kind+"/"+what.Name {
			return draft.Line(draft.Root)
		}
	}
	return 0
}
