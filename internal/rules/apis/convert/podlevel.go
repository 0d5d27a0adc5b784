package convert

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Level is a Pod Security Standard. A greater one admits more.
// https://kubernetes.io/docs/concepts/security/pod-security-standards/
type Level int

// The levels, from the strictest.
const (
	Restricted Level = iota
	Baseline
	Privileged
)

func (l Level) String() string { return [...]string{"restricted", "baseline", "privileged"}[l] }

// The releases from which the baseline level allows each sysctl and SELinux type.
var (
	baselineSysctls = map[string]int{
		"kernel.shm_rmid_forced": 0, "net.ipv4.ip_local_port_range": 0, "net.ipv4.ip_unprivileged_port_start": 0,
		"net.ipv4.tcp_syncookies": 0, "net.ipv4.ping_group_range": 0, "net.ipv4.ip_local_reserved_ports": 27,
		"net.ipv4.tcp_keepalive_time": 29, "net.ipv4.tcp_fin_timeout": 29, "net.ipv4.tcp_keepalive_intvl": 29,
		"net.ipv4.tcp_keepalive_probes": 29, "net.ipv4.tcp_rmem": 32, "net.ipv4.tcp_wmem": 32,
	}
	baselineSELinuxTypes = map[string]int{"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
)

const (
	firstCheckingProbeHosts      = 34
	lastReadingSeccompAnnotation = 26
)

// PodLevel returns the strictest level that admits a pod or a pod template on a
// release. It leaves out the allowances for Windows and for user namespaces, so
// it may name a looser level than needed, but never a stricter one.
func PodLevel(pod *tree.Node, minor int) Level {
	spec := pod.Get("spec")
	containers := pods.Containers(spec)
	switch {
	case reachesHost(spec), unconfinesByAnnotation(pod, minor), exceedsBaseline(spec.Get("securityContext"), minor),
		slices.ContainsFunc(containers, func(container *tree.Node) bool {
			return usesHostAddress(container, minor) || exceedsBaseline(container.Get("securityContext"), minor)
		}):
		return Privileged
	case slices.ContainsFunc(spec.All("volumes[]"), isUnrestrictedVolume), allowsRoot(spec.Get("securityContext")),
		slices.ContainsFunc(containers, func(container *tree.Node) bool {
			return !isRestricted(container.Get("securityContext"), spec.Get("securityContext"))
		}):
		return Baseline
	}
	return Restricted
}

func reachesHost(spec *tree.Node) bool {
	return spec.Get("hostNetwork").IsTrue() || spec.Get("hostPID").IsTrue() || spec.Get("hostIPC").IsTrue() || len(spec.All("volumes[].hostPath")) > 0
}

func usesHostAddress(container *tree.Node, minor int) bool {
	if slices.ContainsFunc(container.All("ports[].hostPort"), func(port *tree.Node) bool { return port.Canonical() != "0" }) {
		return true
	}
	return minor >= firstCheckingProbeHosts && slices.ContainsFunc([]string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle.*"}, func(handler string) bool {
		return slices.ContainsFunc(container.All(handler+".*.host"), func(host *tree.Node) bool { return !isUnset(host) })
	})
}

func unconfinesByAnnotation(pod *tree.Node, minor int) bool {
	for key, value := range annotations(pod).Fields() {
		profile := value.Text()
		if strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/") && profile != "" && profile != "runtime/default" && !strings.HasPrefix(profile, "localhost/") ||
			minor <= lastReadingSeccompAnnotation && strings.Contains(key, "seccomp.security.alpha.kubernetes.io/") && profile == "unconfined" {
			return true
		}
	}
	return false
}

// exceedsBaseline looks at the security context of a pod or of a container.
func exceedsBaseline(context *tree.Node, minor int) bool {
	allowed := func(since map[string]int, name *tree.Node) bool {
		first, known := since[name.Text()]
		return known && minor >= first
	}
	seLinux := context.Get("seLinuxOptions")
	return context.Get("privileged").IsTrue() || context.Get("windowsOptions", "hostProcess").IsTrue() ||
		!allIn(context.Get("capabilities", "add").Texts(), baselineCapabilities) ||
		context.Get("procMount").Text() == "Unmasked" ||
		context.Get("seccompProfile", "type").Text() == "Unconfined" || context.Get("appArmorProfile", "type").Text() == "Unconfined" ||
		!allowed(baselineSELinuxTypes, seLinux.Get("type")) || !isUnset(seLinux.Get("user")) || !isUnset(seLinux.Get("role")) ||
		slices.ContainsFunc(context.All("sysctls[].name"), func(name *tree.Node) bool { return !allowed(baselineSysctls, name) })
}

func isUnrestrictedVolume(volume *tree.Node) bool {
	for key, source := range volume.Fields() {
		if source.IsMap() && !slices.Contains(restrictedVolumes, key) {
			return true
		}
	}
	return false
}

func allowsRoot(context *tree.Node) bool {
	nonRoot, given := context.Get("runAsNonRoot").Bool()
	return given && !nonRoot || context.Get("runAsUser").Canonical() == "0"
}

// isRestricted reports whether a container's security context, with its pod's, states all that the level demands.
func isRestricted(own, pod *tree.Node) bool {
	escalates, given := own.Get("allowPrivilegeEscalation").Bool()
	return given && !escalates && !allowsRoot(own) &&
		(own.Get("runAsNonRoot").IsTrue() || pod.Get("runAsNonRoot").IsTrue()) &&
		(own.Get("seccompProfile", "type") != nil || pod.Get("seccompProfile", "type") != nil) &&
		slices.Contains(own.Get("capabilities", "drop").Texts(), "ALL") && allIn(own.Get("capabilities", "add").Texts(), restrictedCapabilities)
}
