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

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
)

// ErrNotFetched is why a remote chart is not rendered unasked.
var ErrNotFetched = errors.New("its chart is remote; --fetch fetches it")

// Locate returns the path of a chart. A remote one is in the user's cache, and
// only fetch puts it there. A range is looked up each time, since it moves.
func (c Chart) Locate(ctx context.Context, fetch bool, helmVersion int) (string, error) {
	if c.Path != "" {
		return c.Path, nil
	}
	cache, err := os.UserCacheDir()
	path := filepath.Join(cache, "chartshim", "charts", fmt.Sprintf("%x.tgz", sha256.Sum256(fmt.Appendf(nil, "%q", c))))
	_, inexact := semver.StrictNewVersion(strings.TrimPrefix(c.Version, "v"))
	scheme, _, _ := strings.Cut(cmp.Or(c.Repository, c.Name), "://")
	switch {
	case err == nil && (inexact == nil || strings.Contains(c.Name, "@sha256:")) && exists(path):
		return path, nil
	case !fetch:
		return "", ErrNotFetched
	case err != nil:
		return "", fmt.Errorf("there is no folder to keep charts in: %w", err)
	case !slices.Contains([]string{"http", "https", "oci"}, scheme):
		return "", errors.New("its chart's address is not http://, https:// or oci://")
	}
	data, err := chartsource.Download(ctx, c.Name, chartsource.Options{Repository: c.Repository, Version: c.Version}, helmVersion)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, safefile.Write(path, data)
}
