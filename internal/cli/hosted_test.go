package cli

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/postrender"
)

const podWithEnvTwice = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: web\n      env: [{name: A, value: a}, {name: A, value: b}]\n"

func (c call) under(t *testing.T, host postrender.Host) ending {
	t.Helper()
	var stdout, stderr bytes.Buffer
	p := &process{environ: strings.Fields(c.env), stdin: strings.NewReader(c.stdin), stdout: &stdout, stderr: &stderr, host: func(context.Context) postrender.Host { return host }}
	code := p.run(t.Context(), strings.Fields(c.args))
	return ending{t, code, stdout.String(), stderr.String()}
}

func TestADuplicateStopsWhereTheReleaseCannotBeRead(t *testing.T) {
	fromHelm4 := strings.Replace(podWithEnvTwice, "metadata:\n", "metadata:\n  annotations: {"+engine.Helm4SourceAnnotation+": a.yaml}\n", 1)
	for stream, host := range map[string]postrender.Host{podWithEnvTwice: {Provider: "Terraform"}, fromHelm4: {}} {
		call{stdin: stream}.under(t, host).exits(1, "--from-cluster", "CHARTSHIM_FROM_CLUSTER", "--accept duplicate-env", "CHARTSHIM_ACCEPT=duplicate-env:Pod/web").prints("")
		wantIn(t, call{args: "--accept duplicate-env", stdin: stream}.under(t, host).exits(0).stdout, "env: [{name: A, value: b}]")
	}
	call{env: for134, stdin: oldCronJob}.under(t, postrender.Host{Provider: "Pulumi"}).exits(0, "the release was not checked").prints(newCronJob)
	call{stdin: oldCronJob}.under(t, postrender.Host{Provider: "Pulumi"}).exits(0, "only the repairs that need none").prints(oldCronJob)
	call{stdin: fromHelm4}.under(t, postrender.Host{Wrapped: true}).exits(0)
}

func TestAProvidersClusterHasToBeNamed(t *testing.T) {
	for _, args := range []string{"", "--kube-context a --namespace b", "--namespace b --helm-release c"} {
		call{args: "--from-cluster " + args, stdin: podWithEnvTwice}.under(t, postrender.Host{Provider: "Terraform"}).exits(2, "may not be that of your kubeconfig")
	}
}

func TestAHostThatIgnoresFailureGetsNoYAML(t *testing.T) {
	output := call{env: for134, stdin: "a: [\n"}.under(t, postrender.Host{IgnoresFailure: true}).exits(2).stdout
	if (call{env: for134, stdin: output}).run(t).exits(2); output == "" {
		t.Error("no output would delete the release's objects")
	}
}

func TestAPipeIsToldOfKubectlApply(t *testing.T) {
	call{env: for134, stdin: podWithEnvTwice}.run(t).exits(0, "a client-side kubectl apply over the old duplicates loses the entry")
}
