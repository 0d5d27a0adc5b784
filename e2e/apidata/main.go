// Command apidata writes what chartshim knows of each Kubernetes release: the
// API lifetimes in internal/kube/lifecycle and the fields in internal/kube/schema. It
// reads the recordings that TestRecord makes of real servers, and derives the
// other releases from upstream's Go types. `make api-data` runs both steps.
// With -gates, it writes kube-scheduler's removed feature gates instead.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/chartshim/chartshim/e2e/harness"
)

const oldest, newest = 16, 37

// sourceVersions pins upstream's modules. A release with no server in
// .ci/tools.txt is derived from them. One that has both is derived too, as a
// proof of the method: the result must equal the recording.
var sourceVersions = map[int]string{
	16: "v0.16.15", 19: "v0.19.16", 26: "v0.26.9", 27: "v0.27.3", 28: "v0.28.6", 35: "v0.35.12", 36: "v0.36.8", 37: "v0.37.1",
	25: "v0.25.3", 29: "v0.29.4", 34: "v0.34.3",
}

func main() {
	log.SetFlags(0)
	onlyGates := flag.Bool("gates", false, "write kube-scheduler's removed feature gates, which need no recordings")
	flag.Parse()
	generate := generateAPIs
	if *onlyGates {
		generate = generateGates
	}
	if err := generate(); err != nil {
		log.Fatal("apidata: ", err)
	}
}

func generateAPIs() error {
	sources := map[int]*source{}
	for minor, version := range sourceVersions {
		var err error
		if sources[minor], err = readSource(version); err != nil {
			return err
		}
	}
	releases, err := allReleases(sources)
	if err != nil {
		return err
	}
	lifetimes, err := formatLifetimes(releases, sources)
	if err != nil {
		return err
	}
	if err := os.WriteFile(harness.Path("internal/kube/lifecycle/apis.go"), lifetimes, 0o644); err != nil {
		return err
	}
	return os.WriteFile(harness.Path("internal/kube/schema/fields.txt"), formatFields(releases), 0o644)
}

// allReleases returns the releases from oldest to newest.
func allReleases(sources map[int]*source) ([]*release, error) {
	servers, err := pinnedServers()
	if err != nil {
		return nil, err
	}
	recorded := map[int]*release{}
	for minor, version := range servers {
		if recorded[minor], err = readRecording(minor, version); err != nil {
			return nil, err
		}
	}
	first := recorded[slices.Min(slices.Collect(maps.Keys(recorded)))]

	var releases []*release
	for minor := oldest; minor <= newest; minor++ {
		r, s := recorded[minor], sources[minor]
		switch {
		case r == nil && s == nil:
			return nil, fmt.Errorf("1.%d has neither a server in .ci/tools.txt nor an entry in sourceVersions", minor)
		case r == nil && len(releases) == 0:
			r = s.derive(minor, []*release{first})
		case r == nil:
			r = s.derive(minor, releases)
		case s != nil:
			if differences := r.differences(s.derive(minor, releases)); len(differences) > 0 {
				return nil, fmt.Errorf("deriving 1.%d does not give what its server said: %q", minor, differences)
			}
		}
		releases = append(releases, r)
	}
	return releases, nil
}
