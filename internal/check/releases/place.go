package releases

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Is reports whether an object is of a group and a kind.
func Is(object *tree.Node, group, kind string) bool {
	return object.Get("kind").Text() == kind && strings.HasPrefix(object.Get("apiVersion").Text(), group+"/")
}

func refOf(object *tree.Node) engine.Ref {
	return engine.Ref{
		APIVersion: object.Get("apiVersion").Text(), Kind: object.Get("kind").Text(),
		Namespace: object.Get("metadata", "namespace").Text(), Name: object.Get("metadata", "name").Text(),
	}
}

// Place is a group of objects that are deployed together.
type Place struct {
	// Root is the repository's, and Entry the file from which a deployer comes to the objects. Both are real paths.
	Root, Entry string
	Objects     []*tree.Node
	Catalog     Catalog
}

// Catalog holds the objects that others may refer to, by kind and name.
type Catalog map[[2]string][]listed

type listed struct {
	object *tree.Node
	entry  string
}

// Add lists the objects of a place.
func (c Catalog) Add(at Place) {
	add := func(kind, name string, object *tree.Node) {
		c[[2]string{kind, name}] = append(slices.Clip(c[[2]string{kind, name}]), listed{object, at.Entry})
	}
	for _, object := range at.Objects {
		add(object.Get("kind").Text(), object.Get("metadata", "name").Text(), object)
		if Is(object, "source.extensions.fluxcd.io", "ArtifactGenerator") {
			for _, name := range object.All("spec.artifacts[].name") {
				add(externalArtifact, name.Text(), object)
			}
		}
	}
}

var errAbsent = errors.New("is not among the checked files")

// follow returns the nearest object that a reference names, since each cluster of a repository may
// have its own. One with no namespace counts for any: what deploys it may set that.
func (p Place) follow(ref *tree.Node, namespace string) (*tree.Node, error) {
	kind, name := ref.Get("kind").Text(), ref.Get("name").Text()
	namespace = cmp.Or(ref.Get("namespace").Text(), namespace)
	var found []*tree.Node
	nearest := 0
	for _, other := range p.Catalog[[2]string{kind, name}] {
		own, nearness := other.object.Get("metadata", "namespace").Text(), p.nearness(other)
		switch {
		case own != namespace && own != "" && namespace != "":
		case nearness > nearest:
			found, nearest = []*tree.Node{other.object}, nearness
		case nearness == nearest:
			found = append(found, other.object)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s/%s %w", kind, name, errAbsent)
	}
	for _, field := range [][]string{{"data"}, {"stringData"}, {"spec", "url"}, {"spec", "ref"}, {"spec", "chart"}, {"spec", "version"}, {"spec", "artifacts"}} {
		if slices.ContainsFunc(found, func(other *tree.Node) bool { return !tree.Equal(other.Get(field...), found[0].Get(field...)) }) {
			return nil, fmt.Errorf("%s/%s differs from file to file; check one cluster's folders at a time", kind, name)
		}
	}
	return found[0], nil
}

// nearness counts the folders that two entries share.
func (p Place) nearness(other listed) int {
	if slices.Contains(p.Objects, other.object) {
		return math.MaxInt
	}
	a, b := strings.Split(p.Entry, string(filepath.Separator)), strings.Split(other.entry, string(filepath.Separator))
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared
}
