package transforms

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// followMovedAPIs is the part of api-version that looks at references to other objects.
func followMovedAPIs(p *pass, o *object) {
	switch o.kind {
	case "HorizontalPodAutoscaler":
		if o.group() == "autoscaling" && p.target.Serves(o.apiVersion, o.kind) {
			repointScaleTarget(p, o)
			checkDescribedObjects(p, o)
		}
	case "Role", "ClusterRole":
		if o.group() == "rbac.authorization.k8s.io" {
			checkGrants(p, o)
		}
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		if o.group() == "admissionregistration.k8s.io" {
			checkWebhookRules(p, o)
		}
	}
}

// movedTo returns where the API that a reference names has gone, or "" if it has not.
func movedTo(p *pass, reference *tree.Node) string {
	kind, given := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	version, _ := p.renamed(kind, given)
	if !p.target.Serves(version, kind) {
		if successor := convert.Successor(kind, version, p.target); successor != "" {
			return successor
		}
	}
	if version == given {
		return ""
	}
	return version
}

func repointScaleTarget(p *pass, o *object) {
	reference := o.root().Get("spec", "scaleTargetRef")
	kind, from := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	to := movedTo(p, reference)
	// Old servers took a group that never held the workload, or none. New ones refuse none.
	if to == "" && (kind == "Deployment" || kind == "ReplicaSet" || kind == "StatefulSet") &&
		(!strings.Contains(from, "/") || strings.HasPrefix(from, "extensions/")) && !p.target.Serves(from, kind) {
		to = "apps/v1"
	}
	if to == "" {
		return
	}
	p.fixed(o, reference, "pointed scaleTargetRef at %s, where its %s now is", to, kind)
	if version := reference.Get("apiVersion"); version.IsScalar() {
		version.SetText(to)
	} else {
		reference.PutBefore("kind", tree.F("apiVersion", tree.String(to)))
	}
}

// checkDescribedObjects only reports: the group is part of the metric's name in
// the adapter that serves it, which the stream does not show.
func checkDescribedObjects(p *pass, o *object) {
	for _, path := range []string{"describedObject", "target"} {
		for _, reference := range o.root().All("spec.metrics[].object." + path) {
			from := reference.Get("apiVersion").Text()
			if to := movedTo(p, reference); to != "" && !sameGroup(from, to) {
				p.unfixed(o, reference, "a metric describes the kind %s under %s, which the target does not serve: name %s here and in the metrics adapter",
					reference.Get("kind").Text(), from, to)
			}
		}
	}
}

// checkWebhookRules reports a webhook that the target would never call for a kind.
// It only reports, since the webhook's code may not understand the new version.
func checkWebhookRules(p *pass, o *object) {
	for _, webhook := range o.root().All("webhooks[]") {
		rules := parseWebhookRules(webhook)
		var missed []string
		for kind, from := range convert.Sources() {
			resource := resourceOf(kind)
			names := func(rule webhookRule) bool { return slices.Contains(rule.resources, resource) && rule.covers(from) }
			if !slices.ContainsFunc(rules, names) || slices.Contains(missed, kind) {
				continue
			}
			called := slices.ContainsFunc(lifecycle.Versions(kind), func(version string) bool {
				return p.target.Serves(version, kind) && slices.ContainsFunc(rules, func(rule webhookRule) bool {
					return holds(rule.resources, resource) && rule.covers(version)
				})
			})
			if to := convert.Successor(kind, from, p.target); !called && to != "" {
				missed = append(missed, kind)
				p.unfixed(o, webhook.Key("rules"), "the webhook %s is never called for %s, as its rules name no version that the target serves: if it understands %s, add that",
					webhook.Get("name").Text(), resource, to)
			}
		}
	}
}

// webhookRule holds resources without their subresources.
type webhookRule struct{ groups, versions, resources []string }

func parseWebhookRules(webhook *tree.Node) []webhookRule {
	var rules []webhookRule
	for _, rule := range webhook.All("rules[]") {
		resources := rule.Get("resources").Texts()
		for i, name := range resources {
			resources[i], _, _ = strings.Cut(name, "/")
		}
		rules = append(rules, webhookRule{rule.Get("apiGroups").Texts(), rule.Get("apiVersions").Texts(), resources})
	}
	return rules
}

func (r webhookRule) covers(apiVersion string) bool {
	group, version := lifecycle.SplitAPIVersion(apiVersion)
	return holds(r.groups, group) && holds(r.versions, version)
}

// holds reports whether a rule's list has a name, or the wildcard.
func holds(list []string, name string) bool {
	return slices.Contains(list, name) || slices.Contains(list, "*")
}

// resourceOf returns the plural by which rules name a built-in kind that has moved.
func resourceOf(kind string) string {
	name := strings.ToLower(kind)
	if stem, ok := strings.CutSuffix(name, "y"); ok {
		return stem + "ies"
	}
	if strings.HasSuffix(name, "s") {
		return name + "es"
	}
	return name + "s"
}
