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
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/redact"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/shaped"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// template repairs what `helm template` prints or writes. That reaches hooks and
// crds/, and spares the stream Helm 4's re-encoding.
func (s *session) template(ctx context.Context) error {
	if s.program.StandsIn() && len(s.line.Operands()) == 2 {
		return s.showNext(ctx)
	}
	validates := cli.NeedsCluster(s.line, s.program.Major)
	if err := s.chooseTemplateTarget(ctx, validates); err != nil {
		return err
	}
	s.Concerns(cmp.Or(s.namespace, s.givenNamespace(), "default") + "/" + s.releaseName())
	if s.target == nil {
		s.Note("nothing is repaired, since helm template asks no cluster: give it --kube-version, or set CHARTSHIM_FROM_CLUSTER=true")
		return s.program.Show(ctx, s.line.Words())
	}

	var output, complaints bytes.Buffer
	render := func(line exec.Line) error {
		output.Reset()
		complaints.Reset()
		return s.program.Run(ctx, line.Words(), &output, &complaints)
	}
	err := render(s.line)
	if err != nil && s.IgnoreKubeVersion && cli.RefusesKubeVersion(complaints.Bytes()) {
		if err = s.templateAnyKubeVersion(ctx); err != nil {
			return err
		}
		err = render(s.line)
	}
	if err != nil && validates {
		err = s.renderRepaired(ctx, render)
	}
	_, _ = io.WriteString(s.program.Stderr, redact.Message(string(cli.WithKubeVersionHint(complaints.Bytes())), nil)) // there is nowhere else to tell

	stream := output.Bytes()
	s.nameChart(stream)
	if err != nil {
		s.noteCause(ctx, complaints.Bytes())
	} else if err := s.adviseOnTemplate(ctx); err != nil {
		return err
	}
	switch {
	case err != nil:
		if _, fromHelm := errors.AsType[*exec.ExitError](err); fromHelm {
			_, _ = s.program.Stdout.Write(stream) // with --debug, what failed to parse
		}
	case s.line.Value("output-dir", "") != "":
		err = s.repairWritten(output.String())
	default:
		stream, err = s.repairPrinted(stream)
	}
	if err == nil {
		_, err = s.program.Stdout.Write(stream)
	}
	return err
}

// nameChart tells the patches which release and chart Helm has rendered.
func (s *session) nameChart(output []byte) {
	options := &s.Options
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
func (s *session) templateAnyKubeVersion(ctx context.Context) error {
	if err := s.program.ReadVersion(ctx); err != nil {
		return err
	}
	chart, err := chartcopy.Fetch(ctx, s.program, s.line)
	if err != nil {
		return err
	}
	var found engine.Result
	if found.Findings, err = cli.PassKubeVersion(chart, s.target, s.Options); err != nil {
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
		var kubeconfig []byte
		if kubeconfig, err = s.startProxy(cluster.Interception{}); kubeconfig != nil {
			s.line, _, err = s.program.UseKubeconfig(s.line, kubeconfig)
		}
	case given != "":
		if s.target, err = s.Offline(ctx, given); err == nil {
			s.target = s.target.WithAPIVersions(strings.Split(strings.Join(s.line.Values("api-versions"), ","), ",")...)
		}
	case s.FromCluster:
		err = s.connect(ctx)
	default:
		s.target, err = s.Offline(ctx, "")
	}
	if err != nil || s.target == nil {
		return err
	}
	if s.client != nil {
		s.Options.Schemas.Cluster, s.Options.Admission.Namespace = s.client.CRDFinder(ctx), s.namespace
		s.Options.Admission.RefusedIDs = plan.RefusedIDs(snapshot.New(ctx, snapshot.Of(s.client, nil)), s.target, s.namespace)
	}
	// Without --validate, Helm 3 asks the cluster for neither.
	if !s.line.On("validate") {
		s.line = s.line.Without("kube-version").With(cli.CapabilityFlags(s.target, s.KeepKubeVersion)...)
	}
	return nil
}

// renderRepaired renders with a post-renderer, for a cluster that refused the chart as it is.
func (s *session) renderRepaired(ctx context.Context, render func(exec.Line) error) error {
	if err := s.program.ReadVersion(ctx); err != nil {
		return err
	}
	return s.program.PostRendered(ctx, s.line, func(stream []byte) ([]byte, error) {
		// The patches apply once, to what Helm prints.
		result, err := s.Options.WithoutPatches().Engine(s.target).Repair(engine.Policy{}, engine.File{Name: action.StreamName, Text: stream})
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
	result, err := s.Options.Engine(s.target).Repair(policy, engine.File{Name: action.StreamName, Text: stream})
	if err != nil {
		return nil, err
	}
	if s.program.StandInLog() != "" { // the diff plugin compares it with a stored manifest
		result.Stream = shaped.Of(result).Stamp(result.Stream, s.Options.Limits)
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
	results, err := s.Options.Engine(s.target).Run(engine.Policy{}, files...)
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
