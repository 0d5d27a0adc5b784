package checks

import (
	"strings"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/shell"
)

// These write the commands in messages, so that they can be pasted: each goes to the run's own cluster.

// WithWrapper is the fix wherever a repair needs a write that this mode does not make. It never
// rebuilds the user's line: a shortened one would reset values.
func (r *Run) WithWrapper() string {
	return "run the same command as `chartshim helm " + string(r.Operation) + "`, without the post-renderer, to finish the job"
}

func (r *Run) kubectl(arguments, namespace string) string {
	return "kubectl " + arguments + flags("--namespace", namespace, "--context", r.KubeContext, "--kubeconfig", r.Kubeconfig)
}

func (r *Run) helm(arguments string) string {
	return "chartshim helm " + arguments + flags("--namespace", r.Release.Namespace, "--kube-context", r.KubeContext, "--kubeconfig", r.Kubeconfig)
}

// flags takes names and values in turn, and leaves out those that have no value.
func flags(pairs ...string) (words string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			words += " " + pairs[i] + " " + shell.Quote(pairs[i+1])
		}
	}
	return words
}

// resourceName is what kubectl calls an object.
func resourceName(o *object.Object) string {
	return shell.Quote(strings.TrimSuffix(strings.ToLower(o.Kind)+"."+o.Group, ".") + "/" + o.Name)
}
