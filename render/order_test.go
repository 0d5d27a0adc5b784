package render

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestOrderIsHelms(t *testing.T) {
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
				text += pick("kind: Service", "kind: Secret", "kind: Widget", "kind: Gadget", "kind: Pod", "# only this", "\u00a0", "") +
					pick("", "", fmt.Sprintf("\nn: %d", n), "\nmetadata: {annotations: {helm.sh/hook: '"+
						pick("test", "test-success", "Pre-Install, post-delete", "pre-rollback,crd-install", "post-upgrade", "pre-test", "")+"'}}") +
					pick("\n---\n", "\n---\n", "\r\n---\r\n", " \n\n--- \t\n\n", "\n---", "\n---\n---\n", "\n--- # note\n", "\n")
			}
			rendered[pick("a/x.yaml", "a/y.yaml", "a/charts/z.yaml", "a/_part.tpl")] = text
		}

		hooks, objects, helmErr := releaseutil.SortManifests(rendered, nil, releaseutil.InstallOrder)
		got, err := new(renderer).assemble(nil, rendered)
		if fmt.Sprint(err) != fmt.Sprint(helmErr) {
			t.Fatalf("%q: got the error %v, and Helm %v", rendered, err, helmErr)
		}
		if err != nil {
			continue
		}
		var want string
		for _, object := range objects {
			want += "---\n# Source: " + object.Name + "\n" + object.Content + "\n"
		}
		want = strings.TrimSpace(want) + "\n"
		for _, hook := range hooks {
			want += "---\n# Source: " + hook.Path + "\n" + hook.Manifest + "\n"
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
