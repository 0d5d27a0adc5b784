package check

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// site is a group of objects that are deployed together: an overlay's output, or a file that none takes in.
type site struct {
	releases.Place
	// file is as findings name it, and ref is what they call the overlay.
	file string
	ref  engine.Ref
	// overlay is nil for a file.
	overlay *overlay
	built
}

// built is the outcome of a build. With an error, it has what was read and inflated until then.
type built struct {
	stream   []byte
	objects  []*tree.Node
	read     []string
	partial  []string
	inflated []*release
	err      error
}

// survey finds out which sites a repository deploys.
type survey struct {
	*checker
	builds map[string]built
	// declared holds the objects of files that deploy others, by real path.
	declared map[string][]*tree.Node
}

// mostRounds ends a survey in which deployers undo each other.
const mostRounds = 16

// sites starts from the outermost kustomizations and the other files. Where a Flux Kustomization or
// an Application in those builds a folder, its output takes the place of what went into it. That may
// hold further deployers, or patch the ones known so far, so it goes on until nothing changes.
func (s *survey) sites(ctx context.Context, manifests []input) []*site {
	var outermost []*site
	isGiven := func(o *overlay) bool { return s.given[realPath(o.file)] != "" }
	for _, o := range s.usage.overlays {
		if isGiven(o) && !slices.ContainsFunc(s.usage.overlaysOf(o.dir), isGiven) {
			outermost = append(outermost, s.siteOf(ctx, o, o.file, o.file))
		}
	}
	deploys := func(in input) bool { return len(s.declaredIn(realPath(in.path))) > 0 }
	// ConfigMaps and Secrets are only looked up, and would hold most files in memory.
	if len(outermost) > 0 || slices.ContainsFunc(manifests, deploys) {
		inOverlay := readBy(outermost)
		for _, in := range manifests {
			path := realPath(in.path)
			if inOverlay[path] {
				continue
			}
			objects := s.declaredIn(path)
			if len(objects) == 0 {
				objects = objectsOfFile(path, "ConfigMap", "Secret")
			}
			if len(objects) > 0 {
				outermost = append(outermost, &site{Place: releases.Place{Root: rootOf(path), Entry: path, Objects: objects}, file: in.name()})
			}
		}
	}
	all, keys := withCatalog(outermost), []string(nil)
	for range mostRounds {
		deployed := s.deployedBy(ctx, all)
		now := slices.Sorted(maps.Keys(deployed))
		if slices.Equal(now, keys) {
			break
		}
		keys, all = now, nil
		for _, key := range keys {
			all = append(all, deployed[key])
		}
		replaced := readBy(all)
		all = withCatalog(append(slices.DeleteFunc(slices.Clone(outermost), func(old *site) bool { return replaced[realPath(old.Entry)] }), all...))
	}
	return all
}

func readBy(sites []*site) map[string]bool {
	read := map[string]bool{}
	for _, s := range sites {
		for _, path := range s.read {
			read[path] = read[path] || s.err == nil
		}
	}
	return read
}

func withCatalog(sites []*site) []*site {
	catalog := releases.Catalog{}
	for _, s := range sites {
		s.Catalog = catalog
		catalog.Add(s.Place)
	}
	return sites
}

// deployedBy builds what the objects of some sites deploy.
func (s *survey) deployedBy(ctx context.Context, sites []*site) map[string]*site {
	deployed := map[string]*site{}
	for _, parent := range sites {
		for _, object := range parent.Objects {
			for _, declared := range s.reader.OverlaysOf(object, parent.Place) {
				o := &overlay{file: declared.Kustomization, dir: filepath.Dir(declared.Kustomization), deployed: declared}
				isOwn := declared.Changes() || declared.Err != nil
				if isOwn {
					file, _ := s.originOf(object, parent)
					o.file = realPath(file)
				}
				if s.excluded.match(s.nameOf(o.file)) {
					continue
				}
				child := s.siteOf(ctx, o, parent.Entry, declared.Key())
				if child.Root = parent.Root; isOwn {
					child.ref = declared.Ref
				}
				deployed[o.file+parent.Entry+child.ref.Name+declared.Key()] = child
			}
		}
	}
	return deployed
}

func (s *survey) siteOf(ctx context.Context, o *overlay, entry, key string) *site {
	b, known := s.builds[key]
	if !known {
		b = s.buildWhole(ctx, o)
		s.builds[key] = b
	}
	return &site{
		Place: releases.Place{Root: rootOf(o.file), Entry: entry, Objects: b.objects},
		file:  s.nameOf(realPath(o.file)), ref: overlayRef(o.dir), overlay: o, built: b,
	}
}

// overlayRef names a kustomization by its folder, but not by the name of a checkout.
func overlayRef(dir string) engine.Ref {
	if dir == rootOf(filepath.Join(dir, "kustomization.yaml")) {
		dir = "."
	}
	return engine.Ref{Kind: "Kustomization", Name: filepath.Base(dir)}
}

func (s *survey) buildWhole(ctx context.Context, o *overlay) built {
	if o.deployed != nil && o.deployed.Err != nil {
		return built{err: o.deployed.Err}
	}
	output, inflated, err := s.build(ctx, o, nil)
	b := built{stream: output.Stream, read: output.Read, partial: output.Partial, inflated: inflated, err: err}
	switch {
	case o.component:
		return built{inflated: inflated} // it need not build by itself
	case err != nil:
	case o.deployed != nil:
		b.stream, b.objects, b.err = s.reader.PostBuild(o.deployed, b.stream, s.limits())
	default:
		b.objects = objectsOf(b.stream, s.limits())
	}
	return b
}

func (s *survey) declaredIn(path string) []*tree.Node {
	if _, known := s.declared[path]; !known {
		s.declared[path] = objectsOfFile(path, releases.Words()...)
	}
	return s.declared[path]
}
