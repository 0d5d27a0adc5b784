package chartsource

import "context"

// Download returns the archive of a remote chart, once it is known to load. It
// never takes ref for a local path.
func Download(ctx context.Context, ref string, options Options, helmVersion int) ([]byte, error) {
	c := New(options, nil, helmVersion)
	packed, err := c.download(ctx, ref)
	if err != nil {
		return nil, err
	}
	if _, err := c.loadArchive(packed); err != nil {
		return nil, err
	}
	return packed.data, nil
}
