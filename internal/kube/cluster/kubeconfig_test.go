package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadChoosesAsKubectlDoes(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	kubeconfig := func(name, port string) string {
		return write(name, strings.NewReplacer("NAME", name, "PORT", port).Replace(`
current-context: NAME
contexts: [{name: NAME, context: {cluster: NAME, namespace: in-NAME}}]
clusters: [{name: NAME, cluster: {server: "https://127.0.0.1:PORT"}}]`))
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", kubeconfig("dev", "1")+string(os.PathListSeparator)+kubeconfig("prod", "2"))

	for options, want := range map[Options]string{
		{}:                                     `context "dev" https://127.0.0.1:1 in-dev`,
		{Context: "prod"}:                      `context "prod" https://127.0.0.1:2 in-prod`,
		{Namespace: "web"}:                     `context "dev" https://127.0.0.1:1 web`,
		{Kubeconfig: kubeconfig("other", "3")}: `context "other" https://127.0.0.1:3 in-other`,
	} {
		c, err := Load(options)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.String() + " " + c.Config.Host + " " + c.Namespace; got != want {
			t.Errorf("%+v: got %s, want %s", options, got, want)
		}
	}
	for options, want := range map[Options]string{
		{Context: "staging"}:                          `"staging" does not exist`,
		{Kubeconfig: filepath.Join(folder, "absent")}: "absent",
		{Kubeconfig: write("empty", "")}:              "no cluster to ask",
	} {
		if _, err := Load(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
}
