package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/rules"
)

func TestEveryCommandHasHelp(t *testing.T) {
	overview := call{args: "--help"}.run(t).exits(0).stdout
	for _, c := range commands() {
		wantIn(t, overview, "chartshim "+c.name, c.summary)
		for _, ask := range []string{"help ", "--help ", "-h "} {
			wantIn(t, call{args: ask + c.name}.run(t).exits(0).stdout, "Usage:\n  chartshim "+c.name)
		}
	}
	help := call{args: "check -h"}.run(t).exits(0).stdout
	if wantIn(t, help, "Examples:", "--fix  ", "--kube-version VERSION", "chartshim help flags"); strings.Contains(help, "--max-depth") {
		t.Errorf("a rare flag is listed:\n%s", help)
	}
}

func TestHelpFitsItsWidthAndLosesNoFlag(t *testing.T) {
	check := func(topic string, flags *pflag.FlagSet, shown []string) {
		help := call{args: "help " + topic}.run(t).exits(0).stdout
		for line := range strings.Lines(help) {
			if len(line) > helpWidth+1 {
				t.Errorf("%s: too long: %s", topic, line)
			}
		}
		flags.VisitAll(func(flag *pflag.Flag) {
			if _, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
				wantIn(t, strings.Join(strings.Fields(help), " "), usage)
			}
		})
		for _, name := range shown {
			wantIn(t, help, " --"+name+" ")
		}
	}
	for _, c := range append(commands(), filterCommand()) {
		own := newFlagSet()
		c.setup(own)
		check(c.name, own, c.shows)
	}
	shared := newFlagSet()
	newSharedFlags().addTo(shared, allFlags)
	check(flagsTopic, shared, nil)
}

func TestHelpLeadsWithScanAndHelm(t *testing.T) {
	_, usage, _ := strings.Cut(filterCommand().help(), "Usage:\n")
	if lines := strings.Split(usage, "\n"); !strings.Contains(lines[0], "chartshim scan") || !strings.Contains(lines[1], "chartshim helm") {
		t.Error(usage)
	}
}

func TestCompletionKnowsCommandsFlagsAndRules(t *testing.T) {
	for _, shell := range shells() {
		wantIn(t, call{args: "completion " + shell}.run(t).exits(0).stdout, shell+" completion", "chartshim", "__complete")
	}
	call{args: "completion bsh"}.run(t).exits(2, `did you mean "bash"?`)
	for typed, want := range map[string][]string{
		"c":                      {"check", "capabilities", "completion"},
		"--kube":                 {"--kube-version"},
		"--from-cluster check -": {"--exclude", "--max-depth"},
		"check --enable=":        rules.Names(),
		"scan --output m":        {"markdown"},
		"rules d":                {"duplicate-env"},
		"helm u":                 {"upgrade"},
	} {
		wantIn(t, call{args: "__complete " + typed}.run(t).exits(0).stdout, want...)
	}
}
