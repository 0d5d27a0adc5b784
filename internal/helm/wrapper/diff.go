package wrapper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
)

// The helm-diff plugin calls Helm for the stored manifest and for the next one. It is
// given chartshim as its Helm, which answers with what an upgrade would compare and store.

// diff runs the plugin, and then shows what those calls had to tell.
func diff(ctx context.Context, helm *exec.Helm, line exec.Line, args []string) error {
	defer helm.Close()
	told, err := helm.StandIn(!line.IsDryRun() || line.Value("dry-run", "") == "server")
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
	store, err := s.store()
	if err != nil {
		return err
	}
	rel, err := store.Read(ctx, operands[1])
	if err != nil {
		return err
	}
	record := rel.Last()
	if number, err := strconv.Atoi(s.line.Value("revision", "")); err == nil && number > 0 {
		record = rel.Get(number)
	}
	if record == nil {
		return s.helm.Show(ctx, s.line.Words())
	}
	readable, err := s.readable(record, upgrade.NoOperation)
	if err != nil {
		return err
	}
	if operands[0] == "hooks" {
		readable.Content.Manifest = ""
	} else {
		readable.Content.Hooks = nil
	}
	return writeManifests(s.helm.Stdout, readable.Content)
}

// showNext answers the plugin's `template` with a dry run of the upgrade. The plugin has put all values on the line.
func (s *session) showNext(ctx context.Context) error {
	s.line.Command = "upgrade"
	s.previews, s.previewsCRDs, s.validates = true, s.line.On("include-crds"), s.line.On("validate") || s.line.Value("dry-run", "") == "server"
	s.line = s.line.Without("validate is-upgrade include-crds api-versions kube-version dry-run").
		With(exec.Flag("install", "true"), exec.Flag("reset-values", "true"), exec.Flag("create-namespace", "true"))
	if err := s.helm.ReadVersion(ctx); err != nil {
		return err
	}
	s.line = s.helm.AsDryRun(s.line).Without("output").With(exec.Flag("output", "json"))
	return s.deploy(ctx)
}

// show prints what the upgrade would store, in place of running it.
func (d *deployment) show(ctx context.Context, line exec.Line, repaired *[]byte) error {
	output, err := d.helm.Ask(ctx, line.Words()...)
	content := exec.ReadContent(output)
	if _, failed := errors.AsType[*exec.QuietError](err); failed && *repaired != nil && (len(d.crds.Coming)+len(d.crds.Writes) > 0 || !d.validates) {
		d.Note("Helm's dry run failed, as it does where it lacks a CRD, so this diff is of the rendered text: it may show hooks and layout as changed")
		content, err = release.Content{Manifest: string(*repaired)}, nil
	}
	if err != nil {
		return err
	}
	if d.line.On("no-hooks") {
		content.Hooks = nil
	}
	if d.previewsCRDs {
		var crds strings.Builder
		for _, file := range d.crdFiles {
			fmt.Fprintf(&crds, "---\n# Source: %s\n%s\n", file.Name, file.Text)
		}
		content.Manifest = crds.String() + content.Manifest
	}
	return writeManifests(d.helm.Stdout, content)
}

// writeManifests prints as `helm get manifest` and then `helm get hooks` do.
func writeManifests(w io.Writer, content release.Content) error {
	var text bytes.Buffer
	if content.Manifest != "" {
		fmt.Fprintln(&text, content.Manifest)
	}
	for _, hook := range content.Hooks {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	_, err := text.WriteTo(w)
	return err
}
