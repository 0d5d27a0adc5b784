package wrapper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// The helm-diff plugin calls Helm for the stored manifest and for the next one. It is
// given chartshim as its Helm, which answers with what an upgrade would compare and store.

// diff runs the plugin, and then shows what those calls had to tell.
func diff(ctx context.Context, helm *exec.Helm, line exec.Line, args []string) error {
	defer helm.Close()
	told, err := helm.StandIn(cli.DryRunOf(line) != action.ClientDryRun)
	if err != nil {
		return err
	}
	err = helm.Show(ctx, args)
	_, _ = helm.Findings.Write(told()) // there is nowhere else to tell
	return err
}

// showStored answers the plugin's `get manifest` and `get hooks`.
func (s *session) showStored(ctx context.Context) error {
	operands := s.line.Operands()
	if err := s.connect(ctx); err != nil {
		return err
	}
	number, _ := strconv.Atoi(s.line.Value("revision", "")) // Helm tells of a bad one
	r, err := s.readRelease(ctx, action.Action{Operation: action.Read, Release: object.Release{Name: operands[1]}, Revision: number, DryRun: action.ClientDryRun})
	if err != nil {
		return err
	}
	if len(r.History) == 0 || number != 0 && r.History.Get(number) == nil {
		return s.program.Show(ctx, s.line.Words())
	}
	p, err := plan.Build(r.Input, r.cluster)
	if err != nil {
		return err
	}
	if operands[0] == "hooks" {
		return writeManifests(s.program.Stdout, release.Content{Hooks: p.Hooks})
	}
	return writeManifests(s.program.Stdout, release.Content{Manifest: string(p.Stream)})
}

// showNext answers the plugin's `template` with a dry run of the upgrade.
func (s *session) showNext(ctx context.Context) error {
	s.previews, s.previewsCRDs, s.validates = true, s.line.On("include-crds"), s.line.On("validate") || cli.DryRunOf(s.line) == action.ServerDryRun
	s.line = cli.AsUpgrade(s.line)
	if err := s.program.ReadVersion(ctx); err != nil {
		return err
	}
	s.line = s.program.AsDryRun(s.line)
	return s.deploy(ctx)
}

// showPreview prints what the upgrade would store, in place of running it.
func (s *session) showPreview(ctx context.Context, r *run, p *plan.Plan, repair exec.Filter) error {
	content, err := s.helm.Preview(ctx, repair)
	bringsCRDs := slices.ContainsFunc(p.Changes, func(c *change.Change) bool { return c.Is(object.CRD) && !c.Deletes() })
	if _, failed := errors.AsType[*exec.QuietError](err); failed && (bringsCRDs || !s.validates) {
		s.Note("Helm's dry run failed, as it does where it lacks a CRD, so this diff is of the rendered text: it may show hooks and layout as changed")
		content, err = release.Content{Manifest: string(p.Stream)}, nil
	}
	if err != nil {
		return err
	}
	if r.NoHooks {
		content.Hooks = nil
	}
	if s.previewsCRDs {
		var crds strings.Builder
		for _, file := range p.CRDs {
			fmt.Fprintf(&crds, "---\n# Source: %s\n%s\n", file.Path, file.Text)
		}
		content.Manifest = crds.String() + content.Manifest
	}
	return writeManifests(s.program.Stdout, content)
}

// writeManifests prints as `helm get manifest` and then `helm get hooks` do.
func writeManifests(w io.Writer, content release.Content) error {
	stated, err := change.WithoutKeeping(content.Manifest)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if stated != "" {
		fmt.Fprintln(&text, stated)
	}
	for _, hook := range content.Hooks {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	_, err = text.WriteTo(w)
	return err
}
