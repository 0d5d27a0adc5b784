package duplicates

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// Entry merges the repeated entries of keyed lists.
func Entry(config Config) engine.Rule {
	return engine.Rule{
		Name:    EntryName,
		Summary: "Merges repeated ports, volumes, mounts, pull secrets, host aliases and other keyed entries",
		Doc: "Server-side apply refuses a repeated key in [these lists](duplicates.md#other-lists). Entries that contradict each other, " +
			"such as a volume with two sources, are `unfixed`.",
		Link:           "https://kubernetes.io/docs/reference/using-api/server-side-apply/#merge-strategy",
		RefusedByApply: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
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
		Each: func(p *engine.Pass, o *engine.Object) {
			var sync argoSync
			config.entryDedupes(p, o, func(d dedupe) { config.apply(p, o, d, &sync) })
		},
	}
}

// The keyed lists, after the listType and listMapKey markers of k8s.io/api.
var (
	containerKeyedLists = []keyedList{
		{path: "ports", noun: "port", key: byPort("containerPort"), merge: mergePorts, uniqueNames: true, storage: storedTwice, patchKey: "containerPort"},
		{path: "volumeMounts", noun: "mount path", key: by("mountPath")},
		{path: "volumeDevices", noun: "device path", key: by("devicePath"), uniqueNames: true},
		{path: "resources.claims", noun: "resource claim", key: byName, storage: replacedWhole},
	}
	podKeyedLists = []keyedList{
		{path: "initContainers", noun: "init container", key: byName},
		{path: "containers", noun: "container", key: byName},
		{path: "ephemeralContainers", noun: "ephemeral container", key: byName},
		{path: "volumes", noun: "volume", key: byName},
		{path: "imagePullSecrets", noun: "image pull secret", key: byReference, storage: storedTwice, patchKey: "name"},
		{path: "hostAliases", noun: "host alias", key: by("ip"), merge: mergeHostAliases, storage: storedTwice, patchKey: "ip"},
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
	serviceAccountKeyedLists = []keyedList{{path: "secrets", noun: "secret", key: byReference, storage: storedTwice, patchKey: "name"}}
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

// PatchKey returns the field by which a patch names the entries of a list in which
// a server stores duplicates, or "" for a list of any other name.
func PatchKey(list string) string {
	if list == "env" {
		return "name"
	}
	for _, kinds := range [][]keyedList{containerKeyedLists, podKeyedLists, serviceAccountKeyedLists} {
		if i := slices.IndexFunc(kinds, func(k keyedList) bool { return k.path == list }); i >= 0 {
			return kinds[i].patchKey
		}
	}
	return ""
}

func ownKeyedLists(o *engine.Object) []keyedList {
	const admission = "admissionregistration.k8s.io"
	switch o.GroupKind() {
	case lifecycle.GroupKind{Group: "", Kind: "Service"}:
		return serviceKeyedLists
	case lifecycle.GroupKind{Group: "", Kind: "ServiceAccount"}:
		return serviceAccountKeyedLists
	case lifecycle.GroupKind{Group: admission, Kind: "ValidatingWebhookConfiguration"}, lifecycle.GroupKind{Group: admission, Kind: "MutatingWebhookConfiguration"}:
		if o.APIVersion != admission+"/v1beta1" { // which allows a name twice, and calls both
			return webhookKeyedLists
		}
	case lifecycle.GroupKind{Group: admission, Kind: "ValidatingAdmissionPolicy"}, lifecycle.GroupKind{Group: admission, Kind: "MutatingAdmissionPolicy"}, lifecycle.GroupKind{Group: admission, Kind: "ValidatingAdmissionPolicyBinding"}:
		return admissionPolicyKeyedLists
	case lifecycle.GroupKind{Group: "storage.k8s.io", Kind: "CSIDriver"}:
		return csiDriverKeyedLists
	case lifecycle.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:
		return endpointSliceKeyedLists
	case lifecycle.GroupKind{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}:
		return flowSchemaKeyedLists
	}
	return nil
}

// entryDedupes goes from the inside out, since two containers may be copies
// only once their own lists are deduped.
func (c Config) entryDedupes(p *engine.Pass, o *engine.Object, found func(dedupe)) {
	for name, container := range c.Pods.Containers(p, o) {
		c.findDedupes(container, containerKeyedLists, func() string { return pods.OfContainer(name) }, found)
	}
	ofObject := func() string { return "" }
	for _, spec := range c.Pods.All(p, o) {
		c.findDedupes(spec, podKeyedLists, ofObject, found)
		findSharedContainerNames(spec, found)
	}
	for _, role := range podspecs.SparkRoles {
		c.findDedupes(podspecs.KubeflowSpec(o).Get(role), sparkRoleKeyedLists, func() string { return " of the " + role }, found)
	}
	c.findDedupes(o.Root(), ownKeyedLists(o), ofObject, found)
	c.findDedupes(o.Root().Get("metadata"), metadataKeyedLists, ofObject, found)
	c.schemaDedupes(p, o, found)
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
