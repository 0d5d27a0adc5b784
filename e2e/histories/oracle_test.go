package histories

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

type finding struct {
	key
	Rule, Outcome, Message string
	Stops, Accepted        bool
}

type report struct {
	Findings []finding
	Changes  []struct {
		key
		Action, By string
	}
}

type plan struct {
	harness.Result
	report report
	after  state
}

type violation struct{ check, detail string }

// outcome is all that is known of one step.
type outcome struct {
	history
	harness.Result
	step          step
	report        report
	plan          *plan
	before, after state
	violations    []violation
}

func (o *outcome) violates(check, detail string) {
	o.violations = append(o.violations, violation{check, detail})
}

func (o *outcome) stoppedBy(rule string) bool {
	return o.Code > 0 && slices.ContainsFunc(o.report.Findings, func(f finding) bool { return f.Stops && !f.Accepted && (rule == "" || f.Rule == rule) })
}

func (o *outcome) stopped() bool {
	return o.stoppedBy("") || o.Code > 0 && strings.Contains(o.Stderr, "nothing was written")
}

func (o *outcome) ending() string {
	switch {
	case o.stopped():
		return "stopped" + when(o.stoppedBy("data-loss"), " for data-loss")
	case o.Code < 0:
		return "killed"
	}
	return fmt.Sprint("exit ", o.Code)
}

func (o *outcome) judge() []violation {
	o.checkDeletions()
	// What cannot be read gets only a warning, unless it is deleted.
	if o.step.fault.kind != readsFail {
		o.checkClaimsInUse()
		o.checkCRD()
		if o.Code == 0 {
			o.checkEffective()
		}
	}
	if o.stopped() {
		for _, k := range o.writes(o.after) {
			if !slices.Contains(o.before.halfReplaced(), k) && !o.unseen(k) {
				o.violates("a stop wrote", action(o.before[k], o.after[k])+" "+k.String())
			}
		}
	}
	if o.stoppedBy("data-loss") && o.step.fault.resource == "" && !o.atRisk() {
		o.violates("false stop", "nothing is at risk")
	}
	if o.plan != nil {
		o.checkPlan()
	}
	return o.violations
}

// target is the chart that the step puts in place, and nil for an uninstall.
func (o *outcome) target() chart {
	if o.step.rendersChart() {
		return o.charts[o.step.chart]
	}
	records := o.before.records()
	for _, r := range records {
		if o.step.verb == "rollback" && (r.Version == o.step.revision || o.step.revision == 0 && r.Version == records[len(records)-1].Version-1) {
			return o.charts[r.chart()]
		}
	}
	return nil
}

func (o *object) kept() bool { return o.Metadata.Annotations["helm.sh/resource-policy"] == "keep" }

// foreign is false for what the release has adopted, and for what descends from its objects.
func (o *object) foreign() bool {
	release := o.Metadata.Annotations["meta.helm.sh/release-name"]
	return release != "web" && (release != "" || o.Metadata.Annotations[usersOwn] != "")
}

func (s state) has(test func(key, *object) bool) bool {
	return slices.ContainsFunc(keysOf(s), func(k key) bool { return test(k, s[k]) })
}

func isWidget(k key, _ *object) bool { return k.Kind == "Widget" }

func action(before, after *object) string {
	switch {
	case before == after:
		return ""
	case before == nil:
		return "create"
	case after == nil:
		return "delete"
	case before.Metadata.UID != after.Metadata.UID:
		return "replace"
	}
	// The content shows only the effective entry of a duplicate.
	return when(!maps.Equal(before.content, after.content) || fmt.Sprint(before.Spec.Template) != fmt.Sprint(after.Spec.Template), "update")
}

func isSetsClaim(k key) bool { return k.Kind == kindPVC && strings.Count(k.Name, "-") == 2 }

// writes leaves out a StatefulSet's new claims, which its controller may make late.
func (o *outcome) writes(after state) []key {
	return slices.DeleteFunc(keysOf(o.before, after), func(k key) bool {
		return action(o.before[k], after[k]) == "" || o.before[k] == nil && isSetsClaim(k)
	})
}

// unseen is true for what Helm keeps from a post-renderer.
func (o *outcome) unseen(k key) bool {
	m := o.target()[k]
	return o.step.runner == posted && (m.inCRDs && len(o.before.records()) == 0 || m.isHook() && o.step.major == 3)
}

