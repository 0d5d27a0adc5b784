package convert

import (
	"strconv"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func webhooksFromV1beta1(c *Changes, root *tree.Node) {
	for _, webhook := range root.All("webhooks[]") {
		c.keepDefault(webhook, "failurePolicy", tree.String("Ignore"))
		c.keepDefault(webhook, "matchPolicy", tree.String("Exact"))
		c.keepDefault(webhook, "timeoutSeconds", tree.Int(30))
	}
	staleWebhooks(c, root)
	separateWebhookNames(c, root.All("webhooks[].name"))
}

// staleWebhooks supplies what v1 demands and v1beta1 did not.
func staleWebhooks(c *Changes, root *tree.Node) {
	for _, webhook := range root.All("webhooks[]") {
		if webhook.Get("clientConfig") == nil {
			continue // a patch, or refused by every version
		}
		c.keepDefault(webhook, "admissionReviewVersions", tree.Strings("v1beta1"))
		if effects := webhook.Get("sideEffects").Text(); effects == "" || effects == "Unknown" || effects == "Some" {
			webhook.Set("sideEffects", tree.String("NoneOnDryRun"))
			c.lost(webhook, "set sideEffects to NoneOnDryRun for %s, so dry runs now call it where they were refused", webhook.Get("name").Text())
		}
	}
}

// separateWebhookNames numbers the repeats of a name, which v1 refuses.
func separateWebhookNames(c *Changes, names []*tree.Node) {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name.Text()] = true
	}
	uses := make(map[string]int, len(names))
	for _, name := range names {
		given := name.Text()
		if uses[given]++; uses[given] == 1 {
			continue
		}
		for taken[strconv.Itoa(uses[given])+"."+given] {
			uses[given]++
		}
		name.SetText(strconv.Itoa(uses[given]) + "." + given)
		c.lost(name, "v1 refuses a repeated webhook name, so errors and metrics now show %s", name.Text())
	}
}

func policyBindingFromV1alpha1(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	c.keepDefault(spec.Get("paramRef"), "parameterNotFoundAction", tree.String("Deny"))
	if c.kind == "ValidatingAdmissionPolicyBinding" {
		// Before 1.27 there was no such field, and a binding always denied.
		c.keepDefault(spec, "validationActions", tree.Strings("Deny"))
	}
}
