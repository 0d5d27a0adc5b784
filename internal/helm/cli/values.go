package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/helm/unstablevalue"
	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules/advice"
)

func (c *command) Advise(ctx context.Context, rendered *action.Rendered, changes []*change.Change, thorough bool) (*engine.Result, error) {
	result, err := c.unstableValues(ctx, rendered, changes, thorough)
	if err != nil || !c.Options.AdvisesIf(thorough, advice.UnusedValueName) {
		return result, err
	}
	result.Add(c.unusedValues(ctx))
	return result, nil
}

func notChecked(rule, why string) *engine.Result {
	return &engine.Result{Warnings: []string{rule + " was not checked, since " + why}}
}

func (c *command) unusedValues(ctx context.Context) *engine.Result {
	loaded := c.chart.Loaded()
	if loaded == nil {
		return notChecked(advice.UnusedValueName, "chartshim cannot read the chart")
	}
	local, isAll := c.localValues()
	values, err := local.Read(ctx, c.program.Major)
	if isAll = isAll && err == nil; c.dry != nil && (!isAll || c.Upgrading && c.line.TakesStoredValues()) {
		effective := c.values(ctx)
		isAll = c.dry.Name != "" && (effective == nil || json.Unmarshal(effective, &values.Effective) == nil)
	}
	if !isAll {
		return notChecked(advice.UnusedValueName, "only Helm can read some of the values")
	}
	return &engine.Result{Advice: unusedvalue.Find(loaded, values)}
}

// localValues leaves out what is behind a URL, which may take Helm's plugins or credentials.
func (c *command) localValues() (values render.Values, isAll bool) {
	isAll = true
	local := func(arguments []string) []string {
		return slices.DeleteFunc(arguments, func(argument string) bool {
			isRemote := strings.Contains(argument, "://")
			isAll = isAll && !isRemote
			return isRemote || argument == ""
		})
	}
	values = render.Values{
		Files: local(strings.Split(strings.Join(c.line.Values("values"), ","), ",")), SetFile: local(c.line.Values("set-file")),
		SetJSON: c.line.Values("set-json"), Set: c.line.Values("set"), SetString: c.line.Values("set-string"), SetLiteral: c.line.Values("set-literal"),
	}
	return values, isAll
}

func (c *command) unstableValues(ctx context.Context, rendered *action.Rendered, changes []*change.Change, thorough bool) (*engine.Result, error) {
	// These dry runs answer no lookup, so they make up what the real run would keep.
	isBlind := DryRunOf(c.line) == action.ClientDryRun || !c.program.AtLeast(3, 13)
	var secrets []unstablevalue.Secret
	for _, one := range changes {
		if one.Is("Secret") && one.Before != nil && one.After != nil && (!isBlind || one.Source != "" && !c.chart.ReadsCluster(one.Source)) {
			secrets = append(secrets, unstablevalue.Secret{Object: one.Object, Live: one.Before.Root})
		}
	}
	if len(secrets) == 0 || !c.Options.Advises(advice.UnstableValueName) {
		return &engine.Result{}, nil
	}
	findings, err := unstablevalue.Find(secrets, unstablevalue.Source{
		Chart: c.chart.Loaded(), Parser: object.Parser{Namespace: c.Namespace, Limits: c.Options.Limits}, Thorough: thorough,
		Rendered: (&exec.DryRun{Manifest: rendered.Stream, Hooks: rendered.Hooks}).Manifests(),
		Render:   func(set []string) ([]byte, error) { return c.renderAgain(ctx, set) },
	})
	if _, failed := errors.AsType[*exec.QuietError](err); failed {
		return notChecked(advice.UnstableValueName, "Helm failed to render the chart a second time"), nil
	}
	for i := range findings {
		findings[i].Message = c.keepingValues(findings[i].Message)
	}
	return &engine.Result{Advice: findings}, err
}

// renderAgain returns the objects and the hooks, with further arguments of --set-string.
func (c *command) renderAgain(ctx context.Context, set []string) ([]byte, error) {
	line := c.chart.Fetched(c.line).Without("dependency-update hide-secret")
	if len(set) > 0 {
		if c.takesStoredUnasked() {
			line = line.With(exec.Flag("reset-then-reuse-values", "true"))
		}
		line = line.With(exec.Flag("set-string", strings.Join(set, ",")))
	}
	dry, err := c.program.DryRun(ctx, line, withhold)
	if err == nil && dry.FailedToMerge() {
		dry, err = c.program.DryRunAsWritten(ctx, line)
	}
	switch {
	case err != nil:
		return nil, err
	case !dry.Rendered:
		return nil, dry.Failure
	}
	dry.Manifest = string(dry.Stream)
	return dry.Manifests(), nil
}
