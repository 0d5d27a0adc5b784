package kustomize

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// kustomize's own errors quote patches and objects, so none is passed on.
var (
	errRefused = errors.New("kustomize refuses it, and `kustomize build` says why")
	errPlugin  = errors.New("it needs a kustomize plugin, and none is run")
	errRemote  = errors.New("it needs a remote file or component, and none is fetched")
	errChart   = errors.New("it needs the objects of a chart that was not rendered")
)

// IsOutOfReach reports whether a build failed for want of something that the real kustomize may have.
func IsOutOfReach(err error) bool {
	return errors.Is(err, errPlugin) || errors.Is(err, errRemote) || errors.Is(err, errChart)
}

func causeOf(err error) error {
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
	}
	switch {
	case says("external plugins disabled", "--enable-helm", "unable to find plugin root"):
		return errPlugin
	case says("already registered id"):
		return errors.New("two of its objects have the same kind and name; `kustomize build` names them")
	case says("failed to find unique target for patch", "no resource matches strategic merge patch"):
		return errors.New("a patch names an object that is not there; `kustomize build` names it")
	case says("unable to find one of"):
		return errors.New("it names a folder that has no kustomization; `kustomize build` names it")
	}
	return errRefused
}

// explain puts what the view has seen in the place of a vague cause.
func (v *view) explain(err error) error {
	switch {
	case v.refusal != nil:
		return v.refusal
	case IsOutOfReach(err):
		return err
	}
	for _, file := range slices.Backward(v.kustomizations) {
		// A generator's file may have a key before it.
		isMissing := func(n *tree.Node) bool {
			return n.IsScalar() && filepath.Join(filepath.Dir(file), n.Text()[strings.Index(n.Text(), "=")+1:]) == v.missing
		}
		if at, text := v.find(file, isMissing); at.Line > 0 {
			at.Cause = "it names " + text + ", which does not exist"
			return at
		}
	}
	if v.missing != "" {
		return fmt.Errorf("it names %s, which does not exist", filepath.Base(v.missing))
	}
	if v.leftOut != nil {
		return v.leftOut
	}
	return err
}

func (v *view) malformed(file string, data []byte, err error) error {
	if _, err := manifest.Open(v.Origin(realPath(file)), data); err != nil {
		return err
	}
	_, field, isUnknown := strings.Cut(err.Error(), `unknown field "`)
	field, _, _ = strings.Cut(field, `"`)
	at, _ := v.find(file, func(n *tree.Node) bool { return isUnknown && n.Text() == field })
	if at.Cause = "it is no valid kustomization; `kustomize build` says why"; isUnknown {
		at.Cause = fmt.Sprintf("a kustomization has no field %q", field)
	}
	return at
}

// find returns the place and the text of a key or a value in the repository's copy of a file.
func (v *view) find(file string, wanted func(*tree.Node) bool) (at *manifest.Error, text string) {
	at = &manifest.Error{File: v.Origin(realPath(file))}
	data, _ := safefile.ReadRegular(at.File, largestFile) // a deployer may have made it up
	if draft, err := manifest.Open(file, data); err == nil {
		draft.Root.Walk(func(n *tree.Node) {
			candidates := []*tree.Node{n}
			for key := range n.Fields() {
				candidates = append(candidates, n.Key(key))
			}
			if i := slices.IndexFunc(candidates, wanted); i >= 0 && at.Line == 0 {
				at.Line, text = draft.Line(candidates[i]), candidates[i].Text()
			}
		})
	}
	return at, text
}
