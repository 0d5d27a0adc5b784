// Package kubescheduler knows what each release of kube-scheduler accepts and
// needs, and repairs its config, flags and probes to suit.
//
// Nothing that it says quotes a value from a config, which may be a Secret's.
package kubescheduler

import (
	"math"
	"strconv"
)

// Release is a minor release of the binary: 27 for 1.27.3.
type Release int

// never is the release in which something that is still there goes.
const never Release = math.MaxInt

func (r Release) String() string { return "kube-scheduler 1." + strconv.Itoa(int(r)) }

// Span is the releases that must all accept one config.
type Span struct{ Oldest, Newest Release }

// Only is the span of one release.
func Only(r Release) Span { return Span{r, r} }

// With widens a span, which may be the zero one, to hold a release.
func (s Span) With(r Release) Span {
	if s == (Span{}) {
		return Only(r)
	}
	return Span{min(s.Oldest, r), max(s.Newest, r)}
}

// Kind is the kind of a scheduler's config.
const Kind = "KubeSchedulerConfiguration"

const group = "kubescheduler.config.k8s.io/"

// version is a version of the config, as an index of versions.
type version int

const (
	componentconfig version = iota
	v1alpha1
	v1alpha2
	v1beta1
	v1beta2
	v1beta3
	v1
)

// versions has the release that brought each version, the one that began to warn
// of it, and the first to refuse it.
var versions = [...]struct {
	apiVersion              string
	since, deprecated, gone Release
}{
	componentconfig: {"componentconfig/v1alpha1", 0, never, 12},
	v1alpha1:        {group + "v1alpha1", 12, never, 19},
	v1alpha2:        {group + "v1alpha2", 18, never, 19},
	v1beta1:         {group + "v1beta1", 19, never, 23},
	v1beta2:         {group + "v1beta2", 22, 25, 28},
	v1beta3:         {group + "v1beta3", 23, 26, 29},
	v1:              {group + "v1", 25, never, never},
}

// Changes that other tables and the repairs turn on.
const (
	// From here on, --leader-elect flags override the config file.
	flagsOverrideSince Release = 22
	// From here on, PodTopologySpread spreads the pods of a Service or workload by default.
	systemSpreadingSince Release = 20
	// From here on, nothing is served over plain HTTP.
	plainHTTPGone Release = 23
	// From here on, EBSLimits and its like are refused, within v1.
	cloudLimitsGone Release = 31
	// From here on, --lock-object-name and --lock-object-namespace are refused.
	lockObjectFlagsGone Release = 28
	// Before this, a lock cannot span two objects.
	bridgesSince Release = 17
	// From here on, the default lock is a Lease alone.
	leasesByDefaultSince Release = 20

	plainPort, securePort = "10251", "10259"
)

const leases = "leases"

// locks are the lock types that were removed. A bridge holds the old object and
// a Lease, so it excludes a leader that holds either.
var locks = []struct {
	name, bridge, resource string
	gone                   Release
}{
	{"endpoints", "endpointsleases", "endpoints", 24},
	{"configmaps", "configmapsleases", "configmaps", 24},
	{"endpointsleases", "", "endpoints", 27},
	{"configmapsleases", "", "configmaps", 27},
}

// fate is what becomes of a removed flag. By default it is just dropped.
type fate int

const (
	// logTarget is dropped, which loses the log's file if it had one.
	logTarget fate = iota + 1
	// nowInConfig is dropped beside a config file, which always overrode it.
	nowInConfig
	// irreplaceable is dropped only where it has its default.
	irreplaceable
)

const (
	defaultName     = "default-scheduler"
	defaultProvider = "DefaultProvider"
	rewritePolicy   = "rewrite the Policy as profiles and extenders in a " + Kind
)

