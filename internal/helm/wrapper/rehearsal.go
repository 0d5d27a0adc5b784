package wrapper

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/helm/release"
)

// rehearsal is what a dry run of the user's command showed. Only Helm can tell
// what a chart renders to, with its values, lookups and plugins.
type rehearsal struct {
	// rendered says that Helm got as far as the post-renderer, which was given stream.
	rendered bool
	stream   []byte
	// Name and Hooks are the release's.
	Name  string
	Hooks []release.Hook
	// failure is Helm's, if it failed.
	failure *quietError
}

// rehearse runs an install or upgrade as a dry run, out of the user's sight.
func (s *session) rehearse(ctx context.Context, line commandLine, upgrading bool) (*rehearsal, error) {
	r := &rehearsal{}
	keep := func(stream []byte) ([]byte, error) {
		r.rendered, r.stream = true, stream
		if !upgrading {
			// A dry run installs no CRDs, so it would fail on their resources.
			return []byte("# rehearsal\n"), nil
		}
		// What Helm would refuse is refused here, before any write.
		result, err := s.repairChart(stream, exceptions{})
		if err != nil {
			return nil, err
		}
		return result.Stream, nil
	}
	var output []byte
	err := s.postRendered(ctx, line, keep, func(line commandLine) (err error) {
		output, err = s.dryRun(ctx, line)
		return err
	})
	if errors.As(err, &r.failure) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	// Helm and its plugins may print lines of their own first.
	for _, text := range slices.Backward(bytes.Split(output, []byte("\n"))) {
		if r.rendered && json.Unmarshal(text, r) == nil {
			return r, nil
		}
	}
	return nil, errors.New("helm's dry run did not show the release")
}

func (s *session) dryRun(ctx context.Context, line commandLine) ([]byte, error) {
	if !line.dryRun() {
		mode := flag("dry-run", "server")
		if !s.helm.atLeast(3, 13) {
			mode = flag("dry-run", "true")
		}
		line = line.without("dry-run").with(mode)
	}
	return s.helm.ask(ctx, line.without("output").with(flag("output", "json")).words()...)
}

func (r *rehearsal) failedToRender() bool { return !r.rendered && !r.failedToMerge() }

// failedToMerge reports whether Helm 4 could not prepare the stream for a
// post-renderer, a step that it skips when there is none.
func (r *rehearsal) failedToMerge() bool {
	return r.failure != nil && !r.rendered && bytes.Contains(r.failure.stderr, []byte("error merging manifests"))
}
