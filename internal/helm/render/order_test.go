package render

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/releaseutil"
	releaseutil4 "helm.sh/helm/v4/pkg/release/v1/util"
)

// sourced is a document with the path of its template.
type sourced struct{ source, text string }

func TestOrderIsHelm3s(t *testing.T) {
	testOrder(t, helm3{}, func(rendered map[string]string) (objects, hooks []sourced, err error) {
		foundHooks, found, err := releaseutil.SortManifests(rendered, nil, releaseutil.InstallOrder)
		for _, object := range found {
			objects = append(objects, sourced{object.Name, object.Content})
		}
		for _, hook := range foundHooks {
			hooks = append(hooks, sourced{hook.Path, hook.Manifest})
		}
		return objects, hooks, err
	})
}

func TestOrderIsHelm4s(t *testing.T) {
	testOrder(t, helm4{}, func(rendered map[string]string) (objects, hooks []sourced, err error) {
		foundHooks, found, err := releaseutil4.SortManifests(rendered, nil, releaseutil4.InstallOrder)
		for _, object := range found {
			objects = append(objects, sourced{object.Name, object.Content})
		}
		for _, hook := range foundHooks {
			hooks = append(hooks, sourced{hook.Path, hook.Manifest})
		}
		return objects, hooks, err
	})
}

// blanksAboveMarker is what the library keeps, and Helm 4.2 drops.
var blanksAboveMarker = regexp.MustCompile(`\s*\n---`)

var lineNumber = regexp.MustCompile(`line \d+: `)

func testOrder(t *testing.T, helm library, sortAsHelm func(map[string]string) (objects, hooks []sourced, err error)) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }

	compared := 0
	for range 2000 {
		rendered := map[string]string{}
		for range 3 {
			text := pick("", "", "---", "\n ---\n", "# note\n")
			for n := range random.IntN(4) {
				text += pick("kind: Service", "kind: Secret", "kind: Widget", "kind: Gadget", "kind: Pod", "kind: ValidatingWebhookConfiguration", "# only this", "\u00a0", "") +
					pick("", "", fmt.Sprintf("\nn: %d", n), "\nmetadata: {annotations: {helm.sh/hook: '"+
						pick("test", "test-success", "Pre-Install, post-delete", "pre-rollback,crd-install", "post-upgrade", "pre-test", "")+"'}}") +
					pick("\n---\n", "\n---\n", "\r\n---\r\n", " \n\n--- \t\n\n", "\n---", "\n---\n---\n", "\n--- # note\n", "\n")
			}
			rendered[pick("a/x.yaml", "a/y.yaml", "a/charts/z.yaml", "a/_part.tpl")] = text
		}

		objects, hooks, helmErr := sortAsHelm(rendered)
		got, err := (&renderer{helm: helm}).assemble(nil, rendered)
		// The one type has another package's name in Helm 4.
		said, helmSaid := fmt.Sprint(err), strings.ReplaceAll(fmt.Sprint(helmErr), " util.SimpleHead", " releaseutil.SimpleHead")
		if helm == (helm4{}) { // an error at a document's end counts its blank lines
			said, helmSaid = lineNumber.ReplaceAllString(said, ""), lineNumber.ReplaceAllString(helmSaid, "")
		}
		if said != helmSaid {
			t.Fatalf("%q: got the error %v, and Helm %v", rendered, err, helmErr)
		}
		if err != nil {
			continue
		}
		var want string
		for _, object := range objects {
			want += "---\n# Source: " + object.source + "\n" + object.text + "\n"
		}
		want = strings.TrimSpace(want) + "\n"
		for _, hook := range hooks {
			want += "---\n# Source: " + hook.source + "\n" + hook.text + "\n"
		}
		if helm == (helm4{}) {
			got.Stream, want = blanksAboveMarker.ReplaceAll(got.Stream, []byte("\n---")), blanksAboveMarker.ReplaceAllString(want, "\n---")
			got.Stream, want = bytes.TrimSpace(got.Stream), strings.TrimSpace(want)
		}
		if string(got.Stream) != want {
			t.Fatalf("%q:\n got %q\nwant %q", rendered, got.Stream, want)
		}
		compared++
	}
	if compared < 500 {
		t.Errorf("only %d of the charts were valid", compared)
	}
}
