package manifest

import (
	"strings"
	"testing"
)

func TestNodesOfADocumentAreLimited(t *testing.T) {
	limit := Limits{}.nodes()
	const head = "kind: A\n# the next line is 3\n"
	for name, text := range map[string]string{
		"a flow list":         head + "a: [" + strings.Repeat("1,", limit) + "]\n",
		"with an anchor":      head + "a: &a [" + strings.Repeat("1,", limit) + "]\n",
		"keys with no values": head + "a: {" + strings.Repeat("b,", limit/2) + "}\n",
		"JSON":                "{\n\n\"a\": [" + strings.Repeat("1,", limit) + "1]}\n",
	} {
		const want = "in.yaml:3: the document has more than the limit of 838860 keys, values and items; --max-document-size raises it"
		if err := parseFirst(t, text, Limits{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for name, c := range map[string]struct {
		text   string
		limits Limits
	}{
		"at the limit":       {text: "a:\n" + strings.Repeat("- 1\n", limit-3)},
		"under a raised one": {"a:\n" + strings.Repeat("- 1\n", limit), Limits{DocumentBytes: 17 * mebibyte}},
		"commas in a string": {text: "a: |\n  " + strings.Repeat("1,", 2*limit) + "\n"},
	} {
		if err := parseFirst(t, c.text, c.limits); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if parseFirst(t, "a:\n"+strings.Repeat("- 1\n", limit-2), Limits{}) == nil {
		t.Error("one node past the limit was read")
	}
}

func parseFirst(t *testing.T, text string, limits Limits) error {
	t.Helper()
	stream, err := Split("in.yaml", []byte(text), limits)
	if err != nil {
		t.Fatal(err)
	}
	_, err = stream.Documents[0].Parse()
	return err
}
