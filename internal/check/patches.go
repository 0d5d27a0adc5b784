package check

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
)

// withPatches returns what there is to tell of a file once the user's patches are
// applied to it, as they are where it is deployed. A run that shows or writes
// the file's repairs tells only of those.
func (c *checker) withPatches(file engine.File, unpatched *engine.Result) (*engine.Result, error) {
	if len(c.Repair.Patches)+len(c.Repair.Images) == 0 {
		return unpatched, nil
	}
	readOnly := file.ReadOnly != nil
	file.ReadOnly = nil
	patched, err := c.Repair.Engine(c.Target).Repair(engine.Policy{Partial: true, MayEmpty: !keptLast(unpatched)}, file)
	if err != nil {
		return nil, err
	}
	c.matched = append(c.matched, patched.Matched()...)
	if c.Fix || c.Diff != nil || readOnly {
		return unpatched, nil
	}
	return patched, nil
}

// keptLast reports whether the rules may have had to leave a file's last object in it.
// Else only a patch can empty the file, which other files make harmless.
func keptLast(unpatched *engine.Result) bool {
	return slices.ContainsFunc(unpatched.Findings, func(f engine.Finding) bool { return f.Outcome == engine.Unfixed })
}

// tellUnmatched reports, once, each patch that found no object in all that was checked.
// Where that is only files, it may be meant for others, and none is reported.
func (c *checker) tellUnmatched() {
	for _, finding := range c.unmatched {
		if !slices.Contains(c.matched, finding.Entry) {
			c.matched = append(c.matched, finding.Entry)
			c.report.Add(finding)
		}
	}
}
