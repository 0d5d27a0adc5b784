package upgrade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// giveUp is for a change that no kept value gets past the server. Whether the fault is the
// object's or only the change's shows in whether the server would take the object as new.
func (x *examination) giveUp(refusal *metav1.Status) error {
	asNew, err := x.askAsNew()
	switch {
	case err != nil:
		return err
	case asNew != nil && isMalformed(asNew):
		return x.refuse(asNew)
	case x.changes.definesKind(x.o), says(refusal, alreadyAllocated),
		asNew != nil && !says(refusal, "immutable", "forbidden", "not change", "cannot change", cannotPatch):
		return x.refuse(refusal)
	}
	fault := strings.Join(x.describe(x.withFieldsNamed(refusal)), "; ")
	if x.obstacle != "" {
		fault += "; " + x.obstacle
	}
	wayOut, err := x.replace(fault, asNew)
	if err != nil || wayOut == "" {
		return err
	}
	if x.Method == Patch {
		// Then no field is fixed: the patch has merged two lists badly.
		if byPut, err := x.askPut(x.o, x.asSent(x.o), x.now); err != nil {
			return err
		} else if byPut == nil {
			wayOut = "run this once with --force (Helm 4: --force-replace), or " + wayOut
		}
	}
	x.stopUnlessMigrated(liverules.ImmutableFieldName, fault+"; "+wayOut)
	return nil
}

// askAsNew returns why the server would refuse the chart's object once the live one is gone, or nil.
func (x *examination) askAsNew() (*metav1.Status, error) {
	goal := x.asSent(x.o)
	if x.o.is("Service") { // the live one holds these until then
		goal.Get("spec").DeleteFields(func(key string, value *tree.Node) bool {
			return (strings.HasPrefix(key, "clusterIP") || key == "healthCheckNodePort") && tree.Equal(value, x.now.root.Get("spec", key)) && value.Text() != "None"
		})
		held := x.now.root.All("spec.ports[].nodePort")
		for _, port := range goal.All("spec.ports[]") {
			if slices.ContainsFunc(held, func(n *tree.Node) bool { return tree.Equal(n, port.Get("nodePort")) }) {
				port.Delete("nodePort")
			}
		}
	}
	refusal, err := x.refusalOf(x.o.dryRun(create, goal.JSON()))
	if refusal != nil && (refusal.Reason == metav1.StatusReasonAlreadyExists || says(refusal, "exceeded quota", "does not support dry run")) {
		return nil, err
	}
	return refusal, err
}

// withFieldsNamed finds the fields behind a StatefulSet's refusal, which lists only those that may change.
func (x *examination) withFieldsNamed(refusal *metav1.Status) *metav1.Status {
	refusal = refusal.DeepCopy()
	if !x.o.is("StatefulSet") || refusal.Details == nil {
		return refusal
	}
	for i, cause := range refusal.Details.Causes {
		var changed []string
		for key, value := range x.now.root.Get("spec").Fields() {
			updated, old := x.goal.Get("spec", key), x.before.rootOf(x.o.ID).Get("spec", key)
			if !strings.Contains(cause.Message, "'"+key+"'") && !tree.Equal(updated, old) && (updated == nil || !states(updated, value) || old != nil) {
				changed = append(changed, "spec."+key)
			}
		}
		if x.goal.Get("spec", "volumeClaimTemplates").Len() > 0 && x.now.root.Get("spec", "volumeClaimTemplates") == nil {
			changed = append(changed, "spec.volumeClaimTemplates")
		}
		if cause.Field == "spec" && len(changed) > 0 {
			refusal.Details.Causes[i].Field, refusal.Details.Causes[i].Message = strings.Join(changed, ", "), "field is immutable"
		}
	}
	return refusal
}
