package custom

import (
	"slices"

	"github.com/chartshim/chartshim/internal/kube/crd"
)

// Sources are where schemas come from, besides the input and the target. Its
// methods return a changed copy.
type Sources struct {
	// Cluster, if set, reads the CRDs that the target has.
	Cluster crd.Finder
	// Unchecked, if set, collects the objects for which no schema was found.
	Unchecked *Unchecked

	// installing and offered have the latest first.
	installing, offered []crd.Finder
	stored              bool
}

// Installing adds CRDs that this run installs, such as a chart's crds/. They
// count in place of the cluster's, so leave out those that will not replace them.
func (s Sources) Installing(files ...crd.File) Sources { return s.InstallingFrom(crd.In(files...)) }

// InstallingFrom is Installing for CRDs that are not read yet.
func (s Sources) InstallingFrom(find crd.Finder) Sources {
	s.installing = slices.Concat([]crd.Finder{find}, s.installing)
	return s
}

// Updating is Installing for CRDs that are written before Helm reads anything, so that they count for Stored too.
func (s Sources) Updating(files ...crd.File) Sources {
	s.Cluster = firstOf(crd.In(files...), s.Cluster)
	return s.Installing(files...)
}

// Offering adds CRDs that count only where the target has none for the kind, as
// a chart's crds/ do on Helm 3's install.
func (s Sources) Offering(files ...crd.File) Sources {
	s.offered = slices.Concat([]crd.Finder{crd.In(files...)}, s.offered)
	return s
}

// Stored is for a manifest that Helm has to look up, but will not apply: the base
// of an upgrade, or a release to uninstall. Only what the target serves now counts,
// whatever CRDs the manifest holds, and an object moves even if its body does not fit.
func (s Sources) Stored() Sources {
	s.stored, s.Unchecked = true, nil
	return s
}
