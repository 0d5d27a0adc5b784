package chartsource

import (
	"reflect"
	"testing"

	chart4 "helm.sh/helm/v4/pkg/chart/v2"
)

// It fails when a new release of Helm adds a field.
func TestConversionKeepsEveryFieldOfChartYAML(t *testing.T) {
	want := &chart4.Metadata{
		Name: "a", Home: "b", Sources: []string{"c"}, Version: "d", Description: "e", Keywords: []string{"f"}, Icon: "g", APIVersion: "h",
		Condition: "i", Tags: "j", AppVersion: "k", Deprecated: true, Annotations: map[string]string{}, KubeVersion: "l", Type: "m",
		Maintainers: []*chart4.Maintainer{{Name: "n"}}, Dependencies: []*chart4.Dependency{},
	}
	for field, value := range reflect.ValueOf(*want).Fields() {
		if value.IsZero() {
			t.Errorf("%s is not tried", field.Name)
		}
	}
	if got := ToHelm4(FromHelm4(&chart4.Chart{Metadata: want})).Metadata; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
