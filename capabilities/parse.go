package capabilities

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/suggest"
)

var fileKeys = []string{"apiVersion", "kind", "kubeVersion", "serverVersion", "vendor", "complete", "apiVersions"}

// Parse reads a capabilities file, in YAML or JSON, which its errors call name.
// A file with no apiVersions key stands for a default server of its version.
func Parse(name string, data []byte) (*Target, error) {
	data, definitions, err := cutCRDs(name, data)
	if err != nil {
		return nil, err
	}
	draft, err := manifest.Open(name, data)
	if err != nil {
		return nil, err
	}
	f := file{name, draft}
	if err := f.checkForm(); err != nil {
		return nil, err
	}
	v, err := f.version()
	if err != nil {
		return nil, err
	}
	apiVersions, err := f.apiVersions(v)
	if err != nil {
		return nil, err
	}
	t := newTarget(v, apiVersions)
	if vendor := f.Root.Get("vendor"); vendor != nil {
		if !isWord(vendor) {
			return nil, f.errorAt(vendor, "vendor must be one word, such as eks")
		}
		t.vendor = vendor.Text()
	}
	if complete := f.Root.Get("complete"); complete != nil {
		isComplete, ok := complete.Bool()
		if !ok {
			return nil, f.errorAt(complete, "complete must be true or false")
		}
		if isComplete {
			t = targetcrds.AsComplete(t)
		}
	}
	return targetcrds.With(t, definitions), nil
}

type file struct {
	name string
	*manifest.Draft
}

func (f file) errorAt(at *tree.Node, format string, args ...any) error {
	line := 1
	if at != nil {
		line = f.Line(at)
	}
	return &manifest.Error{File: f.name, Line: line, Cause: fmt.Sprintf(format, args...)}
}

// checkForm checks that this is a capabilities file, of a version and with keys that we know.
func (f file) checkForm() error {
	if kind := f.Root.Get("kind"); kind.Text() != fileKind {
		return f.errorAt(kind, "not a capabilities file, which has `kind: %s`; `chartshim capabilities` prints one", fileKind)
	}
	if apiVersion := f.Root.Get("apiVersion"); apiVersion.Text() != fileAPIVersion {
		return f.errorAt(apiVersion, "apiVersion must be %s, the only one that this chartshim reads", fileAPIVersion)
	}
	for i := 0; i < len(f.Root.Content); i += 2 {
		key := (*tree.Node)(f.Root.Content[i])
		if !slices.Contains(fileKeys, key.Value) {
			hint := cmp.Or(suggest.Hint(key.Value, fileKeys), "; if a newer chartshim wrote this file, upgrade this one")
			return f.errorAt(key, "unknown key %.100q%s", key.Value, hint)
		}
	}
	if repeated := f.RepeatedKeys(); len(repeated) > 0 {
		return f.errorAt(repeated[0].Key, "%.100q is given twice", repeated[0].Key.Value)
	}
	return nil
}

func (f file) version() (version, error) {
	written := f.Root.Get("kubeVersion")
	if written == nil {
		return version{}, f.errorAt(f.Root.Key("kubeVersion"), "kubeVersion is missing; give one such as v1.34.3")
	}
	v, err := parseVersion(written.Text())
	if err != nil {
		return version{}, f.errorAt(written, "kubeVersion: %v", err)
	}
	if written = f.Root.Get("serverVersion"); written == nil {
		return v, nil
	}
	given, err := parseVersion(written.Text())
	if err != nil || given.normalized() != v.normalized() {
		return version{}, f.errorAt(written, "serverVersion is not a spelling of kubeVersion %s; correct it or remove it", v.normalized())
	}
	return given, nil
}

func (f file) apiVersions(v version) ([]string, error) {
	key, list := f.Root.Key("apiVersions"), f.Root.Get("apiVersions")
	switch {
	case key == nil && v.minor < lifecycle.Oldest:
		return nil, f.errorAt(f.Root.Get("kubeVersion"), "kubeVersion: %v", tooOld(v))
	case key == nil:
		return lifecycle.Defaults(v.minor), nil
	case !list.IsList() || list.Len() == 0:
		return nil, f.errorAt(key, "apiVersions must list all of the cluster's APIs; leave the key out for those of a default server")
	}
	for _, item := range list.Items() {
		if !isWord(item) || !item.IsString() || lifecycle.CheckEntry(item.Text()) != nil {
			return nil, f.errorAt(item, "each of apiVersions must be one group/version or group/version/Kind, such as apps/v1/Deployment")
		}
	}
	return list.Texts(), nil
}

func isWord(n *tree.Node) bool {
	return n.Text() != "" && !strings.ContainsFunc(n.Text(), func(r rune) bool { return r == ',' || unicode.IsSpace(r) || !unicode.IsPrint(r) })
}
