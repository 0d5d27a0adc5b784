package duplicates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// replaceObstacle says what a replace of o would harm, or is empty.
func (c Config) replaceObstacle(p *engine.Pass, o *engine.Object, options []string) string {
	switch {
	case slices.Contains(options, "Replace=false"):
		return "the object has the sync option Replace=false"
	case slices.Contains(options, "Force=true"):
		return "with its sync option Force=true a replace would delete the object"
	case !pods.IsWorkload(o.GroupKind()):
		return "a replace would erase what the cluster has filled in on this kind"
	case o.Kind == "Job" || o.Kind == "Pod":
		return "a " + o.Kind + " can be neither replaced nor changed in that field"
	}
	switch scaler := scalerOf(p, o); {
	case scaler != "":
		return "a replace would undo what " + scaler + " sets"
	case hasReplicas(o.Kind) && o.Root().Get("spec", "replicas").IsNull():
		return "a replace would reset replicas, which the manifest does not state"
	case o.Kind == "CronJob" && o.Root().Get("spec", "suspend").IsNull():
		return "a replace would reset suspend, which the manifest does not state"
	case c.tryDedupes(p, o).leftForPatch:
		return "a replace would be refused for the object's other duplicates"
	}
	return ""
}

// DigestAnnotation marks an object that the plugin has Argo CD replace.
const DigestAnnotation = "chartshim/manifest-digest"

// stampDigest makes every change of a manifest visible. A replace leaves no record
// of what was last applied, and without one Argo CD overlooks a field that was removed.
func stampDigest(root *tree.Node) {
	digest := sha256.Sum256([]byte(root.Fingerprint()))
	root.Get("metadata", "annotations").Set(DigestAnnotation, tree.String(fmt.Sprintf("%x", digest[:8])))
}

func hasReplicas(kind string) bool {
	return slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, kind)
}

// scaled names a workload, with its kind in lower case.
type scaled struct{ kind, name string }

// scaler is an object that scales a workload. Its namespace is empty where any may be meant.
type scaler struct{ namespace, title string }

// scalerOf names an object of the input that scales o, or is empty.
func scalerOf(p *engine.Pass, o *engine.Object) string {
	for _, s := range scalers.Of(p)[scaled{strings.ToLower(o.Kind), o.Name}] {
		if s.namespace == "" || o.Namespace == "" || s.namespace == o.Namespace {
			return s.title
		}
	}
	return ""
}

// scalers goes by the fields that name a target, not by kind, so that it knows
// autoscalers that it has never heard of.
var scalers = &engine.Survey[map[scaled][]scaler]{Learn: func(in engine.Input) map[scaled][]scaler {
	found := map[scaled][]scaler{}
	add := func(root *tree.Node, namespace, kind, name string) {
		target := scaled{strings.ToLower(kind), name}
		found[target] = append(found[target], scaler{namespace, root.Get("kind").Text() + "/" + root.Get("metadata", "name").Text()})
	}
	// The first is the HorizontalPodAutoscaler's and KEDA's, then come Flagger's and Argo Rollouts'.
	for _, field := range []string{"scaleTargetRef", "targetRef", "workloadRef"} {
		for root := range in.Objects(field) {
			ref := root.Get("spec", field)
			// KEDA implies the kind, and had other words for the name.
			if name := cmp.Or(ref.Get("name"), ref.Get("deploymentName"), ref.Get("deployment")); name != nil {
				namespace := cmp.Or(ref.Get("namespace"), root.Get("metadata", "namespace"))
				add(root, namespace.Text(), cmp.Or(ref.Get("kind").Text(), "Deployment"), name.Text())
			}
		}
	}
	// The cluster-proportional autoscalers are workloads, which are told --target=deployment/NAME.
	for root := range in.Objects("--target") {
		for _, container := range root.All("spec.template.spec.containers[]") {
			line := strings.Join(append(container.Get("command").Texts(), container.Get("args").Texts()...), " ")
			for _, match := range targetFlag().FindAllStringSubmatch(line, -1) {
				for target := range strings.SplitSeq(match[1], ",") {
					kind, name, _ := strings.Cut(strings.TrimSpace(target), "/")
					add(root, "", kind, name)
				}
			}
		}
	}
	return found
}}

// targetFlag takes the value after = or as the next word, also inside a shell script.
var targetFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--target[=\s]+["']?([\w./-]+(?:,\s*[\w./-]+)*)`) })
