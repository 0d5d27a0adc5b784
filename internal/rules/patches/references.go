package patches

import (
	"cmp"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// reference is a field that names another object.
type reference struct {
	name                  *tree.Node
	kind, namespace, path string
	// shared is true where the name stands for objects of other kinds too.
	shared bool
}

// nameField is where references to a kind stand. With no kind, a field beside the name gives it.
type nameField struct{ kind, path string }

const (
	configMap      = "ConfigMap"
	secret         = "Secret"
	service        = "Service"
	serviceAccount = "ServiceAccount"
	storageClass   = "StorageClass"
)

var (
	containerNameFields = []nameField{
		{configMap, "env[].valueFrom.configMapKeyRef.name"}, {configMap, "envFrom[].configMapRef.name"},
		{secret, "env[].valueFrom.secretKeyRef.name"}, {secret, "envFrom[].secretRef.name"},
	}
	podNameFields = []nameField{
		{configMap, "volumes[].configMap.name"}, {configMap, "volumes[].projected.sources[].configMap.name"},
		{secret, "volumes[].*.secretName"}, {secret, "volumes[].projected.sources[].secret.name"},
		{secret, "volumes[].*.secretRef.name"}, {secret, "volumes[].csi.nodePublishSecretRef.name"}, {secret, "imagePullSecrets[].name"},
		{serviceAccount, "serviceAccountName"}, {serviceAccount, "serviceAccount"},
		{service, "subdomain"},
		{"PersistentVolumeClaim", "volumes[].persistentVolumeClaim.claimName"},
		{storageClass, "volumes[].ephemeral.volumeClaimTemplate.spec.storageClassName"},
		{"PriorityClass", "priorityClassName"}, {"RuntimeClass", "runtimeClassName"},
	}
	bindingNameFields = []nameField{{"", "roleRef.name"}, {"", "subjects[].name"}}
	webhookNameFields = []nameField{{service, "webhooks[].clientConfig.service.name"}}

	// ownNameFields are those of each built-in kind.
	ownNameFields = map[string][]nameField{
		"StatefulSet":             {{service, "spec.serviceName"}, {storageClass, "spec.volumeClaimTemplates[].spec.storageClassName"}},
		"HorizontalPodAutoscaler": {{"", "spec.scaleTargetRef.name"}},
		"Ingress": {
			{service, "spec.rules[].http.paths[].backend.service.name"}, {service, "spec.defaultBackend.service.name"},
			{service, "spec.rules[].http.paths[].backend.serviceName"}, {service, "spec.backend.serviceName"},
			{secret, "spec.tls[].secretName"}, {"IngressClass", "spec.ingressClassName"},
		},
		serviceAccount:                     {{secret, "imagePullSecrets[].name"}, {secret, "secrets[].name"}},
		"PersistentVolumeClaim":            {{"PersistentVolume", "spec.volumeName"}, {storageClass, "spec.storageClassName"}},
		"PersistentVolume":                 {{"PersistentVolumeClaim", "spec.claimRef.name"}, {storageClass, "spec.storageClassName"}},
		"RoleBinding":                      bindingNameFields,
		"ClusterRoleBinding":               bindingNameFields,
		"MutatingWebhookConfiguration":     webhookNameFields,
		"ValidatingWebhookConfiguration":   webhookNameFields,
		"APIService":                       {{service, "spec.service.name"}},
		"ValidatingAdmissionPolicyBinding": {{"ValidatingAdmissionPolicy", "spec.policyName"}},
	}

	// grantedKinds are the resources whose names a role's rule may list.
	grantedKinds = map[string]string{
		"configmaps": configMap, "secrets": secret, "services": service, "serviceaccounts": serviceAccount, "persistentvolumes": "PersistentVolume",
	}
)

func referencesOf(p *engine.Pass, o *engine.Object, pods podspecs.Finder) []reference {
	var found []reference
	collect := func(root *tree.Node, fields []nameField) {
		for _, field := range fields {
			dot := strings.LastIndexByte(field.path, '.')
			for _, parent := range root.All(field.path[:max(dot, 0)]) {
				if name := parent.Get(field.path[dot+1:]); name.IsScalar() {
					kind, namespace := cmp.Or(field.kind, parent.Get("kind").Text()), cmp.Or(parent.Get("namespace").Text(), o.Namespace)
					found = append(found, reference{name: name, kind: kind, namespace: namespace, path: field.path})
				}
			}
		}
	}
	for _, spec := range pods.All(p, o) {
		collect(spec, podNameFields)
	}
	for _, container := range pods.Containers(p, o) {
		collect(container, containerNameFields)
	}
	if !lifecycle.BuiltIn(o.APIVersion, o.Kind) {
		return found
	}
	if fields := ownNameFields[o.Kind]; fields != nil {
		collect(o.Root(), fields)
	}
	if o.Kind == "Role" || o.Kind == "ClusterRole" {
		found = append(found, grantedNames(o)...)
	}
	return found
}

func grantedNames(role *engine.Object) []reference {
	var found []reference
	for _, rule := range role.Root().All("rules[]") {
		resources := rule.Get("resources").Texts()
		for _, resource := range resources {
			for _, name := range rule.All("resourceNames[]") {
				found = append(found, reference{name, grantedKinds[resource], role.Namespace, "rules[].resourceNames[]", len(resources) > 1})
			}
		}
	}
	return found
}
