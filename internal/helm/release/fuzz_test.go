package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// A record is refused without being quoted, or else its preview differs from it only by the new manifests.
func FuzzPreview(f *testing.F) {
	f.Add(`{"name":"web","info":{"status":"deployed"},"chart":{"metadata":{"name":"c","version":"1.0.0"},"files":[{"name":"crds/a.yaml","data":"YTogYg=="}]},`+
		`"config":{"big":9007199254740993},"manifest":"kind: A\n","hooks":[{"name":"h","events":["pre-install"],"manifest":"kind: Job","weight":3}],"apply_method":"ssa"}`, "kind: <B>\n", true)
	f.Add(`{"hooks":null}`, "", false)
	f.Add("\x1f\x8b\x08hunter2", "", true)
	f.Fuzz(func(t *testing.T, stored, manifest string, inSecret bool) {
		kind := configMapKind
		if inSecret {
			kind = secretKind
		}
		record := recordOf(t, kind, stored)
		content, err := record.Decode()
		if err != nil && err.Error() != kind+" r does not hold a Helm release" {
			t.Fatal(err)
		}
		if err != nil || !utf8.ValidString(manifest) {
			return
		}
		content.Manifest = manifest
		for i := range content.Hooks {
			content.Hooks[i].Manifest = fmt.Sprint(manifest, i)
		}
		rewrites, err := (&Release{store: &Store{kind: kind, path: "/records"}}).Preview(record, content.Content)
		if err != nil {
			t.Fatal(err)
		}
		const other = `{"metadata":{"name":"other"}}`
		list, _ := json.Marshal(with(nil, "items", []fields{record.storage.fields, {"metadata": json.RawMessage(`{"name":"other"}`)}}))
		var seen struct{ Items []json.RawMessage }
		if list, err = rewrites("/records")(list); err != nil || json.Unmarshal(list, &seen) != nil || len(seen.Items) != 2 || string(seen.Items[1]) != other {
			t.Fatalf("the list became %s, %v", list, err)
		}
		previewed, err := parseStorage(kind, seen.Items[0])
		if err != nil {
			t.Fatal(err)
		}
		got, err := (&Record{storage: previewed}).Decode()
		if err != nil || got.Manifest != manifest || !slices.EqualFunc(got.Hooks, content.Hooks, func(a, b Hook) bool { return a.Manifest == b.Manifest }) {
			t.Fatalf("the preview holds %+v, %v", got, err)
		}
		if before, after := lessContent(t, record.storage), lessContent(t, previewed); !bytes.Equal(before, after) {
			t.Errorf("the other fields were %s, and are %s", before, after)
		}
	})
}

func lessContent(t *testing.T, s *storage) []byte {
	t.Helper()
	var record fields
	if err := s.decode(&record); err != nil {
		t.Fatal(err)
	}
	for key := range record {
		if strings.EqualFold(key, "manifest") || strings.EqualFold(key, "hooks") {
			delete(record, key)
		}
	}
	text, _ := json.Marshal(record)
	return text
}
