package capabilities

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

const header = "apiVersion: chartshim/v1\nkind: Capabilities\n"

func TestMarshal(t *testing.T) {
	for given, want := range map[string]string{
		"v1.27.3-eks-a5565ad":  "kubeVersion: v1.27.3+build-eks-a5565ad\nvendor: eks\n",
		"1.27":                 "kubeVersion: v1.27.0\n",
		"v1.22.0-rc.0+894a78b": "kubeVersion: v1.22.0+894a78b-rc.0\nserverVersion: v1.22.0-rc.0+894a78b\n",
	} {
		want = header + want + "apiVersions:\n  - v1\n  - v1/Pod\n"
		if got := string(newOrFatal(t, given, "v1/Pod").Marshal()); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestASavedFileIsTheSameTarget(t *testing.T) {
	for _, row := range spellings(t) {
		saved := forVersion(t, row[0]).WithAPIVersions("example.com/v1/Widget", "example.org/v2", "1.10/v1", "*odd/v1#")
		read, err := Parse("prod.yaml", saved.Marshal())
		if err != nil {
			t.Fatalf("%s: %v", row[0], err)
		}
		if !reflect.DeepEqual(read, saved) {
			t.Errorf("%s came back as %s of %q", row[0], read.ServerVersion(), read.Vendor())
		}
	}
}

func TestParseTakesOrdinaryFiles(t *testing.T) {
	const plain = header + "kubeVersion: 1.30\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := forVersion(t, "v1.30.0")
	for name, text := range map[string]string{
		"plain":   plain,
		"Windows": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":  string(wide),
		"markers": "%YAML 1.1\n--- # production\n" + plain + "...\n",
		"JSON":    `{"apiVersion": "chartshim\/v1", "kind": "Capabilities", "kubeVersion": 1.30}`,
	} {
		got, err := Parse("prod.yaml", []byte(text))
		if err != nil || got.KubeVersion() != want.KubeVersion() || !slices.Equal(got.APIVersions(), want.APIVersions()) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestParseNamesLineAndCause(t *testing.T) {
	const start = header + "kubeVersion: 1.30\n"
	for text, want := range map[string][2]string{
		"":                               {":1:", "not a capabilities file"},
		"- a\n":                          {":1:", "not a capabilities file"},
		"apiVersion: v1\nkind: Config\n": {":2:", "not a capabilities file"},
		"kind: Capabilities\napiVersion: chartshim/v2\nnovel: 1\n": {":2:", "must be chartshim/v1"},
		header:                                      {":1:", "kubeVersion is missing"},
		header + "kubeversion: 1.30\n":              {":3:", `unknown key "kubeversion"; did you mean "kubeVersion"?`},
		header + "kubeVersion: latest\n":            {":3:", "such as 1.34"},
		header + "kubeVersion: 1.3\n":               {":3:", "if you meant 1.30"},
		start + "kubeVersion: 1.31\n":               {":4:", "twice"},
		start + "serverVersion: v1.29.1\n":          {":4:", "not a spelling of kubeVersion"},
		start + "featureGates: []\n":                {":4:", "if a newer chartshim wrote this file, upgrade this one"},
		start + "vendor: [eks]\n":                   {":4:", "one word"},
		start + "apiVersions: []\n":                 {":4:", "must list all"},
		start + "apiVersions:\n":                    {":4:", "must list all"},
		start + "apiVersions: v1\n":                 {":4:", "must list all"},
		start + "apiVersions:\n- v1\n- {a: b}\n":    {":6:", "group/version"},
		start + "apiVersions:\n- v1\n- apps\n":      {":6:", "group/version"},
		start + "apiVersions:\n- v1,apps/v1\n":      {":5:", "group/version"},
		start + "apiVersions:\n- v1\n  - apps/v1\n": {":5:", "group/version"},
	} {
		_, err := Parse("prod.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), "prod.yaml"+want[0]) || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
