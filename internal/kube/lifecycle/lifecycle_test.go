package lifecycle

import (
	"slices"
	"strings"
	"testing"
)

// The expectations are from https://kubernetes.io/docs/reference/using-api/deprecation-guide/
func TestRemovalsOfTheDeprecationGuide(t *testing.T) {
	for removed, entries := range map[int][]string{
		16: {"extensions/v1beta1 NetworkPolicy DaemonSet Deployment ReplicaSet PodSecurityPolicy",
			"apps/v1beta1 Deployment StatefulSet", "apps/v1beta2 DaemonSet Deployment StatefulSet ReplicaSet"},
		22: {"admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration ValidatingWebhookConfiguration",
			"apiextensions.k8s.io/v1beta1 CustomResourceDefinition", "apiregistration.k8s.io/v1beta1 APIService",
			"certificates.k8s.io/v1beta1 CertificateSigningRequest", "coordination.k8s.io/v1beta1 Lease",
			"extensions/v1beta1 Ingress", "networking.k8s.io/v1beta1 Ingress IngressClass",
			"rbac.authorization.k8s.io/v1beta1 ClusterRole ClusterRoleBinding Role RoleBinding",
			"scheduling.k8s.io/v1beta1 PriorityClass", "storage.k8s.io/v1beta1 CSIDriver CSINode StorageClass VolumeAttachment"},
		25: {"batch/v1beta1 CronJob", "discovery.k8s.io/v1beta1 EndpointSlice", "events.k8s.io/v1beta1 Event",
			"autoscaling/v2beta1 HorizontalPodAutoscaler", "policy/v1beta1 PodDisruptionBudget PodSecurityPolicy", "node.k8s.io/v1beta1 RuntimeClass"},
		26: {"flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema PriorityLevelConfiguration", "autoscaling/v2beta2 HorizontalPodAutoscaler"},
		27: {"storage.k8s.io/v1beta1 CSIStorageCapacity"},
		29: {"flowcontrol.apiserver.k8s.io/v1beta2 FlowSchema PriorityLevelConfiguration"},
		32: {"flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema PriorityLevelConfiguration"},
	} {
		for _, entry := range entries {
			words := strings.Fields(entry)
			for _, kind := range words[1:] {
				if span, _ := Served(words[0], kind); span.Last != removed-1 {
					t.Errorf("%s %s is served by %s, but went in 1.%d", words[0], kind, span, removed)
				}
			}
		}
	}
}

func TestStatusIn(t *testing.T) {
	for _, c := range []struct {
		minor            int
		apiVersion, kind string
		want             Status
	}{
		{16, "v1", "Pod", OnByDefault},
		{99, "v1", "Pod", OnByDefault},
		{20, "batch/v1", "CronJob", TooNew},
		{21, "batch/v1", "CronJob", OnByDefault},
		{17, "apps/v1beta2", "Deployment", OffByDefault},
		{18, "apps/v1beta2", "Deployment", Removed},
		{16, "extensions/v1beta1", "Job", Removed},
		{16, "discovery.k8s.io/v1alpha1", "EndpointSlice", OffByDefault},
		{19, "discovery.k8s.io/v1alpha1", "EndpointSlice", Removed},
		{27, "admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", TooNew},
		{28, "admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", OffByDefault},
		{34, "admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", Removed},
		{34, "metrics.k8s.io/v1beta1", "PodMetrics", Unknown},
		{34, "snapshot.storage.k8s.io/v1beta1", "VolumeSnapshot", Unknown},
		{34, "networking.istio.io/v1beta1", "Ingress", Unknown},
		{34, "apps/v1", "Scale", Unknown},
	} {
		if got := StatusIn(c.minor, c.apiVersion, c.kind); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestVersionsComeBestFirst(t *testing.T) {
	want := []string{"batch/v1", "batch/v1beta1", "batch/v2alpha1"}
	if got := Versions("CronJob"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Versions("HorizontalPodAutoscaler"); got[0] != "autoscaling/v2" {
		t.Errorf("got %v", got)
	}
}

func TestDefaultsAreInHelmsForm(t *testing.T) {
	list := Defaults(25)
	for entry, want := range map[string]bool{
		"v1": true, "v1/Pod": true, "apps/v1/Scale": true, "v1/Eviction": true, "storage.k8s.io/v1beta1": true,
		"storage.k8s.io/v1beta1/StorageClass": false, "policy/v1beta1": false, "networking.k8s.io/v1alpha1": false,
	} {
		if slices.Contains(list, entry) != want {
			t.Errorf("%s: listed is %t", entry, !want)
		}
	}
}

func TestSpanString(t *testing.T) {
	for span, want := range map[Span]string{{}: "no release", {19, Newest}: "1.19 and later", {26, 26}: "1.26", {8, 24}: "1.8 to 1.24"} {
		if got := span.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
