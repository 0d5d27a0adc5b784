package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/release"
)

const (
	twice    = "[{name: A, value: first}, {name: A, value: last}]"
	once     = "[{name: A, value: last}]"
	optional = "[{name: A, value: first}, {name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]"
)

func workload(kind, env string) string {
	apiVersion := map[string]string{"Deployment": "apps/v1", "Job": "batch/v1"}[kind]
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, env: %s}]}}}}\n", apiVersion, kind, env)
}

func deployment(env string) string { return workload("Deployment", env) }

func revision(number int, manifest string, hooks ...release.Hook) *Revision {
	return &Revision{Number: number, Content: release.Content{Manifest: manifest, Hooks: hooks}}
}

// upgradeOf is the step from a release's only revision.
func upgradeOf(stored, next string) Step {
	return Step{Operation: Upgrade, From: revision(1, stored), Applied: []Revision{*revision(1, stored)}, Next: []byte(next)}
}

func (s Step) with(change func(*Step)) Step {
	change(&s)
	return s
}

// planCase is a step, what the cluster holds, and what must come of it.
type planCase struct {
	name, kubeVersion string
	step              Step
	live              []string
	// earlier is the manifest of a superseded revision.
	earlier string
	// want has a line for each finding and write, or the error.
	want string
}

func (c planCase) answer(q Question) Answer {
	if q.Verb == history {
		return Answer{Revisions: []Revision{*revision(0, c.earlier)}}
	}
	if q.Verb != get {
		return Answer{}
	}
	for _, text := range c.live {
		if strings.Contains(text, "kind: "+q.Kind+", metadata: {name: "+q.Name) {
			return Answer{Body: must(yaml.YAMLToJSON([]byte(text)))}
		}
	}
	return Answer{}
}

func (c planCase) plan() (*Plan, error) {
	step := c.step
	if c.kubeVersion == "" {
		c.kubeVersion = "1.34"
	}
	step.Target, step.Namespace, step.Release = must(capabilities.ForVersion(c.kubeVersion)), "prod", "app"
	snapshot := NewSnapshot()
	for p := step.planner(snapshot); ; {
		plan, open, err := p.round()
		if len(open) == 0 {
			return plan, err
		}
		for _, q := range open {
			snapshot.answers[q] = c.answer(q)
		}
	}
}

