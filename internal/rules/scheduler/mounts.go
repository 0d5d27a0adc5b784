package scheduler

import (
	"path"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// volumeSource is a ConfigMap or Secret that a volume shows.
type volumeSource struct {
	kind, name string
	items      []*tree.Node
}

func volumeSources(volume *tree.Node) []volumeSource {
	var sources []volumeSource
	for _, place := range [][3]string{
		{"configMap", "ConfigMap", "name"}, {"secret", "Secret", "secretName"},
		{"projected.sources[].configMap", "ConfigMap", "name"}, {"projected.sources[].secret", "Secret", "name"},
	} {
		for _, source := range volume.All(place[0]) {
			sources = append(sources, volumeSource{place[1], source.Get(place[2]).Text(), source.Get("items").Items()})
		}
	}
	return sources
}

// keyAt returns the key that the source shows at a path in its volume, if any.
func (s volumeSource) keyAt(inVolume string) string {
	if len(s.items) == 0 {
		return inVolume
	}
	for _, item := range s.items {
		if path.Clean(item.Get("path").Text()) == inVolume {
			return item.Get("key").Text()
		}
	}
	return ""
}

// mountedAt returns the volume that holds a container's file, and its path in there.
func mountedAt(podSpec, container *tree.Node, file string) (volume *tree.Node, inVolume string) {
	if !path.IsAbs(file) {
		file = path.Join("/", container.Get("workingDir").Text(), file)
	}
	name, longest := "", -1
	for _, mount := range container.All("volumeMounts[]") {
		folder := strings.TrimSuffix(path.Join("/", mount.Get("mountPath").Text()), "/")
		if rest, ok := strings.CutPrefix(path.Clean(file)+"/", folder+"/"); ok && len(folder) > longest {
			name, longest, inVolume = mount.Get("name").Text(), len(folder), path.Join(mount.Get("subPath").Text(), rest)
		}
	}
	for _, volume := range podSpec.All("volumes[]") {
		if longest >= 0 && volume.Get("name").Text() == name {
			return volume, inVolume
		}
	}
	return nil, ""
}
