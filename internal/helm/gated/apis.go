// Package gated finds the objects that a chart renders only behind an API that is gone.
// Whoever renders the chart asks GoneAPIs, renders it again if there are any, and calls Reveal.
package gated

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// entryPattern is a quoted group/version or group/version/Kind.
var entryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\"`]([a-z0-9.-]+/v[0-9]+(?:(?:alpha|beta)[0-9]+)?(?:/[A-Za-z]+)?)[\"`]")
})

// Templates yields the text of every template of a chart and of its subcharts.
func Templates(root *chart.Chart) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, template := range templateFiles(root) {
			if !yield(template.Data) {
				return
			}
		}
	}
}

func templateFiles(root *chart.Chart) []*chart.File {
	files := slices.Clone(root.Templates)
	for _, subchart := range root.Dependencies() {
		files = append(files, templateFiles(subchart)...)
	}
	return files
}

// GoneAPIs returns, sorted, the entries of .Capabilities.APIVersions that templates ask
// for, that the target has lost, and whose objects could be converted for it.
func GoneAPIs(templates iter.Seq[[]byte], target *capabilities.Target) []string {
	return slices.DeleteFunc(AskedInVain(templates, target), func(entry string) bool { return !isGone(entry, target) })
}

// LostAPIs is GoneAPIs with the custom ones too: those of a group that the target serves in
// another version, and those in which a release has had objects.
func LostAPIs(templates iter.Seq[[]byte], target *capabilities.Target, stored []string) []string {
	return slices.DeleteFunc(AskedInVain(templates, target), func(entry string) bool {
		parts := strings.Split(entry, "/")
		if apiVersion := parts[0] + "/" + parts[1]; len(lifecycle.Kinds(apiVersion)) == 0 {
			isOfGroup := func(served string) bool { return strings.HasPrefix(served, parts[0]+"/") }
			return !slices.Contains(stored, apiVersion) && !slices.ContainsFunc(target.APIVersions(), isOfGroup)
		}
		return !isGone(entry, target)
	})
}

// AskedInVain returns the APIs that some templates ask for, and that the target lacks.
func AskedInVain(templates iter.Seq[[]byte], target *capabilities.Target) []string {
	var asked []string
	for text := range templates {
		for action := range actions(text) {
			// The question may go through a variable, or through a library chart's helper.
			if bytes.Contains(action, []byte("Versions")) || bytes.Contains(action, []byte(".Has")) {
				for _, match := range entryPattern().FindAllSubmatch(action, -1) {
					asked = append(asked, string(match[1]))
				}
			}
		}
	}
	slices.Sort(asked)
	served := target.APIVersions()
	return slices.DeleteFunc(slices.Compact(asked), func(entry string) bool { return slices.Contains(served, entry) })
}

func isGone(entry string, target *capabilities.Target) bool {
	parts := strings.Split(entry, "/")
	apiVersion, kinds := parts[0]+"/"+parts[1], parts[2:]
	if len(kinds) == 0 {
		kinds = lifecycle.Kinds(apiVersion)
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		return lifecycle.StatusIn(target.Minor(), apiVersion, kind) == lifecycle.Removed && hasSuccessor(kind, target)
	})
}

func hasSuccessor(kind string, target *capabilities.Target) bool {
	return slices.ContainsFunc(lifecycle.Versions(kind), func(version string) bool { return target.Serves(version, kind) })
}
