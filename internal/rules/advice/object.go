package advice

import (
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// object looks at what is outside a pod.
func (l look) object() {
	if _, builtIn := lifecycle.Exists(l.o.APIVersion, l.o.Kind); !builtIn {
		return
	}
	root := l.o.Root()
	annotations, spec := root.Get("metadata", "annotations"), root.Get("spec")
	switch l.o.Kind {
	case "Service":
		l.keys(serviceAnnotations, annotations)
		l.service(spec)
	case "ServiceAccount":
		l.keys(accountAnnotations, annotations)
	case "Ingress":
		const class, firstWithClassName = "kubernetes.io/ingress.class", 18
		if at := annotations.Key(class); at != nil && spec.Get("ingressClassName") == nil && l.from(firstWithClassName) {
			l.advise(at, "%s is deprecated: use ingressClassName, with the name of one of your cluster's IngressClasses", class)
		}
	case "PersistentVolumeClaim":
		l.claim(root)
	case "PersistentVolume":
		l.keys(volumeAnnotations, annotations)
		l.volumeSource(spec)
		l.nodeLabelsAt(spec, "nodeAffinity.required.nodeSelectorTerms[].matchExpressions[].key")
		if policy := spec.Get("persistentVolumeReclaimPolicy"); policy.Text() == "Recycle" {
			l.advise(policy, "the Recycle policy is deprecated: provision volumes dynamically")
		}
	case "StorageClass":
		l.nodeLabelsAt(root, "allowedTopologies[].matchLabelExpressions[].key")
	case "RuntimeClass":
		l.keys(nodeLabels, root.Get("scheduling", "nodeSelector"))
	case "NetworkPolicy":
		l.addresses(spec, "ingress[].from[].ipBlock.cidr", "ingress[].from[].ipBlock.except[]", "egress[].to[].ipBlock.cidr", "egress[].to[].ipBlock.except[]")
	case "EndpointSlice":
		if kind := root.Get("addressType"); kind.Text() == "FQDN" {
			l.advise(kind, "FQDN endpoints are deprecated, and kube-proxy ignores them: use an ExternalName Service")
		}
	case "StatefulSet":
		for _, claim := range spec.Get("volumeClaimTemplates").Items() {
			l.claim(claim)
		}
		if limit, _ := spec.Get("revisionHistoryLimit").Int(); limit < 0 {
			l.advise(spec.Get("revisionHistoryLimit"), "a negative revisionHistoryLimit keeps every revision: give 0 or more")
		}
	case "CronJob":
		if schedule := spec.Get("schedule"); strings.Contains(schedule.Text(), "TZ") && l.from(firstWithTimeZone) {
			l.advise(schedule, "a time zone in schedule is not supported, and from 1.29 is refused in a new CronJob: use timeZone")
		}
		l.hostName()
	case "Pod", "Deployment", "ReplicaSet", "ReplicationController", "Job":
		l.hostName()
	}
}

const firstWithTimeZone = 25

func (l look) hostName() {
	const longestLabel = 63
	if len(l.o.Name) > longestLabel || strings.Contains(l.o.Name, ".") {
		l.advise(l.o.Root().Get("metadata", "name"), "the name goes into its pods' host names, and is no DNS label: use at most 63 characters and no dot")
	}
}

func (l look) claim(claim *tree.Node) {
	l.keys(claimAnnotations, claim.Get("metadata", "annotations"))
	l.wholeBytes(claim.Get("spec", "resources", "requests"))
	l.wholeBytes(claim.Get("spec", "resources", "limits"))
}

func (l look) service(spec *tree.Node) {
	ignored := func(key, by string) {
		if value := spec.Get(key); value.Len() > 0 || value.Text() != "" && value.Text() != "None" {
			l.advise(spec.Key(key), "%s is ignored by %s: leave it out", key, by)
		}
	}
	if spec.Get("type").Text() == "ExternalName" {
		ignored("externalIPs", "an ExternalName Service")
	} else {
		ignored("externalName", "a Service of another type than ExternalName")
	}
	if spec.Get("clusterIP").Text() == "None" {
		for _, key := range [...]string{"loadBalancerIP", "externalIPs", "sessionAffinity"} {
			ignored(key, "a headless Service")
		}
	}
	const firstWithSameZone, firstAgainstExternalIPs = 35, 36
	if at := spec.Get("trafficDistribution"); at.Text() == "PreferClose" && l.from(firstWithSameZone) {
		l.advise(at, "PreferClose is deprecated since 1.35: write PreferSameZone")
	}
	if spec.Get("externalIPs").Len() > 0 && l.from(firstAgainstExternalIPs) {
		l.advise(spec.Key("externalIPs"), "externalIPs is deprecated since 1.36, and your cluster may not implement it: use a LoadBalancer Service")
	}
	l.addresses(spec, "clusterIP", "externalIPs[]", "loadBalancerIP", "loadBalancerSourceRanges[]")
}
