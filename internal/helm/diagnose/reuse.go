package diagnose

import "github.com/chartshim/chartshim/internal/helm/chartpath"

const resetThenReuse = "pass --reset-then-reuse-values (Helm 3.14 or later) in place of --reuse-values; it keeps your values, and takes the new chart's defaults"

func hiddenDefault(template string, path []string) *Diagnosis {
	return &Diagnosis{Template: template, Fix: resetThenReuse,
		Cause: "the chart has a default for " + chartpath.Dotted(path) + ", but --reuse-values takes the defaults of the release's old chart instead"}
}

// ofReuse blames --reuse-values for a failure of any kind that goes away without it.
func (f Failure) ofReuse(found *Diagnosis) *Diagnosis {
	if !f.ReuseValues || found != nil && found.Fix == resetThenReuse || f.PassesOnReset == nil || !f.PassesOnReset() {
		return found
	}
	blamed := &Diagnosis{Template: f.Chart.Name() + "/values.yaml", Fix: resetThenReuse,
		Cause: "the chart needs its own defaults, but --reuse-values takes those of the release's old chart instead"}
	if found != nil {
		blamed.Template, blamed.Cause = found.Template, found.Cause+"; "+blamed.Cause
	}
	return blamed
}
