package argocd

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// HelmParameters returns the plugin's parameters that equal the helm field of a source.
func HelmParameters(helm *tree.Node) []Parameter {
	values := helm.Get("values").Text()
	if object := helm.Get("valuesObject"); !object.IsNull() {
		values = string(object.JSON())
	}
	var files []string
	for _, file := range helm.Get("valueFiles").Texts() {
		files = append(files, helmPath(file))
	}
	set, setString, setFile := map[string]string{}, map[string]string{}, map[string]string{}
	for _, p := range helm.Get("parameters").Items() {
		into := set
		if p.Get("forceString").IsTrue() {
			into = setString
		}
		into[p.Get("name").Text()] = withoutUnknownVariables(p.Get("value").Text())
	}
	for _, p := range helm.Get("fileParameters").Items() {
		setFile[p.Get("name").Text()] = helmPath(p.Get("path").Text())
	}
	switched := func(name, field string) Parameter {
		if helm.Get(field).IsTrue() {
			return Parameter{Name: name, String: "true"}
		}
		return Parameter{}
	}
	return slices.DeleteFunc([]Parameter{
		{Name: "release-name", String: helm.Get("releaseName").Text()},
		{Name: "namespace", String: helm.Get("namespace").Text()},
		{Name: "values-files", Array: files},
		switched(IgnoreMissingFiles, "ignoreMissingValueFiles"),
		{Name: "values", String: values},
		{Name: "set", Map: set},
		{Name: "set-string", Map: setString},
		{Name: "set-file", Map: setFile},
		{Name: "kube-version", String: PlainVersion(helm.Get("kubeVersion").Text())},
		{Name: "api-versions", Array: helm.Get("apiVersions").Texts()},
		switched("skip-crds", "skipCrds"),
		switched("skip-tests", "skipTests"),
		switched("skip-schema-validation", "skipSchemaValidation"),
	}, func(p Parameter) bool { return len(p.collections()) == 0 })
}

// PlainVersion drops a vendor's suffix, as Argo CD does before Helm sees a version.
func PlainVersion(kubeVersion string) string {
	if parsed, err := version.ParseGeneric(kubeVersion); err == nil {
		return parsed.String()
	}
	return kubeVersion
}

// helmPath keeps the name of another source, as in $values/prod.yaml.
func helmPath(path string) string {
	if ref, rest, ok := CutRef(path); ok {
		return "$" + ref + "/" + withoutUnknownVariables(rest)
	}
	return withoutUnknownVariables(path)
}

// CutRef splits a path that starts in another source, as $values/prod.yaml does.
func CutRef(path string) (ref, rest string, ok bool) {
	first, rest, _ := strings.Cut(path, "/")
	ref, ok = strings.CutPrefix(first, "$")
	return ref, rest, ok && !strings.Contains(ref, "$") && !strings.Contains(ref, "ARGOCD_APP_")
}
