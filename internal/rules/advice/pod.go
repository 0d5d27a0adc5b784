package advice

import (
	"cmp"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func (l look) pod(metadata, spec *tree.Node) {
	if annotations := metadata.Get("annotations"); annotations != nil {
		l.keys(podAnnotations, annotations)
		l.profileAnnotations(annotations, spec)
	}
	l.placement(spec)
	for _, volume := range spec.Get("volumes").Items() {
		l.volumeSource(volume)
		l.claim(volume.Get("ephemeral", "volumeClaimTemplate"))
		l.volumePaths(volume)
	}
	for _, secret := range spec.Get("imagePullSecrets").Items() {
		if secret.Get("name").Text() == "" {
			l.advise(secret, "an item of imagePullSecrets has no name, so it gives no credentials: name a Secret, or leave it out")
		}
	}
	if grace, _ := spec.Get("terminationGracePeriodSeconds").Int(); grace < 0 {
		l.advise(spec.Get("terminationGracePeriodSeconds"), "a negative terminationGracePeriodSeconds counts as 1: write that")
	}
	l.addresses(spec, "dnsConfig.nameservers[]", "hostAliases[].ip")
	l.wholeBytes(spec.Get("overhead"))
	containers := pods.Containers(spec)
	for _, container := range containers {
		l.wholeBytes(container.Get("resources", "requests"))
		l.wholeBytes(container.Get("resources", "limits"))
	}
	l.ports(containers)
}

// profileAnnotations looks at those of seccomp and AppArmor that cannot be woken.
func (l look) profileAnnotations(annotations, spec *tree.Node) {
	for _, s := range seccompAnnotations(annotations, spec) {
		switch {
		case !l.from(firstWithoutSeccompAnnotations) && l.from(firstWithSeccompField):
			l.advise(s.key, "%s will be ignored from 1.27: use securityContext.seccompProfile", s.key.Value)
		case l.from(firstWithoutSeccompAnnotations) && s.profile == nil:
			l.advise(s.key, "%s is ignored from 1.27, and names no profile: use securityContext.seccompProfile", s.key.Value)
		}
	}
	const firstWithAppArmorField = 30
	for key := range annotations.Fields() {
		name, ok := strings.CutPrefix(key, "container.apparmor.security.beta.kubernetes.io/")
		if ok && l.from(firstWithAppArmorField) && containerNamed(spec, name).Get("securityContext", "appArmorProfile") == nil {
			l.advise(annotations.Key(key), "%s is deprecated since 1.30: use securityContext.appArmorProfile", key)
		}
	}
}

func (l look) placement(spec *tree.Node) {
	const required, preferred = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
	l.keys(nodeLabels, spec.Get("nodeSelector"))
	terms := spec.All("topologySpreadConstraints[]")
	if affinity := spec.Get("affinity"); affinity != nil {
		l.nodeLabelsAt(affinity.Get("nodeAffinity"), required+".nodeSelectorTerms[].matchExpressions[].key", preferred+"[].preference.matchExpressions[].key")
		for _, key := range [...]string{"podAffinity", "podAntiAffinity"} {
			terms = append(terms, affinity.Get(key).All(required+"[]")...)
			terms = append(terms, affinity.Get(key).All(preferred+"[].podAffinityTerm")...)
		}
	}
	for _, term := range terms {
		l.name(nodeLabels, term.Get("topologyKey"))
		if term.IsMap() && term.Get("labelSelector") == nil {
			l.advise(term, "an affinity term or spread constraint with no labelSelector matches no pod: give it one")
		}
	}
}

// ports looks for clashes between a pod's containers. Those within one are duplicate-entry's.
func (l look) ports(containers []*tree.Node) {
	first := map[[2]string]*tree.Node{}
	for _, container := range containers {
		name := container.Get("name").Text()
		for _, port := range container.Get("ports").Items() {
			if host, _ := port.Get("hostPort").Int(); host == 0 && port.Get("hostIP").Text() != "" {
				l.advise(port, "a port%s has a hostIP and no hostPort, so it is not opened on the node: give both or neither", pods.OfContainer(name))
			}
			if len(containers) == 1 {
				continue
			}
			number := port.Get("containerPort").Text() + "/" + cmp.Or(port.Get("protocol").Text(), "TCP")
			for _, key := range [...][2]string{{"the port", number}, {"the port name", port.Get("name").Text()}} {
				if other, taken := first[key]; !taken {
					first[key] = container
				} else if key[1] != "" && other != container {
					l.advise(port, "%s %s%s is also that%s, and a pod has only one: change either", key[0], key[1], pods.OfContainer(name), pods.OfContainer(other.Get("name").Text()))
					break
				}
			}
		}
	}
}

// volumePaths looks for files of one volume that hide each other.
func (l look) volumePaths(volume *tree.Node) {
	var paths []*tree.Node
	for _, source := range append(volume.All("projected.sources[]"), volume) {
		if source != volume && source.Len() == 0 {
			l.advise(source, "a source of the projected volume %.253q is empty: leave it out", volume.Get("name").Text())
		}
		for _, kind := range source.Fields() {
			paths = append(paths, kind.All("items[].path")...)
		}
		paths = append(paths, source.Get("serviceAccountToken", "path"), source.Get("clusterTrustBundle", "path"))
	}
	files, folders := map[string]bool{}, map[string]bool{}
	for _, node := range paths {
		path := strings.TrimRight(node.Text(), "/")
		if path == "" {
			continue
		}
		clashes := files[path] || folders[path]
		for i := range len(path) {
			if path[i] == '/' {
				clashes, folders[path[:i]] = clashes || files[path[:i]], true
			}
		}
		if files[path] = true; clashes {
			l.advise(node, "the path %.253q of the volume %.253q overlaps another, so one of them is lost: give each its own", path, volume.Get("name").Text())
		}
	}
}
