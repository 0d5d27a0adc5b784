package render

import (
	"context"

	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
)

// Read merges the values as Helm 3 or 4 does, for a chart that Helm itself renders.
func (v Values) Read(ctx context.Context, helmVersion int) (unusedvalue.Values, error) {
	files, err := confine.Open("")
	if err != nil {
		return unusedvalue.Values{}, err
	}
	defer files.Close()
	helmVersion = min(helmVersion, 4)
	r := &renderer{Options: Options{Values: v, HelmVersion: helmVersion, FindUnused: true}, helm: libraries[helmVersion], files: files}
	r.source = chartsource.New(r.Source, files, helmVersion)
	given, err := r.givenValues(ctx)
	return unusedvalue.Values{Given: given, Written: r.Written}, err
}
