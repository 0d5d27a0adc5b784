package redact

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/strvals"
	"helm.sh/helm/v4/pkg/chart/common"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	engine4 "helm.sh/helm/v4/pkg/engine"
)

const mark = "Kq7Z"

// The errors are those of both Helms' engines and of their parsers.
func FuzzHelmsErrorHoldsNoValue(f *testing.F) {
	templates := []string{
		`{{ tpl .Values.v . }}`, `{{ include "helper" . }}`, `{{ range .Values.v }}{{ end }}`, `{{ mustToDate "2006" .Values.v }}`,
		`{{ mustFromJson .Values.v }}`, `{{ semverCompare .Values.v "1.0.0" }}`, `{{ mustRegexMatch .Values.v "" }}`,
		`{{ urlParse .Values.v }}`, `{{ include .Values.v . }}`, `{{ index (list 1) .Values.v }}`, `{{ mustDateModify .Values.v now }}`,
	}
	for i := range templates {
		f.Add(uint8(i), "(%", "")
	}
	f.Add(uint8(0), "x{{", "}}")
	f.Add(uint8(0), "{{ .a.", " }}\": y")
	f.Add(uint8(1), `{{ include "helper2" "`, `" }}`)
	f.Add(uint8(1), "a: *", "\n")
	f.Add(uint8(0), "? [", "]\n: b")
	// A value that calls one of these words its own message, or names one of the chart's templates or values.
	deliberate := regexp.MustCompile(`fail|required|HELM_ERR_START|\.(Values|Release|Chart|Capabilities|Template|Files)|/templates/`)
	f.Fuzz(func(t *testing.T, choice uint8, before, after string) {
		value := before + mark + after
		if deliberate.MatchString(value) {
			return
		}
		const name = "templates/a.yaml"
		text := []byte(`{{ define "helper" }}{{ tpl .Values.v . }}{{ end }}{{ define "helper2" }}{{ .no.such }}{{ end }}` + templates[int(choice)%len(templates)])
		values := func() map[string]any { return map[string]any{"Values": map[string]any{"v": value}} }
		_, helm3 := engine.Render(&chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*chart.File{{Name: name, Data: text}}}, values())
		_, helm4 := engine4.Render(&chart4.Chart{Metadata: &chart4.Metadata{Name: "c"}, Templates: []*common.File{{Name: name, Data: text}}}, values())
		_, file := chartutil.ReadValues([]byte(value))
		_, set := strvals.Parse(value)
		if set != nil {
			set = fmt.Errorf("failed parsing --set data: %w", set)
		}
		for _, err := range []error{helm3, helm4, file, set} {
			if err == nil {
				continue
			}
			if shown := Message("Error: "+err.Error()+"\n", nil); strings.Contains(shown, mark) {
				t.Errorf("of %q\nis shown %q", err, shown)
			}
		}
	})
}

func FuzzChartsMessageHoldsNoSecret(f *testing.F) {
	f.Add("", "")
	f.Add("a\n", `"\`)
	f.Add("a long pass phrase ", "\xff")
	f.Fuzz(func(t *testing.T, before, after string) {
		secret := before + mark + after
		message := fmt.Sprintf("execution error at (c/templates/a.yaml:1:3): %[1]s %[1]s is weak, as are %[1]q and '%[1]s'", secret)
		if shown := Message(message, map[string]any{"password": secret}); strings.Contains(shown, mark) {
			t.Errorf("of %q\nis shown %q", message, shown)
		}
	})
}
