package shaped

import (
	"fmt"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Releases hold this comment, so it may not change.
const v1 = `# chartshim/shaped.v1: {"patches":["patches[1]"],"images":["images[0]"],"optIn":{"undeclared-field":["Pod/web"]},"needed":["duplicate-env","undeclared-field"]}` + "\n"

func TestTheRecordStandsAboveTheFirstResource(t *testing.T) {
	const hook, source, resource = "---\nkind: Job\nmetadata: {name: a, annotations: {helm.sh/hook: pre-install}}\n---\n# nothing\n", "---\n# Source: a.yaml\n", "kind: Pod\nmetadata: {name: web}\n"
	web := engine.Ref{Kind: "Pod", Name: "web"}
	record := Of(&engine.Result{
		Patches: []engine.Finding{{Entry: "patches[1]", Message: "hunter2"}, {Entry: "images[0]"}, {Entry: "patches[1]"}},
		Findings: []engine.Finding{
			{Rule: "undeclared-field", Outcome: engine.Fixed, Ref: web}, {Rule: "duplicate-env", Outcome: engine.Fixed, Ref: web},
			{Rule: "api-version", Outcome: engine.Unfixed, Ref: web}, {Rule: "replace-immutable", Outcome: engine.Lossy, Ref: web},
		},
	})
	stamped := string(record.Stamp([]byte(hook+source+resource), manifest.Limits{}))
	if stamped != hook+source+v1+resource {
		t.Errorf("got\n%s", stamped)
	}
	if read := Read(stamped); fmt.Sprint(read) != fmt.Sprint(record) || read.FailsPlainHelm(false) || !read.FailsPlainHelm(true) {
		t.Errorf("it is read as %+v", read)
	}
}

func TestAnUnshapedStreamStaysAsItIs(t *testing.T) {
	const stream = "kind: Pod\nmetadata: {name: web}\n"
	if got := Of(&engine.Result{}).Stamp([]byte(stream), manifest.Limits{}); string(got) != stream || !Read(stream).isEmpty() {
		t.Errorf("got %s", got)
	}
}
