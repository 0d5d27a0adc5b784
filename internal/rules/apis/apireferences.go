package apis

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// followMovedAPIs is the part of api-version that looks at references to other objects.
func followMovedAPIs(p *engine.Pass, o *engine.Object, renames Renames) {
	switch o.Kind {
	case "HorizontalPodAutoscaler":
		if o.Group() == "autoscaling" && p.Target.Serves(o.APIVersion, o.Kind) {
			repointScaleTarget(p, o, renames)
			checkDescribedObjects(p, o, renames)
		}
	case "Role", "ClusterRole":
		if o.Group() == "rbac.authorization.k8s.io" {
			checkGrants(p, o)
		}
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		if o.Group() == "admissionregistration.k8s.io" {
			checkWebhookRules(p, o)
		}
	}
}

// movedTo returns where the API that a reference names has gone, or "" if it has not.
func movedTo(p *engine.Pass, reference *tree.Node, renames Renames) string {
	kind, given := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	version, _ := renames.Follow(kind, given, p.Target)
	if !p.Target.Serves(version, kind) {
		if successor := convert.Successor(kind, version, p.Target); successor != "" {
			return successor
		}
	}
	if version == given {
		return ""
	}
	return version
}

func repointScaleTarget(p *engine.Pass, o *engine.Object, renames Renames) {
	reference := o.Root().Get("spec", "scaleTargetRef")
	kind, from := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	to := movedTo(p, reference, renames)
	// Old servers took a group that never held the workload, or none. New ones refuse none.
	if to == "" && (kind == "Deployment" || kind == "ReplicaSet" || kind == "StatefulSet") &&
		(!strings.Contains(from, "/") || strings.HasPrefix(from, "extensions/")) && !p.Target.Serves(from, kind) {
		to = "apps/v1"
	}
	if to == "" {
		return
	}
	p.Fixed(o, reference, "pointed scaleTargetRef at %s, where its %s now is", to, kind)
	if version := reference.Get("apiVersion"); version.IsScalar() {
		version.SetText(to)
	} else {
		reference.PutBefore("kind", tree.F("apiVersion", tree.String(to)))
	}
}

// checkDescribedObjects only reports: the group is part of the metric's name in
// the adapter that serves it, which the stream does not show.
func checkDescribedObjects(p *engine.Pass, o *engine.Object, renames Renames) {
	for _, path := range []string{"describedObject", "target"} {
		for _, reference := range o.Root().All("spec.metrics[].object." + path) {
			from := reference.Get("apiVersion").Text()
			if to := movedTo(p, reference, renames); to != "" && !lifecycle.SameGroup(from, to) {
				p.Unfixed(o, reference, "a metric describes the kind %s under %s, which the target does not serve: name %s here and in the metrics adapter",
					reference.Get("kind").Text(), from, to)
			}
		}
	}
}

// checkWebhookRules reports a webhook that the target would never call for a kind.
// It only reports, since the webhook's code may not understand the new version.
func checkWebhookRules(p *engine.Pass, o *engine.Object) {
	for _, webhook := range o.Root().All("webhooks[]") {
		rules := parseWebhookRules(webhook)
		var missed []string
		for kind, from := range convert.Sources() {
			resource := resourceOf(kind)
			names := func(rule webhookRule) bool { return slices.Contains(rule.resources, resource) && rule.covers(from) }
			if !slices.ContainsFunc(rules, names) || slices.Contains(missed, kind) {
				continue
			}
			called := slices.ContainsFunc(lifecycle.Versions(kind), func(version string) bool {
				return p.Target.Serves(version, kind) && slices.ContainsFunc(rules, func(rule webhookRule) bool {
					return holds(rule.resources, resource) && rule.covers(version)
				})
			})
			if to := convert.Successor(kind, from, p.Target); !called && to != "" {
				missed = append(missed, kind)
				p.Unfixed(o, webhook.Key("rules"), "the webhook %s is never called for %s, as its rules name no version that the target serves: if it understands %s, add that",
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
