// Package podsecurity holds pods against Kubernetes' own Pod Security checks.
package podsecurity

import (
	"encoding/json"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

var evaluator = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(policy.DefaultChecks(), nil) })

// CheckLevel refuses a name that is no level.
func CheckLevel(level string) error {
	if _, err := api.ParseLevel(level); err != nil {
		return fmt.Errorf("%q is not one of privileged, baseline, restricted", level)
	}
	return nil
}

// Violations names the checks of a level that a pod template fails, as of a version such as "v1.34".
func Violations(level, version string, template *tree.Node) []string {
	checks, err := evaluator()
	if err != nil {
		return nil
	}
	var pod corev1.PodTemplateSpec
	_ = json.Unmarshal(template.JSON(), &pod) // a field of the wrong type is the server's to refuse
	for i := range pod.Spec.Volumes {
		if source := &pod.Spec.Volumes[i].VolumeSource; *source == (corev1.VolumeSource{}) {
			source.EmptyDir = &corev1.EmptyDirVolumeSource{} // the server's default
		}
	}
	// As on a server, a label that cannot be read stands for the strictest.
	var standard api.LevelVersion
	standard.Level, _ = api.ParseLevel(level)
	standard.Version, _ = api.ParseVersion(version)
	var failed []string
	for _, result := range checks.EvaluatePod(standard, &pod.ObjectMeta, &pod.Spec) {
		if !result.Allowed {
			failed = append(failed, result.ForbiddenReason+" ("+result.ForbiddenDetail+")")
		}
	}
	return failed
}
