package chartcopy

import (
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/helm/action"
)

// Helm 3 gives no post-renderer its hooks. So, in the chart's copy, a hook's
// template moves to a partial, and a new one includes that and replaces the text
// that the dry run saw by its repair. Any other text fails the render: a hook
// that differs from run to run, by a random name or the time, is out of reach.

// replacingHooks returns a chart's templates, with those that hold hooks wrapped.
// A subchart may run under several aliases, so each edit checks its full name.
func replacingHooks(templates []*chart.File, hooks []action.FileRepair) []*chart.File {
	var wrapped []*chart.File
	for _, template := range templates {
		var edits strings.Builder
		for _, hook := range hooks {
			if strings.HasSuffix(hook.Path, "/"+template.Name) {
				fmt.Fprintf(&edits, `{{- if eq .Template.Name %q }}
{{- $old := %q }}
{{- if not (contains $old $text) }}{{ fail "chartshim cannot repair this hook under Helm 3: it does not render the same every time" }}{{ end }}
{{- $text = replace $old %q $text }}
{{- end }}
`, hook.Path, hook.Old, hook.New)
			}
		}
		if edits.Len() == 0 {
			wrapped = append(wrapped, template)
			continue
		}
		partial := path.Join(path.Dir(template.Name), "_chartshim."+path.Base(template.Name))
		// Helm removes "<no value>" only from the finished text.
		text := fmt.Sprintf("{{- $text := include (print .Template.BasePath %q) . | replace \"<no value>\" \"\" }}\n%s{{- $text }}",
			strings.TrimPrefix(partial, "templates"), &edits)
		wrapped = append(wrapped, &chart.File{Name: partial, Data: template.Data}, &chart.File{Name: template.Name, Data: []byte(text)})
	}
	return wrapped
}
