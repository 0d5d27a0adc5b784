package fields

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// commandLines are where a container holds the words of a command.
var commandLines = [...]string{
	"command", "args", "livenessProbe.exec.command", "readinessProbe.exec.command", "startupProbe.exec.command",
	"lifecycle.postStart.exec.command", "lifecycle.preStop.exec.command",
}

// quoteArguments turns back into text each argument that a trailing colon made a map.
func quoteArguments(p *engine.Pass, o *engine.Object, finder podspecs.Finder) {
	for name, container := range finder.Containers(p, o) {
		for _, path := range commandLines {
			for _, list := range container.All(path) {
				for i := 0; list.IsList() && i < list.Len(); i++ {
					item := list.Item(i)
					if !item.IsMap() || item.Len() == 0 {
						continue
					}
					if text, ok := beforeColon(item); ok {
						p.Fixed(o, item, "quoted %s[%d]%s, which its trailing colon made a map", path, i, pods.OfContainer(name))
						list.Content[i] = tree.String(text + ":").YAML()
					} else {
						p.Unfixed(o, item, "%s[%d]%s is a map where the API wants text: quote the argument", path, i, pods.OfContainer(name))
					}
				}
			}
		}
	}
}

// beforeColon returns the key of a map that holds nothing else. Helm's toYaml writes
// its value as null. A key such as "on" or 010 is no longer as it was written.
func beforeColon(item *tree.Node) (text string, ok bool) {
	for key, value := range item.Fields() {
		respelt := key == "true" || key == "false" || strings.Trim(key, "0123456789.e+-") == ""
		return key, item.Len() == 1 && value.IsNull() && !respelt
	}
	return "", false
}
