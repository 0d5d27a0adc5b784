package wrapper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/transforms"
)

// template repairs what `helm template` prints or writes. That reaches hooks and
// crds/, and spares the stream Helm 4's re-encoding.
func (s *session) template(ctx context.Context) error {
	validates := s.line.on("validate") || s.line.value("dry-run", "") == "server"
	if err := s.chooseTemplateTarget(ctx, validates); err != nil {
		return err
	}
	if s.target == nil {
		s.Note("nothing is repaired, since helm template asks no cluster: give it --kube-version, or set CHARTSHIM_FROM_CLUSTER=true")
		return s.helm.show(ctx, s.line.words())
	}

	var output, complaints bytes.Buffer
	render := func(line commandLine) error {
		output.Reset()
		complaints.Reset()
		return s.helm.run(ctx, line.words(), &output, &complaints)
	}
	err := render(s.line)
	if err != nil && validates {
		err = s.renderRepaired(ctx, render)
	}
	_, _ = s.helm.Stderr.Write(complaints.Bytes()) // there is nowhere else to tell

	stream := output.Bytes()
	switch {
	case err != nil:
		if _, fromHelm := errors.AsType[*ExitError](err); fromHelm {
			_, _ = s.helm.Stdout.Write(stream) // with --debug, what failed to parse
		}
	case s.line.value("output-dir", "") != "":
		err = s.repairWritten(output.String())
	default:
		stream, err = s.repairPrinted(stream)
	}
	if err == nil {
		_, err = s.helm.Stdout.Write(stream)
	}
	return err
}

// chooseTemplateTarget sets the target, if there is one, and has Helm render for it.
func (s *session) chooseTemplateTarget(ctx context.Context, validates bool) (err error) {
	given := s.line.value("kube-version", "")
	switch {
	case validates:
		if err := s.connect(ctx); err != nil {
			return err
		}
		if _, err := s.detour(ctx, nil); err != nil {
			return err
		}
	case given != "":
		if s.target, err = capabilities.ForVersion(given); err == nil {
			s.target = s.target.WithAPIVersions(strings.Split(strings.Join(s.line.values("api-versions"), ","), ",")...)
			err = s.report(&transforms.Result{Warnings: s.target.Warnings()})
		}
	case s.FromCluster:
		err = s.connect(ctx)
	default:
		s.target, err = s.Offline(ctx)
	}
	if err != nil || s.target == nil {
		return err
	}
	version := s.target.KubeVersion()
	if s.KeepKubeVersion {
		version = s.target.ServerVersion()
	}
	// Without --validate, Helm 3 asks the cluster for neither.
	if !s.line.on("validate") {
		s.line = s.line.without("kube-version").with(flag("kube-version", version), flag("api-versions", strings.Join(s.target.APIVersions(), ",")))
	}
	return nil
}

// renderRepaired renders with a post-renderer, for a cluster that refused the chart as it is.
func (s *session) renderRepaired(ctx context.Context, render func(commandLine) error) error {
	if err := s.helm.readVersion(ctx); err != nil {
		return err
	}
	return s.postRendered(ctx, s.line, func(stream []byte) ([]byte, error) {
		result, err := s.repairChart(stream, exceptions{})
		if err != nil {
			return nil, err
		}
		// The rest are found again in what Helm prints.
		result.Findings = slices.DeleteFunc(result.Findings, func(f transforms.Finding) bool { return !repairs(f) })
		return result.Stream, s.report(result)
	}, render)
}

func (s *session) repairPrinted(output []byte) ([]byte, error) {
	progress, stream := cutProgress(output)
	options := s.Options
	options.Name, options.Partial = chartStream, len(s.line.values("show-only")) > 0
	result, err := s.repair(stream, options, exceptions{})
	if err != nil {
		return nil, err
	}
	return slices.Concat(progress, result.Stream), s.report(result)
}

// cutProgress splits off what Helm prints ahead of the stream, on a pull or a dependency
// update. Helm's stream opens with "---"; a post-renderer's may open with an object.
func cutProgress(output []byte) (progress, stream []byte) {
	end := 0
	for line := range bytes.Lines(output) {
		if bytes.Contains(line, []byte("apiVersion")) {
			return nil, output
		}
		if bytes.HasPrefix(line, []byte("---")) {
			break
		}
		end += len(line)
	}
	return output[:end], output[end:]
}

// repairWritten repairs the files that Helm says it wrote, or none of them.
func (s *session) repairWritten(output string) error {
	var all transforms.Result
	repaired := map[string][]byte{}
	for line := range strings.Lines(output) {
		path, wrote := strings.CutPrefix(strings.TrimSpace(line), "wrote ")
		if _, seen := repaired[path]; !wrote || seen {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		result, err := s.repairFile(path, text, s.Options)
		if err != nil {
			return err
		}
		repaired[path] = result.Stream
		all.Findings, all.Warnings = append(all.Findings, result.Findings...), append(all.Warnings, result.Warnings...)
	}
	if err := s.report(&all); err != nil {
		return err
	}
	for path, text := range repaired {
		if err := safefile.Write(path, text); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, safefile.Cause(err))
		}
	}
	return nil
}
