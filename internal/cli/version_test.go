package cli

import (
	"os"
	"strings"
	"testing"
)

func TestEveryFileNamesTheNextRelease(t *testing.T) {
	number := strings.TrimPrefix(nextRelease, "v")
	for path, before := range map[string]string{
		"deploy/helm-plugin/plugin.yaml":       "version: ",
		"deploy/argocd/argo-cd-values.yaml":    "chartshim:",
		"deploy/argocd/repo-server-patch.yaml": "chartshim:",
		"docs/install.md":                      "chartshim:",
	} {
		if text, err := os.ReadFile("../../" + path); err != nil || !strings.Contains(string(text), before+number) {
			t.Errorf("%s does not name %s (%v)", path, number, err)
		}
	}
}
