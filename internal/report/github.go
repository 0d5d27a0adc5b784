package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// GitHub is the report as workflow commands, which GitHub Actions shows as annotations:
// https://docs.github.com/actions/reference/workflows-and-actions/workflow-commands
func (r *Report) GitHub() []byte {
	escapeData := strings.NewReplacer("%", "%25")
	escapeProperty := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var commands bytes.Buffer
	annotate := func(level, file string, line int, title, message string) {
		properties := "title=" + title
		if line > 0 && file != "" {
			properties = "line=" + strconv.Itoa(line) + "," + properties
		}
		if file != "" {
			properties = "file=" + escapeProperty.Replace(Escape(filepath.ToSlash(file))) + "," + properties
		}
		fmt.Fprintf(&commands, "::%s %s::%s\n", level, properties, escapeData.Replace(Escape(message)))
	}
	for _, release := range r.unready() {
		annotate(release.severity(), "", 0, "chartshim "+string(release.Verdict), release.told())
	}
	for _, f := range r.Told() {
		level := f.severity()
		if level == "note" {
			level = "notice"
		}
		annotate(level, f.File, f.Line, "chartshim "+f.Rule, f.told())
	}
	for _, warning := range r.Warnings {
		annotate("warning", "", 0, "chartshim", warning)
	}
	for _, e := range r.Errors {
		annotate("error", e.File, e.Line, "chartshim", e.Message)
	}
	return commands.Bytes()
}
