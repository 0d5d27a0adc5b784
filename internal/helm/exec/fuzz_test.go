package exec

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// readAsHelm reads a line with Helm's own flag parser. The operands are under the empty name.
func readAsHelm(words []string) (map[string][]string, error) {
	read := map[string][]string{}
	flags := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	shorthands := map[string]string{}
	for _, short := range "afghilnosv" {
		shorthands[longName(short)] = string(short)
	}
	for name := range strings.FieldsSeq(valueFlags + " " + fetchSwitches + " help install generate-name wait atomic debug dry-run") {
		if flags.StringP(name, shorthands[name], "", ""); !takesValue(name) {
			flags.Lookup(name).NoOptDefVal = "true"
		}
	}
	err := flags.ParseAll(words, func(flag *pflag.Flag, value string) error {
		read[flag.Name] = append(read[flag.Name], value)
		return nil
	})
	read[""] = flags.Args()
	return read, err
}

// A line that Helm takes is read as Helm reads it, and means the same when it is passed on.
func FuzzParseLine(f *testing.F) {
	for _, seed := range []string{
		"web ./c -in prod -f a.yaml --values=b.yaml --set a=b,c=d --dry-run", "-nprod -n=a -i=false --wait web -- -c --debug",
		"--description --install - --version  -gv 5", "--set", "-n= web",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := append([]string{"upgrade"}, strings.Split(text, " ")...)
		line := ParseLine(words, func(string) bool { return true })
		want, err := readAsHelm(words[1:])
		if err != nil || strings.Contains(text, "test.") { // pflag passes over the flags of go test
			return
		}
		for name, values := range want {
			if got := line.Values(name); !slices.Equal(got, values) {
				t.Errorf("%q has %q for %q, want %q", words, got, name, values)
			}
		}
		if got, err := readAsHelm(line.Words()[1:]); err != nil || !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%q is passed on as %q, %v", words, line.Words(), err)
		}
	})
}
