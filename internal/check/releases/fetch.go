package releases

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
)

var errNotFetched = errors.New("its chart is remote; --fetch fetches it")

// remote is a chart in a Helm or OCI repository.
type remote struct {
	// name is a whole oci:// reference where there is no repository.
	repository, name, version string
}

// downloader asks for each chart once.
func downloader(ctx context.Context, fetch bool, helmVersion int) func(remote) (string, error) {
	known := map[remote]string{}
	return func(c remote) (path string, err error) {
		if known[c] == "" {
			known[c], err = c.locate(ctx, fetch, helmVersion)
		}
		if err != nil && !errors.Is(err, errNotFetched) {
			err = brokenError{fmt.Errorf("cannot fetch its chart: %w", err)}
		}
		return known[c], err
	}
}

// locate returns the chart's path in the user's cache. Only fetch puts it there.
// A range is looked up each time, since it moves.
func (c remote) locate(ctx context.Context, fetch bool, helmVersion int) (string, error) {
	cache, err := os.UserCacheDir()
	// Existing caches have their names from this form.
	key := fmt.Appendf(nil, `{"" %q %q %q}`, c.repository, c.name, c.version)
	path := filepath.Join(cache, "chartshim", "charts", fmt.Sprintf("%x.tgz", sha256.Sum256(key)))
	_, inexact := semver.StrictNewVersion(strings.TrimPrefix(c.version, "v"))
	scheme, _, _ := strings.Cut(cmp.Or(c.repository, c.name), "://")
	switch {
	case err == nil && (inexact == nil || strings.Contains(c.name, "@sha256:")) && exists(path):
		return path, nil
	case !fetch:
		return "", errNotFetched
	case err != nil:
		return "", fmt.Errorf("there is no folder to keep charts in: %w", err)
	case !slices.Contains([]string{"http", "https", "oci"}, scheme):
		return "", errors.New("its address is not http://, https:// or oci://")
	}
	data, err := chartsource.Download(ctx, c.name, chartsource.Options{Repository: c.repository, Version: c.version}, helmVersion)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = safefile.Write(path, data)
	}
	if err != nil {
		return "", err
	}
	return path, nil
}

func (r *reading) useRemote(c remote) (err error) {
	r.Chart, err = r.download(c)
	return err
}

func (r *reading) useLocal(path string) {
	r.Chart, r.Home = path, path
	if r.scratch != "" && strings.HasPrefix(path, realPath(r.scratch)) {
		// Findings point at the chart that the artifact is a copy of.
		if r.Home = r.origins[filepath.Join(path, chartFile)]; r.Home != "" {
			r.Home = filepath.Dir(r.Home)
		}
	}
}

// chartFolder unpacks the release's chart if need be, for the values files in it.
func (r *reading) chartFolder() (string, error) {
	if !strings.HasSuffix(r.Chart, ".tgz") {
		return r.Chart, nil
	}
	dir, err := r.folder(r.Chart, func(dir string) error { return chartutil.ExpandFile(dir, r.Chart) })
	if err != nil {
		return "", brokenError{fmt.Errorf("cannot unpack its chart: %w", err)}
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		return "", brokenError{errors.New("its chart does not unpack to one folder")}
	}
	return filepath.Join(dir, entries[0].Name()), nil
}