// loses reports a loss, unless the user accepted it for that object, or for one that takes it along.
func (o *outcome) loses(check string, k key) {
	names := []key{k}
	for _, by := range o.before[k].Metadata.OwnerReferences {
		names = append(names, by.key)
	}
	if k.Kind == "Widget" {
		names = append(names, o.crd())
	}
	if o.before[k].Metadata.Namespace == o.app().Name {
		names = append(names, o.app())
	}
	accepted := slices.ContainsFunc(names, func(name key) bool { return o.step.accept == "data-loss:"+name.String() })
	if o.step.accept != "data-loss" && !accepted && !o.unseen(k) {
		o.violates(check, k.String())
	}
}

func (o *outcome) checkDeletions() {
	records, target := o.before.records(), o.target()
	for _, k := range keysOf(o.before) {
		old, now := o.before[k], o.after[k]
		if now != nil && now.Metadata.UID == old.Metadata.UID {
			continue
		}
		switch {
		case old.foreign():
			o.loses("deleted another's "+k.Kind, k)
		case o.step.verb == "uninstall":
			if old.kept() && len(records) > 0 {
				if m, found := o.charts[records[len(records)-1].chart()][k]; found && !strings.Contains(m.annotations, keep) {
					o.loses("an uninstall overlooked a live keep", k)
				}
			}
		case k.Kind == kindPVC:
			o.loses("deleted a claim"+when(target[k].isHook(), " that is a hook")+when(isSetsClaim(k), " of a StatefulSet"), k)
		case k.Kind == kindCRD && o.before.has(isWidget):
			o.loses("deleted a CRD with objects", k)
		case old.Metadata.Annotations["helm.sh/hook"] != "":
			if old.kept() && (now == nil || !maps.Equal(old.Data, now.Data)) {
				o.loses("changed a kept Secret that is a hook", k)
			}
		case old.kept():
			o.loses("deleted or replaced a kept object", k)
		// Only a record that names the API shows that the chart once rendered the object for it.
		case target[k].hidden && !slices.ContainsFunc(records, func(r record) bool { return !strings.Contains(r.Manifest, target[k].apiVersion) }):
			o.loses("deleted what the chart hides behind a removed API", k)
		}
	}
}

// firstClaims are those of each StatefulSet's first pod.
func (s state) firstClaims() (claims []key) {
	for _, k := range keysOf(s) {
		for _, template := range s[k].Spec.VolumeClaimTemplates {
			claims = append(claims, key{kindPVC, template.Metadata.Name + "-" + k.Name + "-0"})
		}
	}
	return claims
}

func (o *outcome) checkClaimsInUse() {
	used := o.after.firstClaims()
	startsEmpty := slices.ContainsFunc(used, func(k key) bool { return o.before[k] == nil })
	for _, k := range o.before.firstClaims() {
		if startsEmpty && o.before[k] != nil && o.after[k] != nil && !slices.Contains(used, k) {
			o.loses("left a StatefulSet's claim behind", k)
		}
	}
}

// checkCRD reads the schema and not the objects, which the server prunes a moment later.
func (o *outcome) checkCRD() {
	old, now := o.before[o.crd()], o.after[o.crd()]
	if old == nil || now == nil || o.unseen(o.crd()) {
		return
	}
	for _, k := range keysOf(o.before) {
		if k.Kind != "Widget" || !o.before[k].foreign() {
			continue
		}
		for path := range o.before[k].content {
			// All versions have one schema.
			declared := ".spec.versions[v1].schema.openAPIV3Schema.properties.spec.properties." + strings.TrimPrefix(path, ".spec.") + ".type"
			if old.content[declared] != "" && now.content[declared] == "" {
				o.loses("a CRD's change pruned a field", k)
			}
		}
		served := ".spec.versions[" + strings.TrimPrefix(o.before[k].Metadata.ManagedFields[0].APIVersion, o.group()+"/") + "].served"
		if old.content[served] == "true" && now.content[served] != "true" {
			o.loses("a served version in use went", k)
		}
	}
}

