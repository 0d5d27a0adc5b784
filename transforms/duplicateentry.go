package transforms

import "github.com/chartshim/chartshim/internal/manifest/tree"

var duplicateEntry = Rule{
	Name:    duplicateEntryName,
	Summary: "Merges repeated ports, volumes, mounts, pull secrets, host aliases and other keyed entries",
	Doc: "Many lists of the Kubernetes API have a key, and server-side apply, and so Helm 4, refuses one that repeats it: `duplicate entries for key`. " +
		"A plain create refuses some of them too: `Duplicate value`.\n\n" +
		"The rule drops a copy that says the same, defaults included. It merges container ports that do not contradict each other, " +
		"and the host names of one IP. Entries that differ, such as a port with two names or a volume with two sources, are reported and left: " +
		"something outside the stream may depend on either.\n\n" +
		"Tolerations, `envFrom`, TCP and UDP on one port, and one volume on two paths are not duplicates.",
	Link: "https://kubernetes.io/docs/reference/using-api/server-side-apply/#merge-strategy",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  imagePullSecrets:
    - name: registry
    - name: registry
  containers:
    - name: web
      image: example.com/web:1.0
      ports:
        - containerPort: 8080
        - name: http
          containerPort: 8080
          protocol: TCP
`},
	each: func(p *pass, o *object) {
		var sync argoSync
		p.entryDedupes(o, func(d dedupe) { p.settle(o, d, &sync) })
	},
}

// The keyed lists, after the listType and listMapKey markers of k8s.io/api.
var (
	containerKeyedLists = []keyedList{
		{path: "ports", noun: "port", key: byPort("containerPort"), merge: mergePorts, uniqueNames: true, storage: storedTwice},
		{path: "volumeMounts", noun: "mount path", key: by("mountPath")},
		{path: "volumeDevices", noun: "device path", key: by("devicePath"), uniqueNames: true},
		{path: "resources.claims", noun: "resource claim", key: byName, storage: replacedWhole},
	}
	podKeyedLists = []keyedList{
		{path: "initContainers", noun: "init container", key: byName},
		{path: "containers", noun: "container", key: byName},
		{path: "ephemeralContainers", noun: "ephemeral container", key: byName},
		{path: "volumes", noun: "volume", key: byName},
		{path: "imagePullSecrets", noun: "image pull secret", key: byReference, storage: storedTwice},
		{path: "hostAliases", noun: "host alias", key: by("ip"), merge: mergeHostAliases, storage: storedTwice},
		{path: "topologySpreadConstraints", noun: "topology spread constraint", key: byTopology},
		{path: "schedulingGates", noun: "scheduling gate", key: byName},
		{path: "resourceClaims", noun: "resource claim", key: byName},
	}
	sparkRoleKeyedLists = []keyedList{
		{path: "initContainers", noun: "init container", key: byName},
		{path: "sidecars", noun: "sidecar", key: byName},
	}
	metadataKeyedLists = []keyedList{
		{path: "finalizers", noun: "finalizer", key: byText, storage: storedTwice},
		{path: "ownerReferences", noun: "owner reference", key: by("uid")},
	}

	serviceKeyedLists = []keyedList{
		{path: "spec.ports", noun: "port", key: byPort("port"), merge: dropServicePortCopies, uniqueNames: true},
	}
	serviceAccountKeyedLists = []keyedList{{path: "secrets", noun: "secret", key: byReference, storage: storedTwice}}
	webhookKeyedLists        = []keyedList{
		{path: "webhooks[].matchConditions", noun: "match condition", key: byName},
		{path: "webhooks", noun: "webhook", key: byName},
	}
	admissionPolicyKeyedLists = []keyedList{
		{path: "spec.matchConditions", noun: "match condition", key: byName},
		{path: "spec.validationActions", noun: "validation action", key: byText, storage: replacedWhole},
	}
	csiDriverKeyedLists     = []keyedList{{path: "spec.volumeLifecycleModes", noun: "lifecycle mode", key: byText, storage: replacedWhole}}
	endpointSliceKeyedLists = []keyedList{{path: "endpoints[].addresses", noun: "address", key: byText, storage: replacedWhole}}
	flowSchemaKeyedLists    = []keyedList{
		{path: "spec.rules[].resourceRules[].*", noun: "rule value", key: byText, storage: replacedWhole},
		{path: "spec.rules[].nonResourceRules[].*", noun: "rule value", key: byText, storage: replacedWhole},
	}
)

func ownKeyedLists(o *object) []keyedList {
	const admission = "admissionregistration.k8s.io"
	switch o.groupKind() {
	case groupKind{"", "Service"}:
		return serviceKeyedLists
	case groupKind{"", "ServiceAccount"}:
		return serviceAccountKeyedLists
	case groupKind{admission, "ValidatingWebhookConfiguration"}, groupKind{admission, "MutatingWebhookConfiguration"}:
		if o.apiVersion != admission+"/v1beta1" { // which allows a name twice, and calls both
			return webhookKeyedLists
		}
	case groupKind{admission, "ValidatingAdmissionPolicy"}, groupKind{admission, "MutatingAdmissionPolicy"}, groupKind{admission, "ValidatingAdmissionPolicyBinding"}:
		return admissionPolicyKeyedLists
	case groupKind{"storage.k8s.io", "CSIDriver"}:
		return csiDriverKeyedLists
	case groupKind{"discovery.k8s.io", "EndpointSlice"}:
		return endpointSliceKeyedLists
	case groupKind{"flowcontrol.apiserver.k8s.io", "FlowSchema"}:
		return flowSchemaKeyedLists
	}
	return nil
}

// entryDedupes goes from the inside out, since two containers may be copies
// only once their own lists are deduped.
func (p *pass) entryDedupes(o *object, found func(dedupe)) {
	for name, container := range p.allContainers(o) {
		findDedupes(container, containerKeyedLists, func() string { return ofContainer(name) }, found)
	}
	ofObject := func() string { return "" }
	for _, spec := range p.podSpecs(o) {
		findDedupes(spec, podKeyedLists, ofObject, found)
		findSharedContainerNames(spec, found)
	}
	for _, role := range sparkRoles {
		findDedupes(o.kubeflowSpec().Get(role), sparkRoleKeyedLists, func() string { return " of the " + role }, found)
	}
	findDedupes(o.root(), ownKeyedLists(o), ofObject, found)
	findDedupes(o.root().Get("metadata"), metadataKeyedLists, ofObject, found)
}

// findSharedContainerNames reports a name that is both an init container's and a container's.
func findSharedContainerNames(spec *tree.Node, found func(dedupe)) {
	inits := spec.Get("initContainers").Items()
	if len(inits) == 0 {
		return
	}
	names := map[string]bool{}
	for _, container := range inits {
		names[container.Get("name").Text()] = true
	}
	for _, container := range spec.Get("containers").Items() {
		if name := container.Get("name").Text(); name != "" && names[name] {
			found(dedupe{notes: []note{{container, "container " + name + " has the name of an init container", "rename one of them"}}})
		}
	}
}
