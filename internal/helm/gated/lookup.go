package gated

import (
	"bytes"
	"path"
	"regexp"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
)

var (
	clusterWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\blookup\s|\.Revision\b`) })
	definition   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{-?\s*define\s+("[^"]+")`) })
)

// ReadsCluster reports whether a template, or a helper that it names, calls lookup or reads the release's revision.
// It errs towards true: a helper is taken to reach to the next one's start.
func ReadsCluster(root *chart.Chart, source string) bool {
	var reached [][]byte
	helpers := map[string][]byte{}
	for _, template := range templateFiles(root) {
		text := template.Data
		if strings.HasSuffix(source, path.Join("/", template.Name)) { // an alias renames the chart's folder
			reached = append(reached, text)
		}
		starts := definition().FindAllSubmatchIndex(text, -1)
		for i, start := range starts {
			name, end := string(text[start[2]:start[3]]), len(text)
			if i+1 < len(starts) {
				end = starts[i+1][0]
			}
			helpers[name] = append(helpers[name], text[start[1]:end]...)
		}
	}
	for ; len(reached) > 0; reached = reached[1:] {
		for action := range actions(reached[0]) {
			if clusterWords().Match(action) {
				return true
			}
		}
		for name, body := range helpers {
			if bytes.Contains(reached[0], []byte(name)) {
				reached = append(reached, body)
				delete(helpers, name)
			}
		}
	}
	return false
}
