package duplicates

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates/kubeenv"
)

// Env leaves one env entry a name.
func Env(config Config) engine.Rule {
	return engine.Rule{
		Name:    EnvName,
		Summary: "Leaves one env entry for each name, and keeps every value that the process sees",
		Doc: "Server-side apply refuses a container that lists an env name twice. This rule keeps the effective value, and writes out any " +
			"[`$(NAME)` reference](duplicates.md#env) that would then read another.\n\n" +
			"The merge changes the object's spec, so it rolls a workload's pods. It can also change an existing SparkApplication, whose " +
			"job then stops and runs again.",
		Link:           "https://github.com/kubernetes/kubernetes/issues/58477",
		RefusedByApply: true,
		RollsPods:      true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: example.com/web:1.0
      env:
        - name: HOST
          value: old.example.com
        - name: URL
          value: http://$(HOST)/
        - name: HOST
          value: new.example.com
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			var sync argoSync
			config.envDedupes(p, o, func(d dedupe) { config.apply(p, o, d, &sync) })
		},
	}
}

func (c Config) envDedupes(p *engine.Pass, o *engine.Object, found func(dedupe)) {
	nameOf := unlessSpared(c, envName)
	for name, container := range c.Pods.Containers(p, o) {
		if repeats(container.Get("env"), nameOf) {
			found(readEnv(name, container, c.KeepFirstEnv, nameOf).dedupe())
		}
	}
}

func envName(item *tree.Node) (string, bool) {
	name := item.Get("name").Text()
	return name, name != ""
}

// envList is the env of a container that repeats a name.
type envList struct {
	of        string
	container *tree.Node
	keepFirst []string
	nameOf    func(*tree.Node) (string, bool)
	// copies has the items of each name.
	copies map[string][]*tree.Node
	// items are those that count, and entries is the same for the evaluator.
	items   []*tree.Node
	entries []kubeenv.Entry
}

func readEnv(containerName string, container *tree.Node, keepFirst []string, nameOf func(*tree.Node) (string, bool)) *envList {
	l := &envList{of: pods.OfContainer(containerName), container: container, keepFirst: keepFirst, nameOf: nameOf, copies: map[string][]*tree.Node{}}
	for _, item := range container.Get("env").Items() {
		name, named := nameOf(item)
		if !named {
			continue
		}
		l.copies[name] = append(l.copies[name], item)
		if len(l.copies[name]) == 1 || !slices.Contains(keepFirst, name) {
			l.items = append(l.items, item)
			l.entries = append(l.entries, kubeenv.EntryOf(item))
		}
	}
	return l
}

func (l *envList) dedupe() dedupe {
	for i, item := range l.items {
		if value := item.Get("value"); value != nil && !value.IsScalar() {
			return l.refusal(l.entries[i].Name, "the value of "+l.entries[i].Name+" is not text: quote it")
		}
	}
	var probes []string
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		probes = append(probes, l.container.Get(probe, "exec", "command").Texts()...)
	}
	survivors, obstacle := kubeenv.Dedupe(l.entries, probes)
	if obstacle != nil {
		return l.refusal(obstacle.Name, explainObstacle(obstacle))
	}
	return dedupe{notes: l.notes(survivors), apply: func() { l.apply(survivors) }, storage: storedTwice}
}

func explainObstacle(o *kubeenv.Obstacle) string {
	switch o.Cause {
	case kubeenv.Fallback:
		return fmt.Sprintf("%s falls back on an earlier entry when its optional source is missing: keep one of them in the chart's values", o.Name)
	case kubeenv.HiddenValue:
		return fmt.Sprintf("%s reads an earlier %s, whose value only the cluster knows: give that entry a name of its own", o.Name, o.Reads)
	case kubeenv.Probed:
		return fmt.Sprintf("%s would have to be rewritten, and an exec probe uses its text as written: rename the entry that it reads", o.Name)
	default:
		return fmt.Sprintf("%s reads an earlier %s that is too long to write out: give that entry a name of its own", o.Name, o.Reads)
	}
}

// refusal reports each repeated name, starting with the one at fault.
func (l *envList) refusal(culprit, why string) dedupe {
	var d dedupe
	remedy := fmt.Sprintf("the list was left as it is, because %.700s", why)
	for i, entry := range l.entries {
		if copies := l.copies[entry.Name]; len(copies) > 1 && copies[0] == l.items[i] {
			n := note{copies[1], l.fault(entry.Name), remedy}
			if entry.Name == culprit {
				d.notes = slices.Insert(d.notes, 0, n)
			} else {
				d.notes = append(d.notes, n)
			}
		}
	}
	return d
}

func (l *envList) fault(name string) string {
	return fmt.Sprintf("env %s%s is set %s", name, l.of, times(len(l.copies[name])))
}

func (l *envList) notes(survivors []kubeenv.Survivor) []note {
	surviving := map[string]bool{}
	for _, s := range survivors {
		if s.Edit == kubeenv.NewSource {
			s.Entry = s.Lender
		}
		if entry := l.entries[s.Entry]; !entry.Optional {
			surviving[entry.Source] = true
		}
	}
	var notes []note
	for _, s := range survivors {
		name := l.entries[s.Entry].Name
		edit := [...]string{
			kubeenv.NewValue:  "wrote out what its references read",
			kubeenv.NewSource: "gave it the valueFrom that its reference read",
		}[s.Edit]
		copies := l.copies[name]
		if len(copies) == 1 {
			if edit != "" {
				notes = append(notes, note{copies[0], "env " + name + l.of + " reads a variable that is set more than once", edit})
			}
			continue
		}
		remedy := "kept one entry, with the effective value"
		if slices.Contains(l.keepFirst, name) {
			remedy = "kept the first entry, as configured"
		}
		if edit != "" {
			remedy += ", and " + edit
		}
		if slices.ContainsFunc(copies, func(item *tree.Node) bool { return awaitsKey(item) && !surviving[kubeenv.EntryOf(item).Source] }) {
			remedy += "; a dropped entry was a required reference, which no longer has to exist for the container to start"
		}
		notes = append(notes, note{copies[1], l.fault(name), remedy})
	}
	return notes
}

// awaitsKey reports whether an entry stops its container while its key is missing.
func awaitsKey(item *tree.Node) bool {
	return slices.ContainsFunc([]string{"secretKeyRef", "configMapKeyRef", "fileKeyRef"}, func(kind string) bool {
		source := item.Get("valueFrom", kind)
		return source != nil && !source.Get("optional").IsTrue()
	})
}

func (l *envList) apply(survivors []kubeenv.Survivor) {
	standsAt := make(map[*tree.Node]*tree.Node, len(survivors))
	for _, s := range survivors {
		item := l.items[s.Entry]
		standsAt[l.items[s.Place]] = item
		switch s.Edit {
		case kubeenv.NewValue:
			item.Get("value").SetText(s.Value)
		case kubeenv.NewSource:
			item.PutAfter("value", tree.F("valueFrom", l.items[s.Lender].Get("valueFrom").Clone()))
			item.Delete("value")
		case kubeenv.Unedited:
		}
	}
	env := l.container.Get("env")
	items := env.Items()
	for i, item := range items {
		if _, named := l.nameOf(item); named {
			items[i] = standsAt[item]
		}
	}
	env.SetItems(items) // which passes over nil
}
