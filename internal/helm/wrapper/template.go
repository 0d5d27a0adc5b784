package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/redact"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/live"
)

// template repairs what `helm template` prints or writes. That reaches hooks and
// crds/, and spares the stream Helm 4's re-encoding.
func (s *session) template(ctx context.Context) error {
	if s.helm.StandsIn() && len(s.line.Operands()) == 2 {
		return s.showNext(ctx)
	}
	validates := s.line.On("validate") || s.line.Value("dry-run", "") == "server"
	if err := s.chooseTemplateTarget(ctx, validates); err != nil {
		return err
	}
	s.Concerns(cmp.Or(s.repairer.Namespace, s.givenNamespace(), "default") + "/" + s.releaseName())
	if s.repairer.Target == nil {
		s.Note("nothing is repaired, since helm template asks no cluster: give it --kube-version, or set CHARTSHIM_FROM_CLUSTER=true")
		return s.helm.Show(ctx, s.line.Words())
	}

	// Helm renders, so the chart itself is never seen.
	reach := rules.Reach{Cluster: s.client != nil, Also: []string{live.KubeVersionName}}
	if note := s.Options.NotRun(reach); note != "" {
		s.Note(note)
	}

	var output, complaints bytes.Buffer
	render := func(line exec.Line) error {
		output.Reset()
		complaints.Reset()
		return s.helm.Run(ctx, line.Words(), &output, &complaints)
	}
	err := render(s.line)
	if err != nil && s.IgnoreKubeVersion && refusesKubeVersion(complaints.Bytes()) {
		if err = s.templateAnyKubeVersion(ctx, complaints.Bytes()); err != nil {
			return err
		}
		err = render(s.line)
	}
	if err != nil && validates {
		err = s.renderRepaired(ctx, render)
	}
	_, _ = io.WriteString(s.helm.Stderr, redact.Message(string(withKubeVersionHint(complaints.Bytes())), nil)) // there is nowhere else to tell

	stream := output.Bytes()
	s.nameChart(stream)
	switch {
	case err != nil:
		if _, fromHelm := errors.AsType[*exec.ExitError](err); fromHelm {
			_, _ = s.helm.Stdout.Write(stream) // with --debug, what failed to parse
		}
	case s.line.Value("output-dir", "") != "":
		err = s.repairWritten(output.String())
	default:
		stream, err = s.repairPrinted(stream)
	}
	if err == nil {
		_, err = s.helm.Stdout.Write(stream)
	}
	return err
}

// nameChart tells the patches which release and chart Helm has rendered.
func (s *session) nameChart(output []byte) {
	options := &s.repairer.Options
	if operands := s.line.Operands(); len(operands) > 1 {
		options.Release = operands[0]
	}
	if match := chartInOutput.FindSubmatch(output); match != nil {
		options.Chart = string(match[1])
	}
}

// chartInOutput finds the chart's name in the path of a template that Helm printed or wrote.
var chartInOutput = regexp.MustCompile(`(?m)^(?:# Source: |wrote .*?)([^/\\\s]+)[/\\](?:templates|charts|crds)[/\\]`)

// templateAnyKubeVersion makes the line name a copy of the chart that has no kubeVersion.
func (s *session) templateAnyKubeVersion(ctx context.Context, complaint []byte) error {
	if err := s.helm.ReadVersion(ctx); err != nil {
		return err
	}
	chart, err := chartcopy.Fetch(ctx, s.helm, s.line)
	if err != nil {
		return err
	}
	var found engine.Result
	if _, err := s.passKubeVersion(chart, complaint, &found); err != nil {
		return err
	}
	s.line = chart.Fetched(s.line)
	return s.report(&found)
}

// chooseTemplateTarget sets the target, if there is one, and has Helm render for it.
func (s *session) chooseTemplateTarget(ctx context.Context, validates bool) (err error) {
	given := s.line.Value("kube-version", "")
	switch {
	case validates:
		if err := s.connect(ctx); err != nil {
			return err
		}
		if _, err := s.startProxy(ctx, nil); err != nil {
			return err
		}
	case given != "":
		if s.repairer.Target, err = s.Offline(ctx, given); err == nil {
			s.repairer.Target = s.repairer.Target.WithAPIVersions(strings.Split(strings.Join(s.line.Values("api-versions"), ","), ",")...)
		}
	case s.FromCluster:
		err = s.connect(ctx)
	default:
		s.repairer.Target, err = s.Offline(ctx, "")
	}
	if err != nil || s.repairer.Target == nil {
		return err
	}
	// Without --validate, Helm 3 asks the cluster for neither.
	if !s.line.On("validate") {
		s.line = s.line.Without("kube-version").With(s.capabilityFlags()...)
	}
	return nil
}

// capabilityFlags show the target to a Helm that asks no cluster.
func (s *session) capabilityFlags() []exec.Argument {
	version := s.repairer.Target.KubeVersion()
	if s.KeepKubeVersion {
		version = s.repairer.Target.ServerVersion()
	}
	flags := []exec.Argument{exec.Flag("kube-version", version)}
	// Linux takes no argument above 128 KiB.
	const apisInAFlag = 200
	for apis := range slices.Chunk(s.repairer.Target.APIVersions(), apisInAFlag) {
		flags = append(flags, exec.Flag("api-versions", strings.Join(apis, ",")))
	}
	return flags
}

// renderRepaired renders with a post-renderer, for a cluster that refused the chart as it is.
func (s *session) renderRepaired(ctx context.Context, render func(exec.Line) error) error {
	if err := s.helm.ReadVersion(ctx); err != nil {
		return err
	}
	return s.helm.PostRendered(ctx, s.line, func(stream []byte) ([]byte, error) {
		unpatched := s.repairer // the patches apply once, to what Helm prints
		unpatched.Options = unpatched.Options.WithoutPatches()
		result, err := unpatched.Chart(stream)
		if err != nil {
			return nil, err
		}
		// The rest are found again in what Helm prints.
		result.Findings = slices.DeleteFunc(result.Findings, func(f engine.Finding) bool { return !f.Repaired() })
		result.Advice = nil
		return result.Stream, s.report(result)
	}, render)
}

func (s *session) repairPrinted(output []byte) ([]byte, error) {
	progress, stream := cutProgress(output)
	policy := engine.Policy{Partial: len(s.line.Values("show-only")) > 0}
	result, err := s.repairer.Options.Engine(s.repairer.Target).Repair(policy, engine.File{Name: exec.StreamName, Text: stream})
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

// repairWritten repairs the files that Helm says it wrote, together, or none of them.
func (s *session) repairWritten(output string) error {
	var files []engine.File
	for line := range strings.Lines(output) {
		path, wrote := strings.CutPrefix(strings.TrimSpace(line), "wrote ")
		if !wrote || slices.ContainsFunc(files, func(f engine.File) bool { return f.Name == path }) {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		files = append(files, engine.File{Name: path, Source: path, Text: text})
	}
	results, err := s.repairer.Options.Engine(s.repairer.Target).Run(engine.Policy{}, files...)
	if err != nil {
		return err
	}
	for i := range results {
		if err := s.report(&results[i]); err != nil && i == len(results)-1 {
			return err // which counts the findings of all
		}
	}
	for i, file := range files {
		if err := safefile.Write(file.Name, results[i].Stream); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.Name, safefile.Cause(err))
		}
	}
	return nil
}
