// Package releases reads what Flux, Argo CD, helmfile and kustomize deploy, and how each renders it.
package releases

import (
	"errors"
	"fmt"

	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Release is a chart, and how its deployer renders it.
type Release struct {
	// Ref names what declares it.
	Ref engine.Ref
	// Chart is the path to render. Home is that chart in the repository, or empty for a remote one.
	Chart, Home string
	Render      render.Options
	// Flux is set for a HelmRelease, and Plugin for an Application that names chartshim's plugin.
	Flux   *Flux
	Plugin *argocd.App

	// Err says why it cannot be rendered. Caveat says why the cluster may render it otherwise.
	Err, Caveat error
}

// Label is such as "HelmRelease/web".
func (r *Release) Label() string { return r.Ref.Kind + "/" + r.Ref.Name }

// Key is equal for releases that give the same findings.
func (r *Release) Key() string {
	how := r.Render
	how.Written = nil // its addresses would differ
	key := fmt.Sprintf("%v %q %#v %v %v", r.Ref, r.Chart, how, r.Err, r.Caveat)
	if r.Plugin != nil {
		key += fmt.Sprintf("%#v", *r.Plugin)
	}
	if f := r.Flux; f != nil {
		key += fmt.Sprint(tree.List(f.PostRenderers...).Fingerprint(), f.RendersHooks, f.ServerSide, f.AbsentValues, f.Variables)
	}
	return key
}

// brokenError marks a fault at which the deployer stops too, or a download that failed.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// IsBroken tells a fault from something that is only out of a check's reach.
func IsBroken(err error) bool {
	return errors.As(err, &brokenError{})
}

// The groups of the objects that deploy others.
const (
	FluxHelm      = "helm.toolkit.fluxcd.io"
	fluxKustomize = "kustomize.toolkit.fluxcd.io"
	argo          = "argoproj.io"
)

// Words returns some text of which each file that declares a release, an overlay or a source holds one.
func Words() []string { return []string{"fluxcd.io", argo} }

// Of returns the releases that an object declares.
func (rd *Reader) Of(object *tree.Node, at Place) []*Release {
	switch {
	case Is(object, FluxHelm, "HelmRelease"):
		return []*Release{rd.declare(refOf(object), at, func(r *reading) error { return r.readFlux(object) })}
	case Is(object, argo, "Application"):
		return rd.ofApplication(object, at)
	case Is(object, argo, "ApplicationSet"):
		return []*Release{{Ref: refOf(object), Err: errors.New("its generators are not run; check what `argocd appset generate` prints")}}
	}
	return nil
}

// reading is a release while it is filled in.
type reading struct {
	*Release
	*Reader
	Place
}

func (rd *Reader) declare(ref engine.Ref, at Place, read func(*reading) error) *Release {
	r := &Release{Ref: ref, Render: rd.defaults}
	r.Err = read(&reading{r, rd, at})
	return r
}
