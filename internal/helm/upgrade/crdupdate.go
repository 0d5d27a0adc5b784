package upgrade

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// differs reports whether applying the chart's CRD would change the cluster's spec.
func (c chartCRD) differs() bool {
	// The last three are where v1beta1 has what all versions share.
	parts := []string{"versions", "names", "validation", "subresources", "additionalPrinterColumns"}
	return slices.ContainsFunc(parts, func(part string) bool { return !states(c.whole().Get("spec", part), c.now.root.Get("spec", part)) }) ||
		!bytes.Equal(crd.Record(c.definition), crd.Record(c.served)) && len(c.served.Added(c.definition)) > 0
}

// isLive reports whether the cluster's CRD has all that the chart's states.
func (c chartCRD) isLive() bool {
	return states(c.whole().Get("metadata"), c.now.root.Get("metadata")) && states(c.whole().Get("spec"), c.now.root.Get("spec"))
}

// whyNotToUpdate says what applying the chart's CRD would lose, or is empty.
// byHelm says that Helm would send it, which does not force its way.
func (p *crdPlanner) whyNotToUpdate(c chartCRD, byHelm bool) (string, error) {
	if owner := c.now.otherOwner(p.Release, p.Namespace); owner != "" {
		return "it is " + owner, nil
	}
	for _, stored := range c.served.StoredVersions {
		if c.definition.Version(stored) == nil {
			return "the chart's drops the version " + stored + ", in which objects may be stored", nil
		}
	}
	if obstacle, err := p.fieldInUse(c); obstacle != "" || err != nil {
		return obstacle, err
	}
	verb := forcedApply
	if byHelm {
		verb = apply
	}
	answer, err := p.ask((&CRDWrite{chartCRD: c}).question(verb))
	if answer.Refusal != nil {
		return "the server refuses that: " + strings.Join(strings.Fields(answer.Refusal.Message), " "), nil
	}
	return "", err
}

// toolLabels and toolAnnotations are how the common tools mark what they deploy.
var (
	toolLabels      = []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name", "argocd.argoproj.io/instance", "olm.managed", "kapp.k14s.io/app", "addonmanager.kubernetes.io/mode"}
	toolAnnotations = []string{"argocd.argoproj.io/tracking-id"}
)

// otherOwner names whose a CRD is, unless it is this release's, plain Helm's or a person's.
func (l *live) otherOwner(ownRelease, ownNamespace string) string {
	metadata := l.root.Get("metadata")
	if name, namespace := l.release(); name != "" && (name != ownRelease || namespace != ownNamespace) {
		return "that of release " + name + " in namespace " + namespace
	}
	for _, owner := range metadata.All("ownerReferences[]") {
		return "owned by " + owner.Get("kind").Text() + "/" + owner.Get("name").Text()
	}
	for _, key := range slices.Concat(toolLabels, toolAnnotations) {
		if metadata.Get("labels", key) != nil || metadata.Get("annotations", key) != nil {
			return "another tool's, by its mark " + key
		}
	}
	for _, entry := range l.managers() {
		manager := entry.Get("manager").Text()
		if entry.Get("fieldsV1", "f:spec", "f:versions") != nil && manager != helmManager && manager != beforeFirstApply && !strings.HasPrefix(manager, "kubectl") {
			return "managed by " + manager
		}
	}
	return ""
}

// fieldInUse looks at every object of the kind for a field that the chart's CRD would drop.
func (i *inquiry) fieldInUse(c chartCRD) (string, error) {
	served := c.served.Served()
	if len(served) == 0 {
		return "", nil
	}
	first := c.served.Storage()
	if !slices.Contains(served, first) {
		first = served[0]
	}
	if len(c.served.Added(c.definition)) == 0 && c.definition.Storage() == first && !dropsUnknownFields(c) {
		return "", nil
	}
	// An object shows all its fields only in the version in which it was last written.
	for _, version := range served {
		judges := []*crd.Schema{c.definition.Schema(version)}
		switch {
		case version == first && !c.definition.Webhook: // its fields go into the new storage version as they are
			judges = append(judges, c.definition.Schema(c.definition.Storage()))
		case version != first && !slices.Contains(c.served.StoredVersions, version):
			continue
		}
		if obstacle, err := i.firstPruned(c, version, judges); obstacle != "" || err != nil {
			return obstacle, err
		}
	}
	return "", nil
}

// firstPruned reads a kind's objects in one version, and names a field that any of some schemas would drop.
func (i *inquiry) firstPruned(c chartCRD, read string, judges []*crd.Schema) (string, error) {
	answer, err := i.ask(Question{Verb: list, APIVersion: c.served.Group + "/" + read, Kind: c.served.Kind})
	if answer.Refusal != nil {
		return "its objects could not be listed, to see that none loses a field: " + answer.Refusal.Message, nil
	}
	for _, text := range answer.Items {
		item, err := parseLive(ID{Kind: c.served.Kind}, text)
		if err != nil {
			return "", err
		}
		for _, schema := range judges {
			for _, field := range schema.Pruned(item.root) {
				metadata := item.root.Get("metadata")
				return fmt.Sprintf("the chart's would drop %s, which %s %s uses", field.Path, c.served.Kind,
					strings.TrimPrefix(metadata.Get("namespace").Text()+"/"+metadata.Get("name").Text(), "/")), nil
			}
		}
	}
	return "", err
}

// dropsUnknownFields reports whether the cluster's CRD keeps any field that it does not declare.
func dropsUnknownFields(c chartCRD) bool {
	keeps := c.now.root.Get("spec", "preserveUnknownFields").IsTrue()
	c.now.root.Get("spec", "versions").Walk(func(n *tree.Node) {
		keeps = keeps || n.Get("x-kubernetes-preserve-unknown-fields").IsTrue() || n.Get("additionalProperties") != nil
	})
	return keeps
}
