package argocd

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// buildVariables are those that Argo CD expands in a Helm source. No other is
// expanded, since the sidecar's environment may hold credentials.
// https://argo-cd.readthedocs.io/en/stable/user-guide/build-environment/
var buildVariables = []string{
	"ARGOCD_APP_NAME", "ARGOCD_APP_NAMESPACE", "ARGOCD_APP_PROJECT_NAME",
	"ARGOCD_APP_REVISION", "ARGOCD_APP_REVISION_SHORT", "ARGOCD_APP_REVISION_SHORT_8",
	"ARGOCD_APP_SOURCE_REPO_URL", "ARGOCD_APP_SOURCE_PATH", "ARGOCD_APP_SOURCE_TARGET_REVISION",
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\$|\w+|\{\w+\})`) })

// expand fills in the build variables, and reads $$ as $. Unlike Argo CD, it keeps
// any other $word, which is more often part of a password than a variable.
func expand(text string, getenv func(string) string) string {
	return variable().ReplaceAllStringFunc(text, func(match string) string {
		if name := strings.Trim(match, "${}"); slices.Contains(buildVariables, name) {
			return getenv(name)
		}
		return strings.Replace(match, "$$", "$", 1)
	})
}

// withoutUnknownVariables rewrites a Helm source's text so that expand gives what Argo CD does.
func withoutUnknownVariables(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case name == "$":
			return "$$"
		case slices.Contains(buildVariables, name):
			return "${" + name + "}"
		}
		return ""
	})
}
