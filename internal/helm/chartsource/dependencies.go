package chartsource

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v4/pkg/registry"
)

// Missing names the dependencies that the chart declares and does not hold.
func (ch *Chart) Missing() []string {
	var names []string
	for _, wanted := range ch.Metadata.Dependencies {
		held := slices.ContainsFunc(ch.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name })
		if !held && !slices.Contains(names, wanted.Name) {
			names = append(names, wanted.Name)
		}
	}
	return names
}

// Build adds the missing dependencies, at the versions in the chart's lock file
// if it has one. Like `helm dependency build`, it then also replaces those held
// at another version. It writes nothing.
func (c *Client) Build(ctx context.Context, ch *Chart) error { return c.build(ctx, ch, 0) }

// maxLocalDepth ends a circle of file:// dependencies.
const maxLocalDepth = 16

func (c *Client) build(ctx context.Context, ch *Chart, depth int) error {
	if len(ch.Missing()) == 0 {
		return nil
	}
	if depth > maxLocalDepth {
		return fmt.Errorf("%s depends on itself", ch.Name())
	}
	wanted, err := c.lockedDependencies(ch)
	if err != nil {
		return err
	}
	held := withoutStale(ch.Dependencies(), wanted)
	ch.SetDependencies(held...)
	added := map[string]bool{}
	for _, dependency := range wanted {
		if slices.ContainsFunc(held, func(sub *chart.Chart) bool { return serves(sub, dependency) }) {
			continue
		}
		sub, _, err := c.dependency(ctx, ch, dependency)
		if err == nil && sub.Dir != "" {
			err = c.build(ctx, sub, depth+1)
		}
		if err != nil {
			return fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		// Aliases name one chart several times.
		if name := archiveName(sub.Metadata); !added[name] {
			added[name] = true
			ch.AddDependency(sub.Chart)
		}
	}
	return nil
}

// serves reports whether a chart in charts/ spares fetching a dependency.
func serves(held *chart.Chart, wanted *chart.Dependency) bool {
	return held.Name() == wanted.Name && (wanted.Repository == "" || chartutil.IsCompatibleRange(wanted.Version, held.Metadata.Version))
}

// withoutStale leaves out the charts that are wanted, but only at other versions.
func withoutStale(held []*chart.Chart, wanted []*chart.Dependency) []*chart.Chart {
	return slices.DeleteFunc(slices.Clone(held), func(sub *chart.Chart) bool {
		return slices.ContainsFunc(wanted, func(d *chart.Dependency) bool { return d.Name == sub.Name() }) &&
			!slices.ContainsFunc(wanted, func(d *chart.Dependency) bool { return serves(sub, d) })
	})
}

// lockedDependencies refuses a stale lock file, as `helm dependency build` does.
func (c *Client) lockedDependencies(ch *Chart) ([]*chart.Dependency, error) {
	declared, err := c.declaredDependencies(ch)
	if err != nil || ch.Lock == nil {
		return declared, err
	}
	current := lockDigest(declared, ch.Lock.Dependencies)
	helm2 := digest(map[string][]*chart.Dependency{"dependencies": ch.Metadata.Dependencies})
	if ch.Lock.Digest != current && ch.Lock.Digest != helm2 || slices.Contains(ch.Lock.Dependencies, nil) {
		return nil, fmt.Errorf("%s of %s does not match its dependencies: run `helm dependency update`", lockName(ch), ch.Name())
	}
	return ch.Lock.Dependencies, nil
}

// declaredDependencies spells out each "@name" repository, as lock files do.
func (c *Client) declaredDependencies(ch *Chart) ([]*chart.Dependency, error) {
	var declared []*chart.Dependency
	for _, original := range ch.Metadata.Dependencies {
		dependency := *original
		name, named := strings.CutPrefix(dependency.Repository, "@")
		if !named {
			name, named = strings.CutPrefix(dependency.Repository, "alias:")
		}
		if named {
			repo, err := c.repositoryNamed(name)
			if err != nil {
				return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
			}
			dependency.Repository = repo.URL
		}
		declared = append(declared, &dependency)
	}
	return declared, nil
}

// dependency loads one dependency. The archive is nil where it is a folder.
func (c *Client) dependency(ctx context.Context, parent *Chart, wanted *chart.Dependency) (*Chart, *archive, error) {
	var (
		packed *archive
		err    error
	)
	switch {
	case wanted.Repository == "":
		return nil, nil, errors.New("it is not in charts/ and names no repository")
	case wanted.Version == "":
		// Helm's engine would match no chart to it, and so ignore its alias.
		return nil, nil, errors.New(`it has no version: give one, or "*" for the newest`)
	case strings.HasPrefix(wanted.Repository, "file://"):
		sub, err := c.localDependency(parent, wanted)
		return sub, nil, err
	case registry.IsOCI(wanted.Repository):
		packed, err = c.fetch(ctx, request{access: c.givenAccess(""), address: ociRef(wanted.Repository, wanted.Name), version: wanted.Version})
	case IsURL(wanted.Repository):
		packed, err = c.repositoryDependency(ctx, wanted)
	default:
		err = fmt.Errorf("its repository must be a URL or @NAME, not %q", wanted.Repository)
	}
	if err != nil {
		return nil, nil, err
	}
	loaded, err := c.loadArchive(packed)
	if err == nil && loaded.Name() != wanted.Name {
		err = fmt.Errorf("%s holds the chart %s", packed.name, loaded.Name())
	}
	return &Chart{Chart: loaded}, packed, err
}

func (c *Client) repositoryDependency(ctx context.Context, wanted *chart.Dependency) (*archive, error) {
	repo, _, err := c.findRepository(func(r repository) bool { return withSlash(r.URL) == withSlash(wanted.Repository) })
	if err != nil {
		return nil, err
	}
	repo.URL = wanted.Repository
	index, err := c.fetchIndex(ctx, repo)
	if err != nil {
		return nil, err
	}
	return c.fromIndex(ctx, index, wanted.Name, request{access: repo, version: wanted.Version})
}

func (c *Client) localDependency(parent *Chart, wanted *chart.Dependency) (*Chart, error) {
	if parent.Dir == "" {
		return nil, errors.New("a packaged chart cannot take a dependency from a folder")
	}
	dir := strings.TrimPrefix(wanted.Repository, "file://")
	if !strings.HasPrefix(dir, "/") {
		dir = filepath.Join(parent.Dir, dir)
	}
	loaded, err := c.loadDir(dir)
	if err != nil {
		return nil, err
	}
	constraint, err := parseConstraint(wanted.Version)
	if err != nil {
		return nil, err
	}
	if version, err := semver.NewVersion(loaded.Metadata.Version); err != nil || !constraint.Check(version) || loaded.Name() != wanted.Name {
		return nil, fmt.Errorf("%s holds %s %s, not %s %s", dir, loaded.Name(), loaded.Metadata.Version, wanted.Name, wanted.Version)
	}
	return &Chart{Chart: loaded, Dir: dir}, nil
}

func archiveName(metadata *chart.Metadata) string {
	return metadata.Name + "-" + metadata.Version + ".tgz"
}

func lockName(ch *Chart) string {
	if ch.Metadata.APIVersion == chart.APIVersionV1 {
		return "requirements.lock"
	}
	return "Chart.lock"
}

func lockDigest(declared, locked []*chart.Dependency) string {
	return digest([][]*chart.Dependency{declared, locked})
}

func digest[T [][]*chart.Dependency | map[string][]*chart.Dependency](dependencies T) string {
	data, _ := json.Marshal(dependencies) // they were read from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}
