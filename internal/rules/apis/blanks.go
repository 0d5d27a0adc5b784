package apis

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// blankField is a field that may not be "" or {} from the release that first reads it.
// Earlier ones ignored it, so a template could write it for a value that is not set.
type blankField struct {
	parent, key string
	since       int
}

var (
	podBlankFields = []blankField{
		{"", "preemptionPolicy", 19},
		{"securityContext", "seccompProfile", 19},
		{"securityContext", "fsGroupChangePolicy", 20},
	}
	containerBlankFields = []blankField{
		{"", "startupProbe", 18},
		{"securityContext", "seccompProfile", 19},
	}
	ownBlankFields = map[lifecycle.GroupKind][]blankField{
		{Group: "networking.k8s.io", Kind: "Ingress"}: {{"spec", "ingressClassName", 18}},
		{Group: "batch", Kind: "CronJob"}:             {{"spec", "timeZone", 25}},
		{Group: "", Kind: "Service"}: {
			{"spec.ports[]", "appProtocol", 19},
			{"spec", "ipFamilyPolicy", 21},
			{"spec", "internalTrafficPolicy", 22},
			{"spec", "loadBalancerClass", 22},
		},
	}
)

// firstWithNamelessPullSecret is the release from which server-side apply takes a pull secret of {}.
const firstWithNamelessPullSecret = 31

// DropBlanks removes the fields and list items that say nothing and that the target refuses.
func DropBlanks(p *engine.Pass, o *engine.Object) {
	if fields, ok := ownBlankFields[o.GroupKind()]; ok {
		dropBlankFields(p, o, o.Root(), fields)
	}
	if o.GroupKind() == (lifecycle.GroupKind{Group: "", Kind: "ServiceAccount"}) {
		dropBlankItems(p, o, o.Root(), isNullOrEmpty, "secrets")
	}
	spec := podspecs.OfWorkload(o)
	if spec == nil {
		return
	}
	isBlankPullSecret := (*tree.Node).IsNull
	if p.Target.Minor() < firstWithNamelessPullSecret {
		isBlankPullSecret = isNullOrEmpty
	}
	dropBlankItems(p, o, spec, isBlankPullSecret, "imagePullSecrets")
	// Only a StatefulSet got these past an old server.
	dropBlankItems(p, o, spec, (*tree.Node).IsNull, "initContainers", "containers", "volumes")
	dropBlankFields(p, o, spec, podBlankFields)
	for _, container := range pods.Containers(spec) {
		dropBlankItems(p, o, container, (*tree.Node).IsNull, "env", "ports", "volumeMounts")
		dropBlankFields(p, o, container, containerBlankFields)
	}
}

func isNullOrEmpty(n *tree.Node) bool { return n.IsNull() || n.IsMap() && n.Len() == 0 }

func dropBlankItems(p *engine.Pass, o *engine.Object, parent *tree.Node, isBlank func(*tree.Node) bool, lists ...string) {
	for _, list := range lists {
		if parent.Get(list).DeleteItems(isBlank) {
			p.Fixed(o, parent.Key(list), "dropped an empty item of %s, which server-side apply refuses", list)
		}
	}
}

func dropBlankFields(p *engine.Pass, o *engine.Object, root *tree.Node, fields []blankField) {
	for _, field := range fields {
		for _, parent := range root.All(field.parent) {
			value := parent.Get(field.key)
			isBlank := value.IsString() && value.Text() == "" || value.IsMap() && value.Len() == 0
			if isBlank && p.Target.Minor() >= field.since {
				p.Fixed(o, parent.Key(field.key), "dropped an empty %s, which the target refuses and older releases ignored", field.key)
				parent.Delete(field.key)
			}
		}
	}
}
