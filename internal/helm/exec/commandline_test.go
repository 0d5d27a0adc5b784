package exec

import (
	"fmt"
	"strings"
	"testing"
)

func parse(text string) Line {
	return ParseLine(strings.Fields(text), func(string) bool { return true })
}

func TestCommandLine(t *testing.T) {
	for _, c := range []struct{ given, operands, words string }{
		{"-n prod --debug upgrade web ./c", "web ./c", "upgrade --namespace=prod --debug web ./c"},
		{"--kube-context install list", "", "list --kube-context=install"},
		{"upgrade -in prod web -fa.yaml ./c -o=json", "web ./c", "upgrade --install --namespace=prod web --values=a.yaml ./c --output=json"},
		{"install --description --dry-run web --wait ./c", "web ./c", "install --description=--dry-run web --wait ./c"},
		{"install -g --set a=b,c=d -f - -- -odd", "-odd", "install --generate-name --set=a=b,c=d --values=- -- -odd"},
		{"-v 6 --vmodule a=1 upgrade web ./c --server-side false", "web ./c", "upgrade --v=6 --vmodule=a=1 web ./c --server-side=false"},
		{"install --server-side web ./c", "web ./c", "install --server-side web ./c"},
		{"un a b", "a b", "uninstall a b"},
		{"delete a --cascade orphan -xyz", "a", "uninstall a --cascade=orphan -xyz"},
		{"install web ./c --set", "", ""},
	} {
		line := parse(c.given)
		if operands, words := strings.Join(line.Operands(), " "), strings.Join(line.Words(), " "); operands != c.operands || words != c.words {
			t.Errorf("%s:\noperands %q, want %q\nwords %q, want %q", c.given, operands, c.operands, words, c.words)
		}
	}
}

func TestDryRun(t *testing.T) {
	for flags, want := range map[string]bool{
		"": false, "--dry-run=none": false, "--dry-run=false": false, "--dry-run --dry-run=none": false, "--description --dry-run": false,
		"--dry-run": true, "--dry-run=true": true, "--dry-run=client": true, "--dry-run=server": true, "--dry-run=typo": true,
	} {
		if got := parse("upgrade web ./c " + flags).IsDryRun(); got != want {
			t.Errorf("%q: got %v", flags, got)
		}
	}
}

func TestWithChartLeavesTheLineAlone(t *testing.T) {
	line := parse("install web app --repo URL --verify --wait")
	if got := strings.Join(line.WithChart("copy.tgz").Words(), " "); got != "install web copy.tgz --wait" || line.Chart() != "app" {
		t.Errorf("got %q, and the line names %s", got, line.Chart())
	}
}

func TestClusterFlagsBeatVariables(t *testing.T) {
	process := Process{Environ: []string{"HELM_KUBECONTEXT=a", "HELM_NAMESPACE=n", "HELM_KUBEASGROUPS=x,y", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY=true"}}
	for flags, want := range map[string]string{
		"": "a n [x y] true",
		"--kube-context b -n m --kube-as-group z --kube-insecure-skip-tls-verify=false": "b m [z] false",
	} {
		o := ClusterOptions(parse("list "+flags), process.Getenv)
		if got := fmt.Sprintf("%s %s %v %v", o.Context, o.Namespace, o.Overrides.AuthInfo.ImpersonateGroups, o.Overrides.ClusterInfo.InsecureSkipTLSVerify); got != want {
			t.Errorf("%q: got %s, want %s", flags, got, want)
		}
	}
}
