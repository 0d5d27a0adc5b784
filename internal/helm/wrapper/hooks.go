package wrapper

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/transforms"
)

// Helm 3 gives no post-renderer its hooks. So, in the chart's copy, a hook's
// template moves to a partial, and a new one includes that and replaces the text
// that the rehearsal saw by its repair. Any other text fails the render: a hook
// that differs from run to run, by a random name or the time, is out of reach.

// hookRepair is a hook, with what the rules make of it.
type hookRepair struct {
	release.Hook
	result *transforms.Result
}

func (h hookRepair) isAmong(hooks []release.Hook) bool {
	return slices.ContainsFunc(hooks, func(other release.Hook) bool { return other.Manifest == h.Manifest })
}

// repairHooks repairs the hooks that are in reach, and refuses the run if one of
// the others would fail it.
func (d *deployment) repairHooks(ctx context.Context, rehearsal *rehearsal) error {
	operation := "install"
	if d.upgrading() {
		operation = "upgrade"
	}
	var hooks, repairable []hookRepair
	for _, hook := range rehearsal.Hooks {
		result, err := d.repairFile(hook.Path, []byte(hook.Manifest), d.Options)
		if err != nil {
			d.aside.Warnings = append(d.aside.Warnings, fmt.Sprintf("not repaired: %v", err))
			continue
		}
		hooks = append(hooks, hookRepair{hook, result})
		if slices.ContainsFunc(result.Findings, matters) {
			repairable = append(repairable, hookRepair{hook, result})
		}
	}
	reached, err := d.reachHooks(ctx, repairable)
	if err != nil {
		return err
	}

	var refused []string
	for _, hook := range hooks {
		inReach := slices.ContainsFunc(reached, func(other hookRepair) bool { return other.result == hook.result })
		for _, finding := range hook.result.Findings {
			if !inReach && matters(finding) {
				finding.Outcome = transforms.Unfixed
				finding.Message = "not repaired, since this hook is out of reach under Helm 3; under Helm 4: " + finding.Message
			}
			// A hook of a later operation is repaired in the stored revision when its time comes.
			if !repairs(finding) && d.unserved(finding) && hook.RunsOn(operation) {
				refused = append(refused, fmt.Sprintf("%s/%s (%s, in %s)", finding.Kind, finding.Name, finding.APIVersion, hook.Path))
			}
			d.aside.Findings = append(d.aside.Findings, finding)
		}
	}
	if len(refused) > 0 {
		_ = d.report(&d.aside) // the refusal says more than --fail-on would
		return fmt.Errorf("the release was not changed: the cluster does not serve the hook %s. Under Helm 3 a hook can be repaired only if it renders "+
			"the same every time. Use Helm 4, switch the hook off in the values, or pass --no-hooks", strings.Join(refused, ", "))
	}
	return nil
}

// reachHooks repairs what it can of some hooks in the copy, and returns those.
func (d *deployment) reachHooks(ctx context.Context, hooks []hookRepair) ([]hookRepair, error) {
	if len(hooks) == 0 {
		return nil, nil
	}
	// So that a hook with the time in it cannot render the same by luck.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	if ok, err := d.tryHooks(ctx, hooks); ok || err != nil {
		return hooks, err
	}
	again, err := d.rehearse(ctx, d.chart.named(d.chart.fetched(d.line)), d.upgrading())
	if err != nil {
		return nil, err
	}
	steady := slices.DeleteFunc(hooks, func(hook hookRepair) bool { return !hook.isAmong(again.Hooks) })
	if len(steady) == 0 {
		return nil, nil
	}
	if ok, err := d.tryHooks(ctx, steady); !ok {
		return nil, err
	}
	return steady, nil
}

// tryHooks edits the copy, and keeps the edits if it still renders.
func (d *deployment) tryHooks(ctx context.Context, hooks []hookRepair) (bool, error) {
	templates := map[*chart.Chart][]*chart.File{}
	eachChart(d.chart.load(), func(c *chart.Chart) {
		templates[c] = c.Templates
		c.Templates = replacingHooks(c.Templates, hooks)
	})
	if len(templates) == 0 {
		return false, nil
	}
	wasChanged := d.chart.changed
	d.chart.changed = true
	line, err := d.chart.edited(d.line)
	if err != nil {
		return false, err
	}
	again, err := d.rehearse(ctx, line, d.upgrading())
	if err != nil {
		return false, err
	}
	if again.failure == nil && !slices.ContainsFunc(hooks, func(hook hookRepair) bool { return hook.isAmong(again.Hooks) }) {
		return true, nil
	}
	for c, original := range templates {
		c.Templates = original
	}
	d.chart.changed = wasChanged
	return false, nil
}

// replacingHooks returns a chart's templates, with those that hold hooks wrapped.
// A subchart may run under several aliases, so each edit checks its full name.
func replacingHooks(templates []*chart.File, hooks []hookRepair) []*chart.File {
	var wrapped []*chart.File
	for _, template := range templates {
		var edits strings.Builder
		for _, hook := range hooks {
			if strings.HasSuffix(hook.Path, "/"+template.Name) {
				fmt.Fprintf(&edits, `{{- if eq .Template.Name %q }}
{{- $old := %q }}
{{- if not (contains $old $text) }}{{ fail "chartshim cannot repair this hook under Helm 3: it does not render the same every time" }}{{ end }}
{{- $text = replace $old %q $text }}
{{- end }}
`, hook.Path, hook.Manifest, hook.result.Stream)
			}
		}
		if edits.Len() == 0 {
			wrapped = append(wrapped, template)
			continue
		}
		partial := path.Join(path.Dir(template.Name), "_chartshim."+path.Base(template.Name))
		// Helm removes "<no value>" only from the finished text.
		text := fmt.Sprintf("{{- $text := include (print .Template.BasePath %q) . | replace \"<no value>\" \"\" }}\n%s{{- $text }}",
			strings.TrimPrefix(partial, "templates"), &edits)
		wrapped = append(wrapped, &chart.File{Name: partial, Data: template.Data}, &chart.File{Name: template.Name, Data: []byte(text)})
	}
	return wrapped
}
