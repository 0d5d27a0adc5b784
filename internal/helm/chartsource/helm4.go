package chartsource

import (
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
)

// FromHelm4 gives a chart and its subcharts in Helm 3's types. They share their data.
func FromHelm4(from *chart4.Chart) *chart.Chart {
	file := func(f *common.File) *chart.File { return &chart.File{Name: f.Name, Data: f.Data} }
	dependency := func(d *chart4.Dependency) *chart.Dependency { return (*chart.Dependency)(d) }
	to := &chart.Chart{
		Values: from.Values, Schema: from.Schema,
		Raw: convertEach(from.Raw, file), Templates: convertEach(from.Templates, file), Files: convertEach(from.Files, file),
	}
	if m := from.Metadata; m != nil {
		to.Metadata = &chart.Metadata{
			Name: m.Name, Home: m.Home, Sources: m.Sources, Version: m.Version, Description: m.Description,
			Keywords: m.Keywords, Icon: m.Icon, APIVersion: m.APIVersion, Condition: m.Condition, Tags: m.Tags,
			AppVersion: m.AppVersion, Deprecated: m.Deprecated, Annotations: m.Annotations, KubeVersion: m.KubeVersion, Type: m.Type,
			Maintainers:  convertEach(m.Maintainers, func(m *chart4.Maintainer) *chart.Maintainer { return (*chart.Maintainer)(m) }),
			Dependencies: convertEach(m.Dependencies, dependency),
		}
	}
	if lock := from.Lock; lock != nil {
		to.Lock = &chart.Lock{Generated: lock.Generated, Digest: lock.Digest, Dependencies: convertEach(lock.Dependencies, dependency)}
	}
	to.SetDependencies(convertEach(from.Dependencies(), FromHelm4)...)
	return to
}

// ToHelm4 gives all that Helm 4's engine reads of a chart and its subcharts.
func ToHelm4(from *chart.Chart) *chart4.Chart {
	file := func(f *chart.File) *common.File { return &common.File{Name: f.Name, Data: f.Data} }
	m := from.Metadata
	to := &chart4.Chart{
		Values: from.Values, Schema: from.Schema,
		Templates: convertEach(from.Templates, file), Files: convertEach(from.Files, file),
		Metadata: &chart4.Metadata{
			Name: m.Name, Home: m.Home, Sources: m.Sources, Version: m.Version, Description: m.Description,
			Keywords: m.Keywords, Icon: m.Icon, APIVersion: m.APIVersion, Condition: m.Condition, Tags: m.Tags,
			AppVersion: m.AppVersion, Deprecated: m.Deprecated, Annotations: m.Annotations, KubeVersion: m.KubeVersion, Type: m.Type,
			Maintainers:  convertEach(m.Maintainers, func(m *chart.Maintainer) *chart4.Maintainer { return (*chart4.Maintainer)(m) }),
			Dependencies: convertEach(m.Dependencies, func(d *chart.Dependency) *chart4.Dependency { return (*chart4.Dependency)(d) }),
		},
	}
	to.SetDependencies(convertEach(from.Dependencies(), ToHelm4)...)
	return to
}

// convertEach keeps a nil list apart from an empty one, as Helm does with dependencies.
func convertEach[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
