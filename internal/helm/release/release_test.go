package release

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Helm also reads a record that is not compressed, which keeps these tests legible.
func recordOf(t *testing.T, kind, release string) *Record {
	t.Helper()
	payload := base64.StdEncoding.EncodeToString([]byte(release))
	if kind == secretKind {
		payload = base64.StdEncoding.EncodeToString([]byte(payload))
	}
	h, err := parseStorage(kind, fmt.Appendf(nil, `{"metadata":{"name":"r","annotations":{"a":"b"}},"type":"t","data":{"other":"eA==","release":%q}}`, payload))
	if err != nil {
		t.Fatal(err)
	}
	return &Record{storage: h}
}

func TestRewritingKeepsEveryField(t *testing.T) {
	const format = `{"apply_method":"ssa","config":{"big":9007199254740993},"future":[1.0],"hooks":[{"events":["test"],"manifest":"%s hook","weight":3}],"manifest":"%[1]s"}`
	for _, kind := range []string{secretKind, configMapKind} {
		record := recordOf(t, kind, fmt.Sprintf(format, "old"))
		content, err := record.Decode()
		if err != nil || content.Manifest != "old" || !content.Hooks[0].RunsOn("test") {
			t.Fatalf("read %+v, %v", content, err)
		}
		content.Manifest, content.Hooks[0].Manifest = "new", "new hook"
		object, err := record.withContent(content.Content)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(object)
		for _, kept := range []string{`"annotations":{"a":"b"}`, `"type":"t"`, `"other":"eA=="`} {
			if !strings.Contains(string(text), kept) {
				t.Errorf("the %s lost %s", kind, kept)
			}
		}
		written, err := parseStorage(kind, text)
		if err != nil {
			t.Fatal(err)
		}
		var got json.RawMessage
		if err := written.decode(&got); err != nil || string(got) != fmt.Sprintf(format, "new") {
			t.Errorf("the %s holds %s, %v", kind, got, err)
		}
	}
}

func TestABrokenRecordIsNotQuoted(t *testing.T) {
	for _, payload := range []string{"", "hunter2", `{"manifest": hunter2}`} {
		if _, err := recordOf(t, secretKind, payload).Decode(); err == nil || err.Error() != "Secret r does not hold a Helm release" {
			t.Errorf("%q: %v", payload, err)
		}
	}
}

func TestHistoryChoosesAsHelmDoes(t *testing.T) {
	for statuses, want := range map[string]string{
		"":                                  "base 0, fallback 0, live 0, installed false",
		"superseded deployed":               "base 2, fallback 2, live 1, installed true",
		"superseded deployed failed failed": "base 2, fallback 2, live 3, installed true",
		"failed":                            "base 1, fallback 0, live 1, installed true",
		"superseded failed":                 "base 2, fallback 1, live 2, installed true",
		"pending-install":                   "base 0, fallback 0, live 1, installed true",
		"superseded uninstalled":            "base 0, fallback 1, live 2, installed false",
	} {
		var history History
		for i, status := range strings.Fields(statuses) {
			history = append(history, &Record{Revision: i + 1, Status: status})
		}
		number := func(record *Record) int {
			if record == nil {
				return 0
			}
			return record.Revision
		}
		got := fmt.Sprintf("base %d, fallback %d, live %d, installed %v",
			number(history.UpgradeBase()), number(history.Fallback()), len(history.MaybeLive()), history.Installed())
		if got != want {
			t.Errorf("%q: got %s, want %s", statuses, got, want)
		}
	}
}
