package ruledoc

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/rules"
)

var update = flag.Bool("update", false, "write docs/rules.md and the rules in docs/config.schema.json")

const docs = "../../../docs/"

func read(name string) string {
	text, _ := os.ReadFile(docs + name)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	reference, err := Reference()
	if err != nil {
		t.Fatal(err)
	}
	schema := WithRuleNames(read("config.schema.json"))
	if !strings.Contains(schema, `"`+rules.Names()[0]+`",`+"\n") {
		t.Error("docs/config.schema.json has no list of rules")
	}
	for name, want := range map[string]string{"rules.md": reference, "config.schema.json": schema} {
		if *update {
			if err := os.WriteFile(docs+name, []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if read(name) != want {
			t.Errorf("docs/%s is not what the rules say: run `make docs`", name)
		}
	}
}
