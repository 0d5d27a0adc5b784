package chartsource

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"
	archive4 "helm.sh/helm/v4/pkg/chart/loader/archive"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/chartshim/chartshim/internal/files/confine"
)

// maxFile is Helm 3's limit on one file of a chart.
const maxFile = 5 << 20

// maxFolderEntries ends the walk where a few symlinks make a small folder list without end.
const maxFolderEntries = 200_000

// folderReader collects a chart's files as Helm's loader does, but through
// confine, since that loader follows a symlink anywhere.
type folderReader struct {
	files   *confine.Files
	dir     string
	ignored *ignore.Rules
	maxFile int

	found   []*loader.BufferedFile
	entries int
	bytes   int64
}

func (c *Client) loadDir(dir string) (*chart.Chart, error) {
	limit := maxFile
	if c.helmVersion == 4 {
		limit = int(archive4.MaxDecompressedChartSize)
	}
	found, err := c.readDir(dir, limit)
	if err != nil {
		return nil, err
	}
	loaded, err := c.loadFiles(found)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return loaded, nil
}

// loadFiles returns, with an error, as much of the chart as was loaded.
func (c *Client) loadFiles(files []*loader.BufferedFile) (*chart.Chart, error) {
	if c.helmVersion != 4 {
		return loader.LoadFilesWithBudget(files, loader.NewBudgetedReader(bytesLeft(files), loader.MaxChartTarEntryCount))
	}
	loaded, err := loader4.LoadFilesWithBudget(convertEach(files, func(file *loader.BufferedFile) *archive4.BufferedFile {
		return &archive4.BufferedFile{Name: file.Name, Data: file.Data}
	}), archive4.NewBudgetedReader(bytesLeft(files), archive4.MaxChartTarEntryCount))
	return FromHelm4(loaded), err
}

// bytesLeft is how much the archives among a folder's files may unpack to.
func bytesLeft(files []*loader.BufferedFile) int64 {
	left := archive4.MaxDecompressedChartSize
	for _, file := range files {
		left -= int64(len(file.Data))
	}
	return max(left, 0)
}

func (c *Client) readDir(dir string, fileLimit int) ([]*loader.BufferedFile, error) {
	// Before the walk, which a wrong path could send over a whole disk.
	if _, err := c.files.Stat(filepath.Join(dir, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a chart: it has no Chart.yaml", dir)
	}
	rules, err := c.files.ReadFile(filepath.Join(dir, ignore.HelmIgnore), maxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	reader := folderReader{files: c.files, dir: dir, maxFile: fileLimit}
	if reader.ignored, err = ignore.Parse(bytes.NewReader(rules)); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, ignore.HelmIgnore), err)
	}
	reader.ignored.AddDefaults()
	err = reader.walk("", nil)
	return reader.found, err
}

func (r *folderReader) walk(folder string, parents []fs.FileInfo) error {
	names, err := r.files.Names(filepath.Join(r.dir, folder))
	if err != nil {
		return err
	}
	for _, base := range names {
		name := path.Join(folder, base)
		file := filepath.Join(r.dir, name)
		if r.entries++; r.entries > maxFolderEntries {
			return fmt.Errorf("%s is too large for a chart: list what is not part of it in .helmignore", r.dir)
		}
		info, err := r.files.Stat(file)
		switch {
		case err != nil && r.ignored.Ignore(name, brokenLink{}):
		case err != nil:
			return err
		case r.ignored.Ignore(name, info):
		case !info.IsDir():
			if err := r.read(name, file); err != nil {
				return err
			}
		case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			return fmt.Errorf("%s is a symlink to a folder that holds it", file)
		default:
			if err := r.walk(name, append(parents, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *folderReader) read(name, file string) error {
	data, err := r.files.ReadFile(file, r.maxFile)
	if err != nil {
		return err
	}
	if r.bytes += int64(len(data)); r.bytes > archive4.MaxDecompressedChartSize {
		return fmt.Errorf("%s exceeds a chart's maximum decompressed size of %d MiB: list what is not part of it in .helmignore", r.dir, archive4.MaxDecompressedChartSize>>20)
	}
	r.found = append(r.found, &loader.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
	return nil
}

// brokenLink lets .helmignore exclude a symlink that cannot be followed. The
// rules ask only whether it is a folder, and a folder matches the most.
type brokenLink struct{ fs.FileInfo }

func (brokenLink) IsDir() bool { return true }

func (c *Client) loadArchive(packed *archive) (*chart.Chart, error) {
	load := loader.LoadArchive
	if c.helmVersion == 4 {
		load = loadArchive4
	}
	loaded, err := load(bytes.NewReader(packed.data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", packed.name, err)
	}
	return loaded, nil
}

func loadArchive4(packed io.Reader) (*chart.Chart, error) {
	loaded, err := loader4.LoadArchive(packed)
	if err != nil {
		return nil, err
	}
	return FromHelm4(loaded), nil
}
