package patches

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/images"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// Image is an entry of kustomize's images, or else a move of all images under Prefix.
type Image struct {
	Name, NewName, NewTag, TagSuffix, Digest string
	// Prefix is a registry, with or without whole steps of a path.
	Prefix, NewPrefix string
	Scope
}

// Validate refuses an entry that could change nothing.
func (i Image) Validate() error {
	change := i.NewName + i.NewTag + i.TagSuffix + i.Digest
	switch {
	case i.Prefix+i.NewPrefix != "" && i.Name+change != "":
		return errors.New("prefix and newPrefix go with no name, tag or digest: give those an entry of their own")
	case i.Prefix+i.NewPrefix != "" && (strings.Trim(i.Prefix, "/") == "" || strings.Trim(i.NewPrefix, "/") == ""):
		return errors.New("prefix and newPrefix go together")
	case i.Prefix != "":
		return nil
	case i.Name == "":
		return errors.New("an image needs a name or a prefix")
	case change == "":
		return errors.New("an image needs a newName, a newTag, a tagSuffix or a digest")
	}
	if _, err := regexp.Compile(i.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	return nil
}

func (i Image) applyTo(e *entry, pods podspecs.Finder) {
	matched := false
	for _, o := range e.objects {
		if !images.MayBeIn(o) {
			continue
		}
		var changes []string
		for _, image := range images.Of(e.pass, o, pods) {
			if now, ok := i.rewrite(image.Value); ok {
				changes = append(changes, image.Value+" to "+now)
				image.SetText(now)
			}
		}
		if len(changes) > 0 {
			matched = true
			e.Applied(o, e.label+" set "+strings.Join(slices.Compact(changes), ", "))
		}
	}
	if !matched {
		e.unmatched(engine.Ref{}, ", as no image is "+cmp.Or(i.Name, "under "+i.Prefix))
	}
}

// rewrite returns what an image becomes, if the entry is for it.
func (i Image) rewrite(image string) (string, bool) {
	if i.Prefix != "" {
		rest, ok := images.Under(image, i.Prefix)
		return strings.TrimSuffix(i.NewPrefix, "/") + rest, ok
	}
	// The filter does not say whether it matched, but a longer name shows it.
	if retag(image, types.Image{Name: i.Name, NewName: image + "-"}) == image {
		return "", false
	}
	return retag(image, types.Image{Name: i.Name, NewName: i.NewName, NewTag: i.NewTag, TagSuffix: i.TagSuffix, Digest: i.Digest}), true
}

// retag shows kustomize's filter one image.
func retag(image string, change types.Image) string {
	container := tree.Map(tree.F("image", tree.String(image)))
	pod := tree.Map(tree.F("kind", tree.String("Pod")), tree.F("containers", tree.List(container)))
	if _, err := (imagetag.LegacyFilter{ImageTag: change}).Filter([]*yaml.RNode{yaml.NewRNode(pod.YAML())}); err != nil {
		panic(err) // it refuses only other shapes
	}
	return container.Get("image").Text()
}