var removedFlags = []struct {
	name string
	gone Release
	fate fate
	// byDefault is the value with which the flag did nothing; remedy is for any other.
	byDefault, remedy string
}{
	{"scheduler-name", 22, nowInConfig, defaultName, "set profiles[].schedulerName in a " + Kind},
	{"hard-pod-affinity-symmetric-weight", 22, nowInConfig, "1", "set InterPodAffinity's hardPodAffinityWeight in a " + Kind},
	{"algorithm-provider", 22, irreplaceable, defaultProvider, "set NodeResourcesFit's scoringStrategy to MostAllocated in a " + Kind},
	{"policy-config-file", 23, irreplaceable, "", rewritePolicy},
	{"policy-configmap", 23, irreplaceable, "", rewritePolicy},
	{name: "policy-configmap-namespace", gone: 23},
	{name: "use-legacy-policy-config", gone: 23},
	{name: "port", gone: 24},
	{name: "address", gone: 24},
	{name: "experimental-logging-sanitization", gone: 24},
	{name: "log-dir", gone: 26, fate: logTarget},
	{name: "log-file", gone: 26, fate: logTarget},
	{name: "add-dir-header", gone: 26},
	{name: "alsologtostderr", gone: 26},
	{name: "log-backtrace-at", gone: 26},
	{name: "log-file-max-size", gone: 26},
	{name: "logtostderr", gone: 26},
	{name: "one-output", gone: 26},
	{name: "skip-headers", gone: 26},
	{name: "skip-log-headers", gone: 26},
	{name: "stderrthreshold", gone: 26},
}

// informer is something that the scheduler lists and watches. Until it can, it
// neither leads nor schedules, yet /healthz says that all is well.
type informer struct {
	apiVersion, kind, resource string
	since, gone                Release
	// gate is the feature gate that switches it off, and optIn the release from
	// which that gate could switch it on early.
	gate  string
	optIn Release
	// plugins are those that need it, where the scheduler itself does not.
	plugins []string
}

var (
	spreading = []string{podTopologySpread, selectorSpread}
	binding   = []string{volumeBinding}
)

// informers was measured up to 1.34, and read in the source from 1.35 to 1.37.
var informers = []informer{
	{"v1", "Pod", "pods", 0, never, "", 0, nil},
	{"v1", "Node", "nodes", 0, never, "", 0, nil},
	{"v1", "Namespace", "namespaces", 22, never, "", 0, nil},
	{"v1", "PersistentVolume", "persistentvolumes", 0, never, "", 0, nil},
	{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", 0, never, "", 0, nil},
	{"v1", "Service", "services", 0, never, "", 0, spreading},
	{"v1", "ReplicationController", "replicationcontrollers", 0, never, "", 0, spreading},
	{"apps/v1", "ReplicaSet", "replicasets", 0, never, "", 0, spreading},
	{"apps/v1", "StatefulSet", "statefulsets", 0, never, "", 0, spreading},
	{"policy/v1beta1", "PodDisruptionBudget", "poddisruptionbudgets", 0, 21, "", 0, nil},
	{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", 21, never, "", 0, []string{defaultPreemption}},
	{"storage.k8s.io/v1", "StorageClass", "storageclasses", 0, never, "", 0, nil},
	{"storage.k8s.io/v1beta1", "CSINode", "csinodes", 16, 17, "CSINodeInfo", 0, nil},
	{"storage.k8s.io/v1", "CSINode", "csinodes", 17, never, "", 0, nil},
	{"storage.k8s.io/v1", "CSIDriver", "csidrivers", 21, 24, "CSIStorageCapacity", 0, binding},
	{"storage.k8s.io/v1", "CSIDriver", "csidrivers", 24, never, "", 0, []string{volumeBinding, nodeVolumeLimits}},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", "csistoragecapacities", 21, 24, "CSIStorageCapacity", 0, binding},
	{"storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", 24, never, "", 0, binding},
	{"storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", 32, never, "", 0, []string{nodeVolumeLimits}},
	{"resource.k8s.io/v1", "DeviceClass", "deviceclasses", 34, never, "DynamicResourceAllocation", 31, nil},
	{"resource.k8s.io/v1", "ResourceClaim", "resourceclaims", 34, never, "DynamicResourceAllocation", 31, nil},
	{"resource.k8s.io/v1", "ResourceSlice", "resourceslices", 34, never, "DynamicResourceAllocation", 31, nil},
	{"resource.k8s.io/v1", "DeviceTaintRule", "devicetaintrules", 37, never, "DRADeviceTaintRules", 35, nil},
}
