package transforms

import "github.com/chartshim/chartshim/internal/manifest/tree"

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
	ownBlankFields = map[groupKind][]blankField{
		{"networking.k8s.io", "Ingress"}: {{"spec", "ingressClassName", 18}},
		{"batch", "CronJob"}:             {{"spec", "timeZone", 25}},
		{"", "Service"}: {
			{"spec.ports[]", "appProtocol", 19},
			{"spec", "ipFamilyPolicy", 21},
			{"spec", "internalTrafficPolicy", 22},
			{"spec", "loadBalancerClass", 22},
		},
	}
)

// firstWithNamelessPullSecret is the release from which server-side apply takes a pull secret of {}.
const firstWithNamelessPullSecret = 31

// dropBlanks removes the fields and list items that say nothing and that the target refuses.
func dropBlanks(p *pass, o *object) {
	if fields, ok := ownBlankFields[o.groupKind()]; ok {
		dropBlankFields(p, o, o.root(), fields)
	}
	if o.groupKind() == (groupKind{"", "ServiceAccount"}) {
		dropBlankItems(p, o, o.root(), isNullOrEmpty, "secrets")
	}
	spec := o.podSpec()
	if spec == nil {
		return
	}
	isBlankPullSecret := (*tree.Node).IsNull
	if p.target.Minor() < firstWithNamelessPullSecret {
		isBlankPullSecret = isNullOrEmpty
	}
	dropBlankItems(p, o, spec, isBlankPullSecret, "imagePullSecrets")
	// Only a StatefulSet got these past an old server.
	dropBlankItems(p, o, spec, (*tree.Node).IsNull, "initContainers", "containers", "volumes")
	dropBlankFields(p, o, spec, podBlankFields)
	for _, container := range containers(spec) {
		dropBlankItems(p, o, container, (*tree.Node).IsNull, "env", "ports", "volumeMounts")
		dropBlankFields(p, o, container, containerBlankFields)
	}
}

func isNullOrEmpty(n *tree.Node) bool { return n.IsNull() || n.IsMap() && n.Len() == 0 }

func dropBlankItems(p *pass, o *object, parent *tree.Node, isBlank func(*tree.Node) bool, lists ...string) {
	for _, list := range lists {
		if parent.Get(list).DeleteItems(isBlank) {
			p.fixed(o, parent.Key(list), "dropped an empty item of %s, which server-side apply refuses", list)
		}
	}
}

func dropBlankFields(p *pass, o *object, root *tree.Node, fields []blankField) {
	for _, field := range fields {
		for _, parent := range root.All(field.parent) {
			value := parent.Get(field.key)
			isBlank := value.IsString() && value.Text() == "" || value.IsMap() && value.Len() == 0
			if isBlank && p.target.Minor() >= field.since {
				p.fixed(o, parent.Key(field.key), "dropped an empty %s, which the target refuses and older releases ignored", field.key)
				parent.Delete(field.key)
			}
		}
	}
}
