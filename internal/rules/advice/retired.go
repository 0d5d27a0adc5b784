package advice

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// retired is an annotation or label, with what to say of it from a release on.
type retired struct {
	since int
	words string
}

const ignoredFor = "is ignored: use "

var podAnnotations = map[string]retired{
	"scheduler.alpha.kubernetes.io/critical-pod":  {16, ignoredFor + "a priorityClassName that your cluster allows in this namespace"},
	"scheduler.alpha.kubernetes.io/tolerations":   {16, ignoredFor + "tolerations"},
	"scheduler.alpha.kubernetes.io/affinity":      {16, ignoredFor + "affinity"},
	"scheduler.alpha.kubernetes.io/name":          {16, ignoredFor + "schedulerName"},
	"security.alpha.kubernetes.io/sysctls":        {16, ignoredFor + "securityContext.sysctls"},
	"security.alpha.kubernetes.io/unsafe-sysctls": {16, ignoredFor + "securityContext.sysctls, if your kubelets allow these"},
	"pod.alpha.kubernetes.io/init-containers":     {16, ignoredFor + "initContainers"},
	"pod.beta.kubernetes.io/init-containers":      {16, ignoredFor + "initContainers"},
	"pod.beta.kubernetes.io/hostname":             {16, ignoredFor + "hostname"},
	"pod.beta.kubernetes.io/subdomain":            {16, ignoredFor + "subdomain"},
}

var claimAnnotations = map[string]retired{
	"volume.alpha.kubernetes.io/storage-class": {16, ignoredFor + "storageClassName in a new claim"},
	"volume.beta.kubernetes.io/storage-class":  {16, "is deprecated: use storageClassName in a new claim"},
}

var volumeAnnotations = map[string]retired{
	"volume.beta.kubernetes.io/storage-class": {16, "is deprecated: use storageClassName"},
	"volume.beta.kubernetes.io/mount-options": {16, "is deprecated: use mountOptions"},
}

var serviceAnnotations = map[string]retired{
	"service.beta.kubernetes.io/external-traffic":     {16, ignoredFor + "externalTrafficPolicy"},
	"service.beta.kubernetes.io/healthcheck-nodeport": {16, ignoredFor + "healthCheckNodePort"},
	"service.kubernetes.io/topology-aware-hints":      {27, "is deprecated: use service.kubernetes.io/topology-mode"},
}

var accountAnnotations = map[string]retired{
	"kubernetes.io/enforce-mountable-secrets": {32, "is deprecated: keep secrets apart by namespace"},
}

const oldLabel = "is a deprecated node label, which your nodes may lack: use "

var nodeLabels = map[string]retired{
	"beta.kubernetes.io/arch":                  {16, oldLabel + "kubernetes.io/arch"},
	"beta.kubernetes.io/os":                    {16, oldLabel + "kubernetes.io/os"},
	"beta.kubernetes.io/instance-type":         {17, oldLabel + "node.kubernetes.io/instance-type"},
	"failure-domain.beta.kubernetes.io/region": {17, oldLabel + "topology.kubernetes.io/region"},
	"failure-domain.beta.kubernetes.io/zone":   {17, oldLabel + "topology.kubernetes.io/zone"},
	masterRole:                                 {20, oldLabel + controlPlaneRole},

	"app.kubernetes.io/created-by":                  {16, oldLabel + "a label of your own"},
	"scheduler.alpha.kubernetes.io/preferAvoidPods": {22, oldLabel + "taints and tolerations"},
}

// volumePlugins holds the release from which each is deprecated, and that from which it mounts nothing.
var volumePlugins = map[string]struct{ deprecated, gone int }{
	"photonPersistentDisk": {11, 16}, "scaleIO": {16, 22}, "flocker": {22, 25}, "storageos": {22, 25}, "quobyte": {22, 25},
	"glusterfs": {25, 26}, "cephfs": {28, 31}, "rbd": {28, 31},
}

const firstWithoutDockershim = 24

var dockerSockets = []string{"/var/run/docker.sock", "/run/docker.sock", "/var/run/dockershim.sock", "/run/dockershim.sock"}

// name advises of a key or a value that is in a table.
func (l look) name(table map[string]retired, at *tree.Node) {
	if r, ok := table[at.Text()]; ok && l.from(r.since) {
		l.advise(at, "%s %s", at.Text(), r.words)
	}
}

func (l look) keys(table map[string]retired, mapping *tree.Node) {
	for i := 0; mapping.IsMap() && i < len(mapping.Content); i += 2 {
		l.name(table, (*tree.Node)(mapping.Content[i]))
	}
}

func (l look) nodeLabelsAt(parent *tree.Node, paths ...string) {
	for _, path := range paths {
		for _, label := range parent.All(path) {
			l.name(nodeLabels, label)
		}
	}
}

// volumeSource looks at a pod's volume, or at a PersistentVolume's spec.
func (l look) volumeSource(volume *tree.Node) {
	for key, source := range volume.Fields() {
		switch plugin, retired := volumePlugins[key]; {
		case source.IsNull():
		case retired && l.from(plugin.gone):
			l.advise(volume.Key(key), "a %s volume mounts nothing from 1.%d: use a CSI driver", key, plugin.gone)
		case retired && l.from(plugin.deprecated):
			l.advise(volume.Key(key), "a %s volume will mount nothing from 1.%d: move to a CSI driver", key, plugin.gone)
		case key == "gitRepo":
			l.advise(volume.Key(key), "a gitRepo volume is deprecated, and off by default from 1.33: clone into an emptyDir in an init container")
		case key == "hostPath" && l.from(firstWithoutDockershim) && slices.Contains(dockerSockets, source.Get("path").Text()):
			l.advise(source.Get("path"), "%s is not on a node that runs containerd or CRI-O, as most do from 1.24: use your runtime's socket", source.Get("path").Text())
		}
	}
}
