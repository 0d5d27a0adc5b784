package ruledoc

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/rules.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/rules.md"
	want, err := Reference()
	if err == nil && *update {
		err = os.WriteFile(path, []byte(want), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Error("docs/rules.md is not what the rules say: run `make docs`")
	}
}
