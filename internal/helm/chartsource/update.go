package chartsource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"
)

// Update does what `helm dependency update` does: it saves the newest allowed
// version of every dependency in charts/, and writes the lock file. Nothing is
// written until all are fetched. It returns the chart with them, even where
// its .helmignore hides charts/.
func (c *Client) Update(ctx context.Context, ch *Chart) (*Chart, error) {
	if ch.Dir == "" || c.files != nil {
		return nil, errors.New("only the dependencies of a chart in a writable folder can be updated")
	}
	declared, err := c.declaredDependencies(ch)
	if err != nil {
		return nil, err
	}
	lock := &chart.Lock{Generated: time.Now()}
	archives := map[string][]byte{}
	fetched := map[string]bool{}
	for _, wanted := range declared {
		locked := &chart.Dependency{Name: wanted.Name, Repository: wanted.Repository, Version: wanted.Version}
		lock.Dependencies = append(lock.Dependencies, locked)
		if wanted.Repository == "" && !slices.Contains(ch.Missing(), wanted.Name) {
			continue
		}
		sub, packed, err := c.dependency(ctx, ch, wanted)
		if err == nil && packed == nil {
			packed, err = pack(sub.Chart)
		}
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", wanted.Name, err)
		}
		locked.Version = sub.Metadata.Version
		archives[archiveName(sub.Metadata)] = packed.data
		fetched[sub.Name()] = true
	}
	lock.Digest = lockDigest(declared, lock.Dependencies)

	if err := c.saveArchives(filepath.Join(ch.Dir, "charts"), archives, fetched); err != nil {
		return nil, err
	}
	if ch.Lock == nil || ch.Lock.Digest != lock.Digest {
		data, err := yaml.Marshal(lock)
		if err != nil {
			return nil, err
		}
		if err := replaceFile(filepath.Join(ch.Dir, lockName(ch)), data); err != nil {
			return nil, err
		}
	}
	loaded, err := c.loadDir(ch.Dir)
	if err != nil {
		return nil, err
	}
	updated := &Chart{Chart: loaded, Dir: ch.Dir}
	if updated.Hidden = updated.Missing(); len(updated.Hidden) == 0 {
		return updated, nil
	}
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		sub, err := c.loadArchive(&archive{name: name, data: archives[name]})
		if err != nil {
			return nil, err
		}
		if slices.Contains(updated.Hidden, sub.Name()) {
			updated.AddDependency(sub)
		}
	}
	return updated, nil
}

func pack(loaded *chart.Chart) (*archive, error) {
	dir, err := os.MkdirTemp("", "chartshim-pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file, err := chartutil.Save(loaded, dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	return &archive{name: filepath.Base(file), data: data}, err
}

// saveArchives also removes the other versions of the charts that were fetched.
func (c *Client) saveArchives(dir string, archives map[string][]byte, fetched map[string]bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		if err := replaceFile(filepath.Join(dir, name), archives[name]); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		if archives[entry.Name()] != nil || filepath.Ext(file) != ".tgz" {
			continue
		}
		packed, err := c.readArchive(file)
		if err != nil {
			continue
		}
		if old, err := c.loadArchive(packed); err == nil && fetched[old.Name()] {
			if err := os.Remove(file); err != nil {
				return err
			}
		}
	}
	return nil
}

// replaceFile leaves no half-written file, and does not write through a symlink.
func replaceFile(file string, data []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(file), ".chartshim-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(0o644), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), file)
}
