package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func holdsAny(data []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
}

// objectsOfFile parses a file only if it holds one of some words.
func objectsOfFile(path string, words ...string) []*tree.Node {
	data, err := safefile.ReadRegular(path, largestKustomizeFile)
	if err != nil || !holdsAny(data, words) {
		return nil
	}
	return objectsOf(data, manifest.Limits{})
}

// findDeployed builds the overlays among the inputs, and renders the releases that they and the other files declare.
func (c *checker) findDeployed(ctx context.Context, inputs []input) {
	survey := &survey{checker: c, builds: map[string]built{}, declared: map[string][]*tree.Node{}}
	var manifests []input
	for _, in := range inputs {
		switch {
		case in.chart || c.usage.of(in.path) != asManifest || kustomize.IsFile(in.path):
		case releases.IsHelmfile(in.path):
			data, _ := c.read(in) // checkFile reports it
			at := releases.Place{Root: rootOf(in.path), Entry: realPath(in.path), Catalog: releases.Catalog{}}
			for _, r := range c.reader.OfHelmfile(in.path, data, rootsOfFile(in.path)) {
				c.addRelease(ctx, c.render(ctx, &release{Release: r, file: in.path}), at, 0)
			}
		case in.path == Stdin:
			if data, _ := c.stdin(); holdsAny(data, releases.Words()) { // checkFile reports an error
				survey.declared[realPath(Stdin)], manifests = objectsOf(data, c.limits()), append(manifests, in)
			}
		default:
			manifests = append(manifests, in)
		}
	}
	for _, s := range survey.sites(ctx, manifests) {
		if s.overlay != nil {
			c.addOverlay(ctx, s)
		}
		for _, object := range s.Objects {
			for _, declared := range c.reader.Of(object, s.Place) {
				r := &release{Release: declared}
				if r.file, r.written = survey.originOf(object, s); s.overlay != nil {
					r.overlay = s.file
				}
				if !c.excluded.match(r.file) {
					c.addRelease(ctx, c.render(ctx, r), s.Place, 0)
				}
			}
		}
	}
}

// addOverlay keeps an overlay's output for the check, or says why there is none.
func (c *checker) addOverlay(ctx context.Context, s *site) {
	o := s.overlay
	for _, r := range s.inflated {
		c.addRelease(ctx, r, releases.Place{}, 0)
	}
	if o.deployed != nil && o.deployed.Changes() {
		o.takes = s.read
		c.usage.add(o)
	}
	for _, file := range s.partial {
		c.notChecked(c.nameOf(file), overlayRef(filepath.Dir(file)), errors.New("it has a remote resource, and only charts are fetched"))
	}
	c.unbuilt[o.file] = c.unbuilt[o.file] || s.err != nil
	switch located, isLocated := errors.AsType[*manifest.Error](s.err); {
	case s.err == nil:
		if !o.component && !slices.ContainsFunc(c.overlays, func(other *site) bool { return other.file == s.file && bytes.Equal(other.stream, s.stream) }) {
			c.overlays = append(c.overlays, s)
		}
	case releases.IsBroken(s.err):
		c.failObject(s.file, s.ref, s.err)
	case kustomize.IsOutOfReach(s.err), o.deployed != nil && o.deployed.Err != nil:
		c.notChecked(s.file, s.ref, s.err)
	case isLocated && exists(located.File):
		c.fail(s.file, &manifest.Error{File: c.nameOf(located.File), Line: located.Line, Cause: located.Cause})
	case c.buildsOnceRepaired(ctx, o, s.read):
		c.notChecked(s.file, s.ref, errors.New("it builds only once its bases are repaired; run --fix, and check again"))
	case isLocated:
		c.failObject(s.file, s.ref, errors.New(located.Cause))
	default:
		c.failObject(s.file, s.ref, fmt.Errorf("it does not build: %w", s.err))
	}
}

// originOf finds the object that a site's was made from, and its file. Where not exactly one fits, that is the site's file.
func (s *survey) originOf(built *tree.Node, in *site) (file string, written *tree.Node) {
	if in.overlay == nil {
		return in.file, built
	}
	best, tied := 0, false
	for _, path := range in.read {
		for _, object := range s.declaredIn(path) {
			name := object.Get("metadata", "name").Text()
			fit := 2*len(name) + 1
			if strings.Contains(name, "${") {
				name, fit = "", 1
			}
			if s.usage.uses[path] != asManifest || !tree.Equal(object.Get("kind"), built.Get("kind")) || !strings.Contains(built.Get("metadata", "name").Text(), name) {
				continue
			}
			if tree.Equal(object.Get("metadata", "namespace"), built.Get("metadata", "namespace")) {
				fit++
			}
			if fit > best {
				best, tied, file, written = fit, false, path, object
			} else if fit == best && object != written {
				tied = true
			}
		}
	}
	if tied || written == nil {
		return in.file, nil
	}
	return s.nameOf(file), written
}
