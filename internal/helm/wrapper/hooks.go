package wrapper

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// hookRepair is one of Helm 3's hooks, which no post-renderer is given, with what the rules make of it.
type hookRepair struct {
	release.Hook
	result *engine.Result
}

func (h hookRepair) isAmong(hooks []release.Hook) bool {
	return slices.ContainsFunc(hooks, func(other release.Hook) bool { return other.Manifest == h.Manifest })
}

// repairHooks repairs the hooks that are in reach, and refuses the run if one of
// the others would fail it.
func (d *deployment) repairHooks(ctx context.Context, dry *exec.DryRun) error {
	var hooks, repairable []hookRepair
	for _, hook := range dry.Hooks {
		result, err := d.repairer.File(hook.Path, []byte(hook.Manifest), nil)
		if err != nil {
			d.outside.Warnings = append(d.outside.Warnings, fmt.Sprintf("not repaired: %v", err))
			continue
		}
		hooks = append(hooks, hookRepair{hook, result})
		if upgrade.Changes(result) && !becomesOrdinary(result.Stream) {
			repairable = append(repairable, hookRepair{hook, result})
		}
	}
	reached, err := d.reachHooks(ctx, repairable)
	if err != nil {
		return err
	}

	var refused []string
	for _, hook := range hooks {
		if !slices.ContainsFunc(reached, func(other hookRepair) bool { return other.result == hook.result }) {
			if hook.result, err = d.repairer.File(hook.Path, []byte(hook.Manifest), outOfReach); err != nil {
				return err
			}
		}
		for _, finding := range hook.result.Findings {
			// A hook of a later operation is repaired in the stored revision when its time comes.
			if d.repairer.Unserved(finding) && hook.RunsOn(string(d.operation())) && !d.line.On("no-hooks") {
				refused = append(refused, fmt.Sprintf("%s/%s (%s, in %s)", finding.Kind, finding.Name, finding.APIVersion, hook.Path))
			}
		}
		d.outside.Add(hook.result)
		d.repairer.Matched = append(d.repairer.Matched, hook.result.Matched()...)
	}
	if len(refused) > 0 {
		_ = d.report(&d.outside) // the refusal says more than --fail-on would
		return fmt.Errorf("the release was not changed: the cluster does not serve the hook %s. Under Helm 3 a hook can be repaired only if it renders "+
			"the same every time. Use Helm 4, switch the hook off in the values, or pass --no-hooks", strings.Join(refused, ", "))
	}
	return nil
}

// becomesOrdinary reports whether a patch has made a hook an ordinary object, which the post-renderer would patch again.
func becomesOrdinary(hook []byte) bool {
	return bytes.Contains(hook, []byte("kind")) && !hookAnnotation().Match(hook)
}

var hookAnnotation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(engine.HelmHookAnnotation) + `["']?\s*:`)
})

// outOfReach is the exception for a hook that cannot be edited. Helm collapses its repeated keys by itself.
func outOfReach(engine.Ref) engine.Exception {
	return engine.Exception{
		Withheld: slices.DeleteFunc(rules.Names(), func(rule string) bool { return rule == duplicates.KeyName }),
		Instead: func(repair string) string {
			return "not repaired, since this hook is out of reach under Helm 3; under Helm 4: " + repair
		},
	}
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
	again, err := d.helm.DryRun(ctx, d.chart.Named(d.chart.Fetched(d.line)), withhold)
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
	var repairs []chartcopy.HookRepair
	for _, hook := range hooks {
		repairs = append(repairs, chartcopy.HookRepair{Path: hook.Path, Old: hook.Manifest, New: string(hook.result.Stream)})
	}
	undo := d.chart.RepairHooks(repairs)
	if undo == nil {
		return false, nil
	}
	line, err := d.chart.Edited(d.line)
	if err != nil {
		return false, err
	}
	again, err := d.helm.DryRun(ctx, line, withhold)
	if err != nil {
		return false, err
	}
	if again.Failure == nil && !slices.ContainsFunc(hooks, func(hook hookRepair) bool { return hook.isAmong(again.Hooks) }) {
		return true, nil
	}
	undo()
	return false, nil
}
