package unstablevalue

import (
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
)

func TestOnlyAnOverwriteByChanceGetsAdvice(t *testing.T) {
	parser := object.Parser{Namespace: "shop"}
	stream := func(data string) []byte {
		return fmt.Appendf(nil, "# Source: app/templates/a.yaml\napiVersion: v1\nkind: Secret\nmetadata: {name: db}\n%s\n", data)
	}
	parse := func(data string) *object.Object {
		set, err := parser.Parse(engine.File{Text: stream(data)})
		if err != nil {
			t.Fatal(err)
		}
		return set.Resources[0]
	}
	loaded := &chart.Chart{Metadata: &chart.Metadata{Name: "app"}, Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte("tls.key: {{ .Values.pem }}")}}}
	const live = "data: {tls.key: b2xk}" // old
	for name, c := range map[string]struct {
		first, second string
		renders       int
		want          string
	}{
		"kept":       {"stringData: {tls.key: old}", "", 0, ""},
		"a new key":  {"stringData: {other: hunter1}", "", 0, ""},
		"on purpose": {"stringData: {tls.key: hunter1}", "stringData: {tls.key: hunter1}", 1, ""},
		"by chance":  {"stringData: {tls.key: hunter1}", "stringData: {tls.key: hunter2}", 2, `--set-file pem=<(kubectl get secret db -n shop -o 'jsonpath={.data.tls\.key}' | base64 -d)`},
	} {
		renders := 0
		found, err := Find([]Secret{{parse(c.first), parse(live).Root}}, Source{
			Chart: loaded, Parser: parser, Rendered: stream(c.first), Thorough: true,
			Render: func(set []string) ([]byte, error) {
				if renders++; len(set) > 0 {
					return stream("stringData: {tls.key: " + strings.TrimPrefix(set[0], "pem=") + "}"), nil
				}
				return stream(c.second), nil
			},
		})
		if got := fmt.Sprint(found); err != nil || renders != c.renders || (len(found) > 0) != (c.want != "") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter") {
			t.Errorf("%s: %d renders, error %v: %s", name, renders, err, got)
		}
	}
}
