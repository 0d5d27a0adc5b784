package render

import (
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/chartshim/chartshim/capabilities"
)

// Capabilities change what a chart sees of the target.
type Capabilities struct {
	// OfHelm starts from what `helm template` assumes, not from the target.
	OfHelm bool
	// KubeVersion and APIVersions are Helm's flags of those names.
	KubeVersion string
	APIVersions []string
}

// shown is a chart's .Capabilities.
type shown struct {
	kubeVersion, minor string
	apiVersions        []string
}

func (r *renderer) shown(target *capabilities.Target) (shown, error) {
	s := shown{target.KubeVersion(), strconv.Itoa(target.Minor()), target.APIVersions()}
	if r.KeepKubeVersion {
		s.kubeVersion = target.ServerVersion()
	}
	if builtIn := common.DefaultCapabilities; r.Capabilities.OfHelm {
		s = shown{builtIn.KubeVersion.Version, builtIn.KubeVersion.Minor, r.helm.apiVersions()}
	}
	if given := r.Capabilities.KubeVersion; given != "" {
		var err error
		if s.kubeVersion, s.minor, err = r.helm.parseKubeVersion(given); err != nil {
			return s, fmt.Errorf("the kubeVersion %q is no version, such as 1.34.0", given)
		}
	}
	s.apiVersions = slices.Concat(s.apiVersions, r.Capabilities.APIVersions)
	return s, nil
}

// with adds some APIs that the target lacks, and their group versions.
func (s shown) with(gone []string, target *capabilities.Target) []string {
	served := target.APIVersions()
	added := slices.DeleteFunc(target.WithAPIVersions(gone...).APIVersions(), func(api string) bool { return slices.Contains(served, api) })
	return slices.Concat(s.apiVersions, added)
}
