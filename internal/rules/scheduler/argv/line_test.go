package argv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func container(command ...string) *tree.Node {
	variable := func(name string, value tree.Field) *tree.Node {
		return tree.Map(tree.F("name", tree.String(name)), value)
	}
	ownNamespace := tree.Map(tree.F("fieldRef", tree.Map(tree.F("fieldPath", tree.String("metadata.namespace")))))
	return tree.Map(tree.F("command", tree.Strings(command...)), tree.F("env", tree.List(
		variable("DIR", tree.F("value", tree.String("/old"))),
		variable("DIR", tree.F("value", tree.String("/etc"))),
		variable("NS", tree.F("valueFrom", ownNamespace)))))
}

func describe(lines []*Line) string {
	var all []string
	for _, line := range lines {
		text := line.Program
		for _, f := range line.Flags {
			origin := map[Origin]string{Env: "<env>", OwnNamespace: "<namespace>", Unknown: "<unknown>"}[f.Value().Origin]
			text += fmt.Sprintf(" %s=%s%s", f.Name, f.Value().Text, origin)
		}
		if line.Open {
			text += " ..."
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func TestLines(t *testing.T) {
	sh := func(script string, args ...string) []string { return append([]string{"sh", "-c", script}, args...) }
	for _, test := range []struct {
		command []string
		want    string
	}{
		{[]string{"/bin/app", "--a", "1", "--b_c", "-v=2", "--", "--d"}, "app a=1 b-c=true v=2"},
		{[]string{"tini", "-g", "--", "env", "A=b", "app", "--a=b=c"}, "app a=b=c"},
		{[]string{"app", "--a=$(DIR)/x", "--b", "$(NS)", "--c=$(NONE)"}, "app a=/etc/x<env> b=<namespace> c=<unknown>"},
		{[]string{"app", "--leader-elect", "$(MORE)"}, "app leader-elect=true ..."},
		{sh(`A=1 app --a "x y" --b='#' 2>/dev/null # --c`), "app a=x y b=#"},
		{sh("one --a && two \\\n --b=${DIR} | three"), "one a=true; two b=/etc<env>; three"},
		{sh("cat <<-'END' >/c\nhidden --a\n\tEND\napp --b"), "cat; app b=true"},
		{sh("DIR=/tmp; app --a=$DIR --b=`pwd` --c=$(f (x) --d)"), "app a=<unknown> b=<unknown> c=<unknown>"},
		{sh(`app --a="$(echo ")")" --b=$(f '(' \) "$(g ')')") --c`), "app a=<unknown> b=<unknown> c=true"},
		{sh("app --a=$(\n# it's one\nf) --b"), "app a=<unknown> b=true"},
		{sh(`exec app --a=1 "$@"`, "name", "--b=2"), "app a=1 b=2"},
		{[]string{"sh", "/start.sh", "--a"}, "sh a=true"},
	} {
		if got := describe(Lines(container(test.command...))); got != test.want {
			t.Errorf("%q is read as %q, want %q", test.command, got, test.want)
		}
	}
}

func TestEditsInAScript(t *testing.T) {
	c := container("sh", "-c", `app --old="a b" --gone 1 --lock 'x' --s"pl"it=1 "$@" # --gone`, "name", "--gone", "--kept")
	line := Lines(c)[0]
	for _, f := range line.Flags {
		if f.Name == "gone" {
			f.Drop()
		}
	}
	if !line.Flag("old").Rename("new") || !line.Flag("lock").SetValue("leases") || line.Flag("split").Rename("whole") {
		t.Error("only the flag with quotes in its name should refuse an edit")
	}
	line.Commit()
	want := `sh -c app --new="a b" --lock 'leases' --s"pl"it=1 "$@" # --gone name --kept`
	if got := strings.Join(c.Get("command").Texts(), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// However a script is cut off or garbled, reading ends, and a dropped flag is gone.
func TestGarbledScripts(t *testing.T) {
	pieces := []string{" ", " ", "\n", "app", " --a ", " --b=1 ", `"`, "'", "`", "$", "$(", "${", ")", "}", "\\", "<<", ">", "&", "#", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	count := func(c *tree.Node) int { return strings.Count(c.Get("command").Texts()[2], "--b") }
	for range 5000 {
		script := "app"
		for range random.IntN(10) {
			script += pieces[random.IntN(len(pieces))]
		}
		c := container("sh", "-c", script)
		if lines := Lines(c); len(lines) > 0 && lines[0].Flag("b") != nil {
			before := count(c)
			lines[0].Flag("b").Drop()
			if lines[0].Commit(); count(c) >= before {
				t.Fatalf("%q kept its flag", script)
			}
		}
	}
}
