package releases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const externalArtifact = "ExternalArtifact"

// inFluxSource finds a path in a source. That is this repository, or what an ArtifactGenerator makes of it.
func (rd *Reader) inFluxSource(at Place, ref *tree.Node, namespace, path string) (root, found string, err error) {
	source, err := at.follow(ref, namespace)
	if ref.Get("kind").Text() != externalArtifact {
		found, err = inCheckout(at.Root, source.Get("spec", "url").Text(), path)
		// The root of an image or a bucket is this repository's only where Flux itself is synced from it.
		if kind := ref.Get("kind").Text(); found == at.Root && (kind == "OCIRepository" || kind == "Bucket") && ref.Get("name").Text() != "flux-system" {
			err = elsewhere(".")
		}
		return at.Root, found, err
	}
	if err != nil {
		return "", "", err
	}
	for _, artifact := range source.All("spec.artifacts[]") {
		if !tree.Equal(artifact.Get("name"), ref.Get("name")) {
			continue
		}
		sources := source.All("spec.sources[]")
		root, err = rd.folder(at.Root+tree.List(append(sources, artifact)...).Fingerprint(), func(dir string) error {
			return rd.generate(at.Root, dir, artifact, sources)
		})
		if err != nil {
			return "", "", fmt.Errorf("its artifact %s cannot be generated: %w", ref.Get("name").Text(), err)
		}
		found, err = within(root, path)
		return root, found, err
	}
	return "", "", fmt.Errorf("no ArtifactGenerator makes its artifact %s", ref.Get("name").Text())
}

// generate runs an artifact's copy operations, as source-watcher does.
func (rd *Reader) generate(root, dir string, artifact *tree.Node, sources []*tree.Node) error {
	repository, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer repository.Close()
	for _, op := range artifact.Get("copy").Items() {
		alias, pattern, _ := strings.Cut(strings.TrimPrefix(op.Get("from").Text(), "@"), "/")
		to, intoArtifact := strings.CutPrefix(op.Get("to").Text(), "@artifact/")
		switch {
		case !slices.ContainsFunc(sources, func(s *tree.Node) bool {
			return s.Get("alias").Text() == alias && s.Get("kind").Text() == "GitRepository"
		}):
			return fmt.Errorf("its source %s is no GitRepository", alias)
		case op.Get("strategy").Text() == "Extract":
			return errors.New("it extracts an archive")
		case !intoArtifact || !filepath.IsLocal("./"+to):
			return brokenError{errors.New("a copy has to go to a path below @artifact/")}
		}
		c := &copying{Reader: rd, root: root, from: repository.FS(), dir: dir, exclude: op.Get("exclude").Texts(), merge: op.Get("strategy").Text() == "Merge"}
		if err := c.run(path.Clean(pattern), to); err != nil {
			return err
		}
	}
	return nil
}

// copying is one operation, from the repository at root into the artifact in dir.
type copying struct {
	*Reader
	root, dir string
	from      fs.FS
	exclude   []string
	merge     bool
}

func (c *copying) run(pattern, to string) error {
	matches, err := doublestar.Glob(c.from, pattern, doublestar.WithNoFollow())
	if err != nil || len(matches) == 0 {
		return elsewhere(pattern)
	}
	base, _ := doublestar.SplitPattern(pattern)
	for i, match := range matches {
		if i > 0 && strings.HasSuffix(pattern, "**") && strings.HasPrefix(match, matches[0]+"/") {
			continue // it was copied with its folder
		}
		target := path.Join(to, match)
		if folder, whole := strings.CutSuffix(pattern, "/**"); whole && strings.HasPrefix(match+"/", folder+"/") {
			target = path.Join(to, strings.TrimPrefix(match, folder))
		} else if !strings.ContainsAny(pattern, "*?[]") {
			base, target = match, path.Join(to, path.Base(match))
			if !isFolder(filepath.Join(c.root, match)) && !strings.HasSuffix(to, "/") && !isFolder(filepath.Join(c.dir, to)) {
				target = to
			}
		}
		if err := c.copyTree(match, target, base); err != nil {
			return err
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (c *copying) copyTree(top, target, base string) error {
	return fs.WalkDir(c.from, top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular() || c.excludes(name, base):
			return nil
		}
		below, err := filepath.Rel(top, name)
		if err != nil {
			return err
		}
		return c.copyFile(name, filepath.Join(c.dir, target, below))
	})
}

// excludes matches from the source's root, and from where the operation's glob starts.
func (c *copying) excludes(name, base string) bool {
	return slices.ContainsFunc(c.exclude, func(pattern string) bool {
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, base+"/"))
	})
}

func (c *copying) copyFile(name, target string) error {
	origin := filepath.Join(c.root, name)
	data, err := safefile.ReadRegular(origin, 4*largestFile)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", name, safefile.Cause(err))
	}
	c.origins[target] = origin
	if old, err := os.ReadFile(target); err == nil && c.merge {
		delete(c.origins, target)
		below, errBelow := parseValues(4, filepath.Base(target), old)
		above, errAbove := parseValues(4, name, data)
		data, err = yaml.Marshal(merged(below, above))
		if err := errors.Join(errBelow, errAbove, err); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o600)
}
