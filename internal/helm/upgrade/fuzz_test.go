package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// A field set survives being written, and gives up exactly the field that is taken from it.
func FuzzFieldSet(f *testing.F) {
	f.Add(`{"f:spec":{"f:replicas":{},"f:containers":{"k:{\"name\":\"web\"}":{".":{},"f:ports":{"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{}}}}}}`)
	f.Add(`{"f:metadata":{"f:finalizers":{".":{},"v:\"a/b\"":{}},"f:labels":{"f:a.b/c":{}}},"f:args":{"i:0":{}}}`)
	f.Add(`{"k:":[]}`)
	f.Fuzz(func(t *testing.T, fields string) {
		now, err := parseLive(ID{}, []byte(`{"metadata":{"managedFields":[{"manager":"other","fieldsV1":`+fields+`}]}}`))
		if err != nil || len(now.managers()) != 1 || !json.Valid([]byte(fields)) {
			return
		}
		set := fieldSet(now.managers()[0])
		for path := range set.All() {
			rest := releasing(path, managedBy("other"))(now)[0]
			if !ownsAt(now.managers()[0], path) || ownsAt(rest, path) {
				t.Fatalf("%s was not owned, or still is", path)
			}
			if want := set.RecursiveDifference(fieldpath.NewSet(path)); !fieldSet(rest).Equals(want) {
				t.Fatalf("without %s it owns\n%s\nwant\n%s", path, fieldSet(rest), want)
			}
		}
	})
}

// The field set and the conflict are written as the server writes them.
func FuzzConflict(f *testing.F) {
	f.Add("kubectl-edit", "LOG_LEVEL", "example.com/guard")
	f.Add("Go-http-client", "a.b", "80")
	f.Add(`my "operator"`, `a<b>"c"`, `a\b`)
	f.Fuzz(func(t *testing.T, manager, name, finalizer string) {
		if !utf8.ValidString(manager) || !utf8.ValidString(name) || !utf8.ValidString(finalizer) {
			return // JSON cannot hold it
		}
		for _, c := range []struct {
			list, keyField, key string
			element             fieldpath.PathElement
			item, neighbour     *tree.Node
		}{
			{"env", "name", name, fieldpath.KeyElementByFields("name", name), tree.Map(tree.F("name", tree.String(name))), tree.Map(tree.F("name", tree.String(name+"2")))},
			{"finalizers", "", finalizer, fieldpath.ValueElement(value.NewValueInterface(finalizer)), tree.String(finalizer), tree.String(finalizer + "2")},
		} {
			path := append(fieldPath(c.list), c.element)
			now := must(parseLive(ID{}, fmt.Appendf(nil, `{"metadata":{"managedFields":[{"manager":%s,"fieldsV1":%s}]}}`,
				tree.String(manager).JSON(), must(fieldpath.NewSet(path).ToJSON()))))
			found := (&examination{now: now}).conflicts(&metav1.Status{Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{
				{Type: metav1.CauseTypeFieldManagerConflict, Field: path.String(), Message: fmt.Sprintf("conflict with %q using apps/v1", manager)},
			}}})
			if len(found) != 1 || found[0].manager != manager || !found[0].path.Equals(path) {
				t.Fatalf("the conflict with %q at %s is read as %+v", manager, path, found)
			}
			root := tree.Map(tree.F(c.list, tree.List(c.neighbour, c.item)))
			if omit(root, found[0].path); !tree.Equal(root.Get(c.list), tree.List(c.neighbour)) {
				t.Errorf("without %s there is %s", path, root.JSON())
			}
			owners := authorship{others: []*tree.Node{now.managers()[0].Get("fieldsV1")}}.field(c.list)
			if len(owners.entries(c.keyField, c.key).others) != 1 || len(owners.entries(c.keyField, c.key+"2").others) != 0 {
				t.Errorf("the owner of %s is not told from its neighbour's", path)
			}
		}
	})
}

