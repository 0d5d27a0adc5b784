package release

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// Revision is a record, decoded.
type Revision struct {
	Number int
	// Status is the record's own. Helm goes by that, and not by the label.
	Status string
	Content
	Chart Chart
}

// Chart is what a record keeps of the chart that it was rendered from. That leaves out the subcharts.
type Chart struct {
	Name, Version string
	// KubeVersion is the range of versions that it allows, if it names one.
	KubeVersion string `json:",omitempty"`
	// CRDs holds the text of each file of crds/.
	CRDs []string `json:",omitempty"`
}

// ManifestName is what messages call the revision's manifest.
func (r *Revision) ManifestName() string { return fmt.Sprintf("the manifest of revision %d", r.Number) }

// Decode unpacks the record, which is much of the work on a large release.
func (r *Record) Decode() (*Revision, error) { return r.storage.revision(r) }

func (s *storage) revision(of *Record) (*Revision, error) {
	var record struct {
		Content
		Info  struct{ Status string }
		Chart struct {
			Metadata struct{ Name, Version, KubeVersion string }
			Files    []struct {
				Name string
				Data []byte
			}
		}
	}
	if err := s.decode(&record); err != nil {
		return nil, err
	}
	metadata := record.Chart.Metadata
	revision := &Revision{
		Number: of.Revision, Status: cmp.Or(record.Info.Status, of.Status), Content: record.Content,
		Chart: Chart{Name: metadata.Name, Version: metadata.Version, KubeVersion: metadata.KubeVersion},
	}
	for _, file := range record.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") {
			revision.Chart.CRDs = append(revision.Chart.CRDs, string(file.Data))
		}
	}
	return revision, nil
}

// Revision decodes one of the release's records. With original, it is as it was before its first
// repair, or nil if it has had none.
func (r *Release) Revision(ctx context.Context, number int, original bool) (*Revision, error) {
	record := r.Get(number)
	switch {
	case record == nil:
		return nil, fmt.Errorf("release %s has no revision %d", r.Name, number)
	case original:
		return r.original(ctx, record)
	}
	return record.Decode()
}
