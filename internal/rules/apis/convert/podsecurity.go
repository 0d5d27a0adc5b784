package convert

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// https://kubernetes.io/docs/reference/access-authn-authz/psp-to-pod-security-standards/
var (
	baselineCapabilities = []string{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
		"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	}
	restrictedCapabilities = []string{"NET_BIND_SERVICE"}
	restrictedVolumes      = []string{
		"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim", "projected", "secret", "none",
	}
)

// PodSecurityLevel returns the Pod Security Standard nearest to the spec of a
// PodSecurityPolicy. SELinux, AppArmor and seccomp do not count: nearly every
// policy left them open, however strict it was.
func PodSecurityLevel(spec *tree.Node) Level {
	volumes := spec.Get("volumes").Texts()
	capabilities := slices.Concat(spec.Get("allowedCapabilities").Texts(), spec.Get("defaultAddCapabilities").Texts())
	isTrue := func(key string) bool { return spec.Get(key).IsTrue() }
	if slices.ContainsFunc([]string{"privileged", "hostNetwork", "hostPID", "hostIPC"}, isTrue) ||
		spec.Get("hostPorts").Len() > 0 || spec.Get("allowedUnsafeSysctls").Len() > 0 ||
		slices.Contains(spec.Get("allowedProcMountTypes").Texts(), "Unmasked") ||
		slices.Contains(volumes, "hostPath") || slices.Contains(volumes, "*") ||
		!allIn(capabilities, baselineCapabilities) {
		return Privileged
	}
	escalates, given := spec.Get("allowPrivilegeEscalation").Bool()
	dropsAll := slices.ContainsFunc(spec.Get("requiredDropCapabilities").Texts(), func(name string) bool { return strings.EqualFold(name, "ALL") })
	if given && !escalates && dropsAll && forbidsRoot(spec.Get("runAsUser")) &&
		allIn(capabilities, restrictedCapabilities) && allIn(volumes, restrictedVolumes) {
		return Restricted
	}
	return Baseline
}

func allIn(names, allowed []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
}

func forbidsRoot(runAsUser *tree.Node) bool {
	if rule := runAsUser.Get("rule").Text(); rule != "MustRunAs" {
		return rule == "MustRunAsNonRoot"
	}
	return !slices.ContainsFunc(runAsUser.All("ranges[]"), func(ids *tree.Node) bool {
		lowest, _ := ids.Get("min").Int()
		return lowest == 0
	})
}

// PodDefaults names the fields that a PodSecurityPolicy filled in on pods that
// left them out. Pod Security admission only checks; it fills in nothing.
func PodDefaults(spec *tree.Node) []string {
	var fields []string
	for _, key := range []string{"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups", "seLinux"} {
		if spec.Get(key, "rule").Text() == "MustRunAs" {
			fields = append(fields, key)
		}
	}
	if spec.Get("defaultAddCapabilities").Len()+spec.Get("requiredDropCapabilities").Len() > 0 {
		fields = append(fields, "capabilities")
	}
	if spec.Get("readOnlyRootFilesystem").IsTrue() {
		fields = append(fields, "readOnlyRootFilesystem")
	}
	return fields
}