// A policy may quote the live object, which the request did not hold.
func FuzzRefusalOfALiveValue(f *testing.F) {
	f.Add("first line\n", "\nlast  line")
	f.Fuzz(func(t *testing.T, before, after string) {
		const mark = "Kq7Z"
		secret := before + mark + after
		if !utf8.ValidString(secret) {
			return // JSON cannot hold it
		}
		x := &examination{planner: &planner{}, o: &object{}, now: &live{root: tree.Map(tree.F("stringData", tree.Map(tree.F("a", tree.String(secret)))))}}
		if told := x.describe(&metav1.Status{Message: "denied: it was " + secret}); strings.Contains(told[0], mark) {
			t.Errorf("%q is shown", told)
		}
	})
}

// Whatever the annotation held, a further field can be ceded, and the stored manifest tells of both.
func FuzzCededAnnotation(f *testing.F) {
	f.Add(`{".spec.replicas":{"path":["f:spec","k:{\"a\":1}"],"digest":"0a1b"}}`, `.spec.containers[name="web"].image`)
	f.Add("null", ".a")
	f.Add(`{"a":1,"b":"c"}`, ".data.a\u0085: #b")
	f.Fuzz(func(t *testing.T, annotation, field string) {
		if !utf8.ValidString(field) {
			return
		}
		digests := cededFields(tree.Map(tree.F("metadata", tree.Map(tree.F("annotations", tree.Map(tree.F(cededAnnotation, tree.String(annotation))))))))
		for _, ceded := range digests {
			ceded.path()
		}
		digests[field] = cededField{Path: []string{"f:" + field}, Digest: "2c3d"}
		draft := must(manifest.Open("stored", []byte("kind: Deployment\nmetadata:\n  name: web\n")))
		setCededFields(draft.Root, digests)
		if got := cededFields(must(manifest.Open("stored", must(draft.Bytes()))).Root); !reflect.DeepEqual(got, digests) {
			t.Errorf("%q is read back as %q", digests, got)
		}
	})
}

// A copy of a replaced object is refused without being quoted, or else is saved as it was read.
func FuzzReplacedCopy(f *testing.F) {
	f.Add([]byte(`{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"prod","name":"db","object":{"spec":{"big":9007199254740993}},"dependents":[{}],"replicas":3}`), true)
	f.Add([]byte("null"), true)
	f.Add([]byte("\x1f\x8b\x08hunter2"), false)
	var stored []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == http.MethodPost:
			stored = must(io.ReadAll(r.Body))
			_, _ = w.Write(stored)
		case strings.HasSuffix(r.URL.Path, "/secrets"):
			fmt.Fprintf(w, `{"items":[%s]}`, stored)
		default:
			_, _ = io.WriteString(w, `{"resources":[{"name":"secrets","kind":"Secret","namespaced":true}]}`)
		}
	}))
	f.Cleanup(server.Close)
	writer := &Writer{Client: clientOf(server)}
	writer.Name, writer.Namespace = "shop", "prod"
	f.Fuzz(func(t *testing.T, payload []byte, zipped bool) {
		if zipped {
			var packed bytes.Buffer
			zipper := gzip.NewWriter(&packed)
			_, _ = zipper.Write(payload)
			zipper.Close()
			payload = packed.Bytes()
		}
		stored = must(json.Marshal(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "copy"}, Type: replacedSecretType, Data: map[string][]byte{replacedKey: payload}}))
		read, err := writer.readReplaced(t.Context())
		if err != nil {
			if !strings.HasPrefix(err.Error(), "the Secret copy does not hold a replaced object") {
				t.Fatal(err)
			}
			return
		}
		if err := writer.save(t.Context(), read[0]); err != nil {
			t.Fatal(err)
		}
		if got, want := must(json.Marshal(must(writer.readReplaced(t.Context())))), must(json.Marshal(read)); !bytes.Equal(got, want) {
			t.Errorf("%s is read back as %s", want, got)
		}
	})
}
