package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

// conversion edits an object's body and records what it did.
type conversion func(c *Changes, root *tree.Node)

// step leads from one version of some kinds to the next. Its convert is nil
// where the two have the same fields, defaults and validation.
type step struct {
	kinds    []string
	from, to string
	convert  conversion
}

const (
	extensions   = "extensions/v1beta1"
	appsV1       = "apps/v1"
	admission    = "admissionregistration.k8s.io/"
	autoscaling  = "autoscaling/"
	certificates = "certificates.k8s.io/"
	coordination = "coordination.k8s.io/"
	discovery    = "discovery.k8s.io/"
	flowControl  = "flowcontrol.apiserver.k8s.io/"
	networking   = "networking.k8s.io/"
	node         = "node.k8s.io/"
	rbac         = "rbac.authorization.k8s.io/"
	resource     = "resource.k8s.io/"
	scheduling   = "scheduling.k8s.io/"
	storage      = "storage.k8s.io/"

	kindHPA = "HorizontalPodAutoscaler"
)

var (
	rbacKinds        = []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
	webhookKinds     = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
	flowControlKinds = []string{"FlowSchema", "PriorityLevelConfiguration"}
	deviceKinds      = []string{"DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"}
	policyKinds      = []string{
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	}
)

var steps = []step{
	{[]string{"Deployment"}, extensions, appsV1, deploymentFromExtensions},
	{[]string{"Deployment"}, "apps/v1beta1", appsV1, deploymentFromAppsV1beta1},
	{[]string{"DaemonSet"}, extensions, appsV1, daemonSetFromExtensions},
	{[]string{"ReplicaSet"}, extensions, appsV1, workloadFromV1beta1},
	{[]string{"StatefulSet"}, "apps/v1beta1", appsV1, statefulSetFromAppsV1beta1},
	{[]string{"Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"}, "apps/v1beta2", appsV1, staleWorkload},
	{[]string{"ControllerRevision"}, "apps/v1beta1", appsV1, nil},
	{[]string{"ControllerRevision"}, "apps/v1beta2", appsV1, nil},

	{[]string{"CronJob"}, "batch/v2alpha1", "batch/v1beta1", nil},
	{[]string{"CronJob"}, "batch/v1beta1", "batch/v1", staleCronJob},

	{[]string{kindHPA}, autoscaling + "v2beta1", autoscaling + "v2beta2", autoscalerFromV2beta1},
	{[]string{kindHPA}, autoscaling + "v2beta2", autoscaling + "v2", dropCPUPercentage},

	{[]string{"PodDisruptionBudget"}, "policy/v1beta1", "policy/v1", disruptionBudgetFromV1beta1},
	{[]string{"PodSecurityPolicy"}, extensions, "policy/v1beta1", nil},

	{[]string{"Ingress"}, extensions, networking + "v1beta1", nil},
	{[]string{"Ingress"}, networking + "v1beta1", networking + "v1", ingressFromV1beta1},
	{[]string{"NetworkPolicy"}, extensions, networking + "v1", nil},
	{[]string{"IngressClass", "IPAddress", "ServiceCIDR"}, networking + "v1beta1", networking + "v1", nil},
	{[]string{"EndpointSlice"}, discovery + "v1beta1", discovery + "v1", moveTopology},

	{rbacKinds, rbac + "v1alpha1", rbac + "v1", subjectsFromV1alpha1},
	{rbacKinds, rbac + "v1beta1", rbac + "v1", nil},

	{[]string{"CustomResourceDefinition"}, "apiextensions.k8s.io/v1beta1", "apiextensions.k8s.io/v1", definitionFromV1beta1},
	{[]string{"APIService"}, "apiregistration.k8s.io/v1beta1", "apiregistration.k8s.io/v1", nil},

	{webhookKinds, admission + "v1beta1", admission + "v1", webhooksFromV1beta1},
	{policyKinds, admission + "v1alpha1", admission + "v1beta1", policyBindingFromV1alpha1},
	{policyKinds, admission + "v1beta1", admission + "v1", nil},

	{flowControlKinds, flowControl + "v1alpha1", flowControl + "v1beta1", nil},
	{flowControlKinds, flowControl + "v1beta1", flowControl + "v1beta2", nil},
	{flowControlKinds, flowControl + "v1beta2", flowControl + "v1beta3", renameShares},
	{flowControlKinds, flowControl + "v1beta3", flowControl + "v1", sharesFromV1beta3},

	{deviceKinds, resource + "v1alpha3", resource + "v1beta1", devicesFromV1alpha3},
	{deviceKinds, resource + "v1beta1", resource + "v1beta2", devicesFromV1beta1},
	{deviceKinds, resource + "v1beta2", resource + "v1", nil},
	{[]string{"DeviceTaintRule"}, resource + "v1beta2", resource + "v1", nil},

	{[]string{"CertificateSigningRequest"}, certificates + "v1beta1", certificates + "v1", completeSigningRequest},
	{[]string{"ClusterTrustBundle"}, certificates + "v1alpha1", certificates + "v1beta1", nil},
	{[]string{"ClusterTrustBundle"}, certificates + "v1beta1", certificates + "v1", nil},

	{[]string{"Event"}, "events.k8s.io/v1beta1", "events.k8s.io/v1", eventFromV1beta1},
	{[]string{"Lease"}, coordination + "v1beta1", coordination + "v1", nil},
	{[]string{"LeaseCandidate"}, coordination + "v1alpha2", coordination + "v1beta1", nil},
	{[]string{"PriorityClass"}, scheduling + "v1alpha1", scheduling + "v1", nil},
	{[]string{"PriorityClass"}, scheduling + "v1beta1", scheduling + "v1", nil},
	{[]string{"RuntimeClass"}, node + "v1alpha1", node + "v1beta1", flattenRuntimeClass},
	{[]string{"RuntimeClass"}, node + "v1beta1", node + "v1", nil},

	{[]string{"CSIStorageCapacity", "VolumeAttachment", "VolumeAttributesClass"}, storage + "v1alpha1", storage + "v1beta1", nil},
	{
		[]string{"CSIDriver", "CSINode", "CSIStorageCapacity", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
		storage + "v1beta1", storage + "v1", nil,
	},
	{[]string{"StorageVersionMigration"}, "storagemigration.k8s.io/v1beta1", "storagemigration.k8s.io/v1", nil},
}

// staleBodyConversion returns what converts an older body under this apiVersion, or nil.
func staleBodyConversion(kind, apiVersion string) conversion {
	type api struct{ apiVersion, kind string }
	switch (api{apiVersion, kind}) {
	case api{appsV1, "Deployment"}, api{appsV1, "DaemonSet"}, api{appsV1, "ReplicaSet"}, api{appsV1, "StatefulSet"}:
		return staleWorkload
	case api{"batch/v1", "CronJob"}:
		return staleCronJob
	case api{"batch/v1", "Job"}, api{"v1", "ReplicationController"}:
		return stalePods("spec", "template", "spec")
	case api{"v1", "Pod"}:
		return stalePods("spec")
	case api{autoscaling + "v2", kindHPA}, api{autoscaling + "v2beta2", kindHPA}:
		return staleAutoscaler
	case api{networking + "v1", "Ingress"}:
		return staleIngress
	case api{discovery + "v1", "EndpointSlice"}:
		return moveTopology
	case api{rbac + "v1", "RoleBinding"}, api{rbac + "v1", "ClusterRoleBinding"}:
		return dropSubjectVersions
	case api{admission + "v1", "MutatingWebhookConfiguration"}, api{admission + "v1", "ValidatingWebhookConfiguration"}:
		return staleWebhooks
	case api{flowControl + "v1", "PriorityLevelConfiguration"}, api{flowControl + "v1beta3", "PriorityLevelConfiguration"}:
		return renameShares
	case api{resource + "v1", "ResourceClaim"}, api{resource + "v1", "ResourceClaimTemplate"}, api{resource + "v1", "ResourceSlice"},
		api{resource + "v1beta2", "ResourceClaim"}, api{resource + "v1beta2", "ResourceClaimTemplate"}, api{resource + "v1beta2", "ResourceSlice"}:
		return devicesFromV1beta1
	case api{certificates + "v1", "CertificateSigningRequest"}:
		return completeSigningRequest
	case api{node + "v1", "RuntimeClass"}, api{node + "v1beta1", "RuntimeClass"}:
		return flattenRuntimeClass
	}
	return nil
}