func runPlanCases(t *testing.T, cases []planCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			plan, err := c.plan()
			if err != nil {
				if c.want == "" || !strings.Contains("error: "+err.Error(), c.want) {
					t.Errorf("got the error %v\nwant %s", err, c.want)
				}
				return
			}
			var lines []string
			for _, f := range slices.Concat(plan.Repairs.Findings, plan.Live.Findings) {
				lines = append(lines, fmt.Sprintf("%s %s", f.Rule, f.Outcome))
			}
			for _, write := range plan.Writes {
				lines = append(lines, write.String())
			}
			for _, write := range plan.LateWrites {
				lines = append(lines, "late: "+write.String())
			}
			if got := strings.Join(lines, "\n"); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

const (
	dedupeLive   = "dedupe the live Deployment/web, which rolls its pods"
	dedupeRecord = "repair revision 1 (duplicate-env: Deployment/web)"
)

func TestPlanOfDuplicates(t *testing.T) {
	marked := strings.Replace(deployment(twice), "{name: web}", "{name: web, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: prod}}", 1)
	runPlanCases(t, []planCase{
		{name: "a sound chart", step: upgradeOf(deployment(once), deployment(once)), live: []string{deployment(once)}},
		{
			name: "the chart still has them", step: upgradeOf(deployment(twice), deployment(twice)), live: []string{deployment(twice)},
			want: "duplicate-env fixed\n" + dedupeRecord + "\nlate: " + dedupeLive,
		},
		{
			name: "the chart was fixed", step: upgradeOf(deployment(twice), deployment(once)), live: []string{deployment(twice)},
			want: dedupeRecord + "\n" + dedupeLive,
		},
		{
			name: "a run died after the record", live: []string{deployment(twice)},
			step: upgradeOf(deployment(twice), deployment(once)).with(func(s *Step) { s.From = revision(1, deployment(once)) }),
			want: dedupeLive,
		},
		{name: "the object is gone", step: upgradeOf(deployment(twice), deployment(once)), want: dedupeRecord},
		{name: "the chart drops the object", step: upgradeOf(deployment(twice), ""), live: []string{deployment(twice)}},
		{
			name: "a Job cannot change", step: upgradeOf(workload("Job", twice), workload("Job", twice)), live: []string{workload("Job", twice)},
			want: "duplicate-env unfixed",
		},
		{
			name: "a patch would delete what cannot be merged", step: upgradeOf(deployment(optional), deployment(once)), live: []string{deployment(optional)},
			want: "immutable-field unfixed",
		},
		{
			name: "a PUT would not", live: []string{deployment(optional)},
			step: upgradeOf(deployment(optional), deployment(once)).with(func(s *Step) { s.Method = Put }),
		},
		{
			name: "an install adopts the release's own object", step: Step{Operation: Install, Next: []byte(deployment(twice))}, live: []string{marked},
			want: "duplicate-env fixed\nlate: " + dedupeLive,
		},
	})
}

// managed returns an object with these entries of managedFields.
func managed(object string, entries ...string) string {
	return strings.Replace(object, "{name: web", "{name: web, resourceVersion: '7', managedFields: ["+strings.Join(entries, ", ")+"]", 1)
}

func manager(name, operation, fields string) string {
	return fmt.Sprintf("{manager: %s, operation: %s, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: %s}", name, operation, fields)
}

func ofContainer(fields string) string {
	return `{"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"web"}': ` + fields + "}}}}}"
}

func TestOnlyTheReleasesOwnEntriesAreMerged(t *testing.T) {
	env := func(values string) string {
		var entries []string
		for _, value := range strings.Fields(values) {
			entries = append(entries, fmt.Sprintf("{name: %s, value: %s}", value[:1], value[1:]))
		}
		return deployment("[" + strings.Join(entries, ", ") + "]")
	}
	helm := manager("helm", "Update", ofContainer("{}"))
	owning := func(name string) string {
		return manager("operator", "Update", ofContainer(`{"f:env": {'k:{"name":"`+name+`"}': {}}}`))
	}
	for _, c := range []struct{ name, stored, live, want string }{
		{"an override of another key", "Aold Bchart Anew", managed(env("Aold Bchart Anew Bover"), helm, owning("B")), "Bchart Anew Bover"},
		{"an override of the same key", "Aold Anew", managed(env("Aold Anew Aover"), helm, owning("A")), "Anew Aover"},
		{"an entry put first", "Aold Anew", managed(env("Aunder Aold Anew"), helm, owning("A")), "Aunder Anew"},
		{"an entry changed by another", "Aold Anew", managed(env("Aold Aover"), helm, owning("A")), ""},
		{"a key that the chart lacks", "Anew", managed(env("Anew Cone Ctwo"), helm), ""},
		{"an override whose key Helm has written since", "Anew", managed(env("Anew Aover"), helm), ""},
		{"the same, beside the release's duplicate", "Aold Anew", managed(env("Aold Anew Aover"), helm), "Anew Aover"},
		{"what plain Helm left of an earlier revision", "Anew", managed(env("Anew Astale"), owning("A")), "Astale"},
		{"another's entry reads a shadowed one", "Aold Anew", managed(env("Aold O$(A) Anew"), helm, owning("O")), ""},
		{"no record shows it", "Anew", managed(env("Aold Anew"), helm), "Anew"},
		{"no field sets, and the chart's value in force", "Anew", env("Aold Anew"), "Anew"},
		{"no field sets, and another value in force", "Anew", env("Anew Aover"), ""},
	} {
		plan := must(planCase{step: upgradeOf(env(c.stored), env(c.stored)), live: []string{c.live}, earlier: env("Aold Astale")}.plan())
		var got []string
		for _, write := range slices.Concat(plan.Writes, plan.LateWrites) {
			if edit, ok := write.(*Edit); ok {
				patch := must(edit.patch(must(parseLive(edit.ID, must(yaml.YAMLToJSON([]byte(c.live)))))))
				for _, entry := range must(parseLive(edit.ID, patch)).root.All("spec.template.spec.containers[].env[]") {
					got = append(got, entry.Get("name").Text()+entry.Get("value").Text())
				}
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: the patch leaves %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPlanOfStoredRevisions(t *testing.T) {
	const (
		policy  = "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: web}}\n"
		oldRole = "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: web}}\n"
		newRole = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}}\n"
	)
	ingress := func(apiVersion string) string {
		return "{apiVersion: " + apiVersion + ", kind: Ingress, metadata: {name: web}, spec: {rules: [{host: a}]}}\n"
	}
	hook := release.Hook{Path: "hook.yaml", Manifest: oldRole, Events: []string{"pre-rollback"}}
	runPlanCases(t, []planCase{
		{name: "a removed API", step: upgradeOf(oldRole, newRole), want: "repair revision 1 (api-version: Role/web)"},
		{name: "a record that comes out empty", step: upgradeOf(policy, newRole), want: "repair revision 1 (removed-kind: PodSecurityPolicy/web)"},
		{name: "a hook that will not run", step: upgradeOf(newRole, newRole).with(func(s *Step) { s.From = revision(1, newRole, hook) })},
		{
			name: "a hook that a failure would run", want: "repair revision 1 (api-version: Role/web)",
			step: upgradeOf(newRole, newRole).with(func(s *Step) { s.From = revision(1, newRole, hook); s.Fallback = s.From }),
		},
		{
			name: "the chart leaves a group that is still served", kubeVersion: "1.21",
			step: upgradeOf(ingress("extensions/v1beta1"), ingress("networking.k8s.io/v1")), want: "repair revision 1 (api-version: Ingress/web)",
		},
		{
			name: "the chart goes back to that group", kubeVersion: "1.21",
			step: upgradeOf(ingress("networking.k8s.io/v1"), ingress("extensions/v1beta1")), want: "api-version fixed",
		},
		{
			name: "a rollback repairs both revisions",
			step: Step{Operation: Rollback, From: revision(2, oldRole), To: revision(1, oldRole), Next: []byte(oldRole)},
			want: "api-version fixed\nrepair revision 2 (api-version: Role/web)\nrepair revision 1 (api-version: Role/web)",
		},
	})
}
