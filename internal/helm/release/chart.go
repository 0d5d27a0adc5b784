package release

import "strings"

// StoredChart is what a record keeps of its chart. That leaves out the subcharts.
type StoredChart struct {
	Metadata struct {
		Version      string
		Dependencies []struct{ Name string }
	}
	Files []struct {
		Name string
		Data []byte
	}
}

// Chart decodes the revision's chart.
func (r *Record) Chart() (StoredChart, error) {
	record, err := r.storage.decoded()
	return record.Chart, err
}

// CRDs returns the text of each file of crds/.
func (c StoredChart) CRDs() [][]byte {
	var texts [][]byte
	for _, file := range c.Files {
		if strings.HasPrefix(file.Name, "crds/") {
			texts = append(texts, file.Data)
		}
	}
	return texts
}
