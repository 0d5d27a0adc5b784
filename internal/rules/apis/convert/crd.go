package convert

import (
	"net/url"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	approvalAnnotation = "api-approved.kubernetes.io"
	// maxCopiedNodes bounds what a shared schema grows to once each version has
	// its own. It is far more than fits in a request to the API server.
	maxCopiedNodes = 2_000_000
)

func definitionFromV1beta1(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if !spec.IsMap() {
		return
	}
	dropIgnoredFields(c, root)
	c.keepDefault(spec, "scope", tree.String("Namespaced"))
	listVersions(c, spec)

	keepUnknown, given := spec.Take("preserveUnknownFields").Value().Bool()
	schemas := schemaConverter{Changes: c, keepUnknown: keepUnknown || !given}
	if schemas.keepUnknown {
		c.did(spec, "unknown fields are still kept, by "+preserveUnknown)
	}
	for _, path := range []string{"validation", "versions[].schema"} {
		for _, schema := range spec.All(path + ".openAPIV3Schema") {
			schemas.convertRoot(schema)
		}
	}
	for _, path := range []string{"additionalPrinterColumns[]", "versions[].additionalPrinterColumns[]"} {
		for _, column := range spec.All(path) {
			column.Rename("JSONPath", "jsonPath")
		}
	}
	moveIntoVersions(c, spec)
	nestConversionWebhook(c, spec.Get("conversion"))
	markUnapproved(c, root)
}

// definitionFields are the fields of a v1beta1 definition, outside its schemas.
var definitionFields = []struct{ paths, fields string }{
	{"", "apiVersion kind metadata spec status"},
	{"spec", "group version names scope validation subresources versions additionalPrinterColumns selectableFields conversion preserveUnknownFields"},
	{"spec.names status.acceptedNames", "plural singular shortNames kind listKind categories"},
	{"spec.versions[]", "name served storage deprecated deprecationWarning schema subresources additionalPrinterColumns selectableFields"},
	{"spec.validation spec.versions[].schema", "openAPIV3Schema"},
	{"spec.subresources spec.versions[].subresources", "status scale"},
	{"spec.subresources.status spec.versions[].subresources.status", ""},
	{"spec.subresources.scale spec.versions[].subresources.scale", "specReplicasPath statusReplicasPath labelSelectorPath"},
	{"spec.additionalPrinterColumns[] spec.versions[].additionalPrinterColumns[]", "name type format description priority JSONPath jsonPath"},
	{"spec.conversion", "strategy webhookClientConfig conversionReviewVersions webhook"},
	{"status", "conditions acceptedNames storedVersions"},
}

// dropIgnoredFields removes what the old server ignored and server-side apply
// refuses. No later rule could: none looks inside a v1 definition.
func dropIgnoredFields(c *Changes, root *tree.Node) {
	for _, level := range definitionFields {
		known := strings.Fields(level.fields)
		for path := range strings.SplitSeq(level.paths, " ") {
			for _, parent := range root.All(path) {
				dropUnknown(c, parent, path, known)
			}
		}
	}
}

func dropUnknown(c *Changes, parent *tree.Node, path string, known []string) {
	parent.DeleteFields(func(key string, value *tree.Node) bool {
		if slices.Contains(known, key) {
			return false
		}
		c.did(value, "dropped %s, which the old server ignored", join(path, key))
		return true
	})
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// listVersions replaces the single version by the list that it stood for.
func listVersions(c *Changes, spec *tree.Node) {
	if isUnset(spec.Get("versions")) {
		if isUnset(spec.Get("version")) {
			c.fail("it names no version: add spec.versions")
			return
		}
		only := tree.Map()
		spec.PutBefore("version", tree.F("versions", tree.List(only)))
		only.Put(spec.Take("version").As("name"), tree.F("served", tree.Bool(true)), tree.F("storage", tree.Bool(true)))
	}
	spec.Delete("version")
}

// moveIntoVersions gives each version what v1beta1 let all of them share.
func moveIntoVersions(c *Changes, spec *tree.Node) {
	versions := spec.All("versions[]")
	spec.Get("versions").Unfold() // to make room for a schema's comments
	for _, version := range versions {
		version.Unfold()
	}
	for _, move := range []struct{ from, to string }{
		{"subresources", "subresources"},
		{"additionalPrinterColumns", "additionalPrinterColumns"},
		{"selectableFields", "selectableFields"},
		{"validation", "schema"},
	} {
		shared := spec.Take(move.from).As(move.to)
		if value := shared.Value(); !value.IsMap() && isUnset(value) {
			continue
		}
		size := 0
		shared.Value().Walk(func(*tree.Node) { size++ })
		if size*(len(versions)-1) > maxCopiedNodes {
			c.fail("a copy of spec.%s for each of its %d versions would be too large for any server: remove versions", move.from, len(versions))
			return
		}
		for i, version := range versions {
			if i > 0 {
				shared = shared.As(move.to).With(shared.Value().Clone())
			}
			if isUnset(version.Get(move.to)) {
				version.Put(shared)
			}
		}
		c.did(spec, "moved %s into each version", move.from)
	}
	for _, version := range versions {
		version.Ensure("schema").Default("openAPIV3Schema", tree.Map(
			tree.F("type", tree.String("object")),
			tree.F(preserveUnknown, tree.Bool(true)),
		))
	}
}

func nestConversionWebhook(c *Changes, conversion *tree.Node) {
	client := takeSet(conversion, "webhookClientConfig").As("clientConfig")
	reviewVersions := takeSet(conversion, "conversionReviewVersions")
	if conversion.Get("strategy").Text() != "Webhook" {
		return
	}
	webhook := conversion.Ensure("webhook")
	webhook.Put(client, reviewVersions)
	c.did(conversion, "moved the conversion webhook's settings under webhook")
	c.keepDefault(webhook, "conversionReviewVersions", tree.Strings("v1beta1"))
}

// markUnapproved adds what v1 demands of a group that Kubernetes reserves: a link
// to the API's review, or a word that there was none.
// https://github.com/kubernetes/enhancements/pull/1111
func markUnapproved(c *Changes, root *tree.Node) {
	group := "." + root.Get("spec", "group").Text()
	if !strings.HasSuffix(group, ".k8s.io") && !strings.HasSuffix(group, ".kubernetes.io") {
		return
	}
	given := annotations(root).Get(approvalAnnotation).Text()
	if link, err := url.ParseRequestURI(given); err == nil && link.Scheme != "" && link.Host != "" || strings.HasPrefix(given, "unapproved") {
		return
	}
	if given == "" {
		given = "converted from v1beta1"
	}
	annotate(root, approvalAnnotation, "unapproved, "+given)
	c.did(root, "marked the reserved group as unapproved in the annotation "+approvalAnnotation)
}