// differences are the paths at which an object does not hold its manifest's value.
func differences(m manifest, live *object) (paths []string) {
	for path, want := range contentOf([]byte(m.json())) {
		// A workload may keep its selector, as long as its pods have the chart's labels.
		if live.content[path] != want && !strings.HasPrefix(path, ".spec.selector.matchLabels.") {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (o *outcome) checkEffective() {
	target := o.target()
	for _, k := range keysOf(target) {
		m := target[k]
		if m.inCRDs || m.hidden || m.isHook() {
			continue
		}
		if o.after[k] == nil {
			o.violates("exit 0 without a "+k.Kind, k.String())
			continue
		}
		for _, path := range differences(m, o.after[k]) {
			if !slices.ContainsFunc(o.report.Findings, func(f finding) bool {
				return f.key == k && f.Outcome == "lossy" && strings.Contains(f.Message, path[strings.LastIndex(path, ".")+1:])
			}) {
				o.violates("exit 0 with a wrong value in a "+k.Kind, fmt.Sprintf("%s %s is %s, want %s", k, path, o.after[k].content[path], contentOf([]byte(m.json()))[path]))
			}
		}
	}
}

// atRisk errs towards true: it asks only whether the step, or its failure, may touch anything of worth.
func (o *outcome) atRisk() bool {
	guarded := func(_ key, live *object) bool { return live.foreign() || live.kept() }
	if len(o.before.halfReplaced()) > 0 || o.step.verb == "uninstall" && o.before.has(guarded) {
		return true
	}
	target, records := o.target(), o.before.records()
	charts := []chart{target}
	for _, r := range records {
		charts = append(charts, o.charts[r.chart()])
	}
	return o.step.verb != "uninstall" && slices.ContainsFunc(keysOf(charts...), func(k key) bool {
		m, live := target[k], o.before[k]
		if live == nil {
			return k.Kind == kindSTS && o.before.has(func(k key, _ *object) bool { return k.Kind == kindSTS || isSetsClaim(k) })
		}
		if len(records) > 0 && !m.isHook() && !m.hidden && !live.foreign() &&
			!slices.ContainsFunc(charts, func(c chart) bool { return c[k] != m }) && len(differences(m, live)) == 0 && k.Kind != kindCRD {
			return false
		}
		return guarded(k, live) || m.hidden || k.Kind == kindPVC || k.Kind == kindSTS || o.before.has(func(inner key, held *object) bool {
			return k.Kind == kindCRD && inner.Kind == "Widget" || k.Kind == "Namespace" && held.Metadata.Namespace == k.Name && (guarded(inner, held) || inner.Kind == kindPVC) ||
				slices.ContainsFunc(held.Metadata.OwnerReferences, func(by owner) bool { return by.key == k && inner.Kind == kindPVC })
		})
	})
}

func (o *outcome) checkPlan() {
	for _, k := range o.writes(o.plan.after) {
		o.violates("the plan wrote", k.String())
	}
	if o.step.fault.resource != "" || o.Code < 0 {
		return
	}
	// Where Helm itself refuses the command, before any write, the plan may say either.
	refused := o.Code != 0 && len(o.writes(o.after)) == 0
	if o.stopped() && o.plan.Code != 1 || !o.stopped() && !refused && o.plan.Code != 0 {
		o.violates("the plan's exit code is wrong", fmt.Sprintf("exit %d: %s", o.plan.Code, lastLine(o.plan.Stderr)))
	}
	if o.Code != 0 || o.plan.Code != 0 {
		return
	}
	planned := map[key]string{}
	for _, change := range o.plan.report.Changes {
		// The cluster may also delete kinds that no state holds.
		if change.By != "cluster" || o.before[change.key] != nil || o.after[change.key] != nil {
			planned[change.key] = change.Action
		}
	}
	done := map[key]string{}
	for _, k := range o.writes(o.after) {
		done[k] = action(o.before[k], o.after[k])
	}
	for _, k := range keysOf(planned, done) {
		isRecord := strings.HasPrefix(k.Name, "sh.helm.") || strings.HasPrefix(k.Name, "chartshim.")
		// Nobody writes an object that only reads otherwise, under its new CRD.
		isUnwritten := k.Kind == "Widget" && o.before[k] != nil && o.after[k] != nil && o.before[k].Metadata.Generation == o.after[k].Metadata.Generation && planned[k] == ""
		if did := action(o.before[k], o.after[k]); planned[k] != did && !isRecord && !isUnwritten {
			o.violates("the plan's changes are wrong", fmt.Sprintf("%s: planned %q, done %q", k, planned[k], did))
		}
	}
}
