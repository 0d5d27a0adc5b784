package report

import (
	"strings"
	"testing"
)

func TestARewrittenRecordIsCalledWritten(t *testing.T) {
	r := Report{Releases: []Release{{Name: "web", Written: true}}}
	if got := string(r.JSON()); !strings.Contains(got, `"written": true`) {
		t.Error(got)
	}
}
