// Package check examines the manifests and charts of a repository, and mends
// the manifests in place.
package check

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/diff"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Stdin is the path that stands for Options.Stdin, and stdinName what findings call it.
const Stdin, stdinName = "-", "stdin"

// Options say what to check for, and what to do about it.
type Options struct {
	Target *capabilities.Target
	Repair rules.Options
	Render render.Options
	// Exclude holds patterns of files and folders to pass over.
	Exclude []string
	// Fix writes the repairs of each manifest file back to it.
	Fix bool
	// Fetch lets the remote charts and missing dependencies be fetched.
	Fetch bool
	// FluxPatches counts a HelmRelease's own post-renderer among its file's repairs.
	FluxPatches bool
	// Plugin resolves an Application's settings as Argo CD's plugin does, and completes its options for the chart.
	Plugin func(*argocd.App, *confine.Files) (PluginSettings, error)

	Stdin io.Reader
	Warn  func(warning string)
	// Diff, if set, gets the patch of each manifest file that has repairs.
	Diff func(patch []byte) error
	// Progress, if set, is called before each file or chart.
	Progress func(done, total int)
}

// PluginSettings are what the plugin repairs one Application by.
type PluginSettings struct {
	Repair  rules.Options
	Accepts func(engine.Finding) bool
}

// Tally counts what a run examined.
type Tally struct {
	// Files counts manifest files, and Charts charts.
	Files, Charts int
	// Repairable counts the files that Fix rewrites, or would.
	Repairable int
	// InCharts counts the findings that a chart's templates are behind.
	InCharts int
	// Releases and Overlays count what was rendered and built as it is deployed, and Unchecked what could not be.
	Releases, Overlays, Unchecked int
	// InOverlays counts the findings that only an overlay's output has.
	InOverlays int
}

// checker is the state of one run.
type checker struct {
	Options
	// engine leaves out the user's patches, which no file may be rewritten with.
	engine   engine.Engine
	report   *report.Report
	tally    Tally
	usage    *usage
	excluded exclusions
	// matched names the user's patches that found an object, and unmatched holds
	// the findings of those that found none in some chart.
	matched   []string
	unmatched []report.Finding

	// held says, by real path, why an overlay keeps a file from being edited.
	held map[string]string
	// stdin can be called again.
	stdin func() ([]byte, error)
	// given has each input as it was given, by its real path.
	given map[string]string

	reader   *releases.Reader
	overlays []*site
	// unbuilt has the file of each overlay that does not build.
	unbuilt  map[string]bool
	releases []*release
	// rendered has every release by its key, also those that turn out not to be deployed.
	rendered map[string]*release
	// told has what was reported as not checked.
	told map[string]bool
}

// Run examines files, folders and charts, and adds what it finds to a report.
// What is wrong with one file is an error in there, and the run goes on.
func Run(ctx context.Context, paths []string, options Options, into *report.Report) (Tally, error) {
	excluded, err := newExclusions(options.Exclude)
	if err != nil {
		return Tally{}, err
	}
	c := &checker{Options: options, report: into, excluded: excluded, reader: releases.NewReader(ctx, options.Target, options.Render, options.Fetch),
		given: map[string]string{}, unbuilt: map[string]bool{}, rendered: map[string]*release{}, told: map[string]bool{}}
	defer c.reader.Close()
	c.stdin = sync.OnceValues(func() ([]byte, error) { return manifest.Read(stdinName, c.Stdin, c.limits()) })
	inputs := c.collect(paths)
	for _, in := range inputs {
		c.given[realPath(in.path)] = in.path
	}
	c.usage = usageOf(inputs)
	c.Repair.Schemas = c.Repair.Schemas.InstallingFrom(c.crdsAmong(inputs))
	c.engine = c.Repair.WithoutPatches().Engine(c.Target)
	c.findDeployed(ctx, inputs)
	c.held = c.guardBases(ctx, inputs)
	if c.FluxPatches {
		c.planFluxPatches()
	}
	for done, in := range inputs {
		if c.Progress != nil {
			c.Progress(done, len(inputs))
		}
		var patch []byte
		if in.chart {
			err = c.checkChart(ctx, in.path)
		} else {
			patch, err = c.checkFile(in)
		}
		if err != nil {
			c.fail(in.name(), err)
		} else if len(patch) > 0 {
			if err := c.Diff(patch); err != nil {
				return c.tally, err
			}
		}
	}
	for _, r := range c.releases {
		if r.chart == nil {
			continue
		}
		if err := c.checkRelease(r); err != nil {
			c.failObject(r.file, r.Ref, err)
		}
	}
	for _, o := range c.overlays {
		if err := c.checkOverlay(o); err != nil {
			c.fail(o.file, err)
		}
	}
	c.tellUnmatched()
	return c.tally, nil
}

func (c *checker) fail(path string, err error) {
	failure := report.ErrorFrom(err)
	if failure.File == "" {
		failure.File = path
	}
	if !slices.Contains(c.report.Errors, failure) {
		c.report.Errors = append(c.report.Errors, failure)
	}
}

// nameOf returns what findings call the file at a real path.
func (c *checker) nameOf(path string) string {
	return cmp.Or(c.given[path], patchPath(input{path: path}))
}

// checkFile returns the file's patch, where one was asked for.
func (c *checker) checkFile(in input) ([]byte, error) {
	use := c.usage.of(in.path)
	if use == asData {
		return nil, nil
	}
	data, err := c.read(in)
	if err != nil {
		return nil, safefile.Cause(err)
	}
	if in.path == Stdin && len(data) == 0 {
		c.Warn("stdin is empty: did the command before the pipe fail?")
	}
	if use == asPatch || kustomize.IsFile(in.path) || c.hasPatchDirective(data) {
		c.tally.Files++
		return nil, c.checkReferences(in.name(), data)
	}
	if releases.IsHelmfile(in.path) && releases.IsTemplated(data) {
		return nil, nil
	}
	if in.path != Stdin && c.isOtherData(in, data) {
		if in.named && !releases.IsHelmfile(in.path) {
			c.Warn(in.path + " holds no Kubernetes object, and was passed over")
		}
		return nil, nil
	}
	c.tally.Files++
	return c.repairFile(in, data)
}

func (c *checker) repairFile(in input, data []byte) ([]byte, error) {
	file := engine.File{Name: in.name(), Text: data}
	// The whole file stays, since the repairs of its objects may belong together.
	if reason := cmp.Or(c.whyNotToEdit(data), c.held[realPath(in.path)]); reason != "" {
		file.ReadOnly = byHand(reason)
	}
	result, err := c.engine.Repair(engine.Policy{Partial: true}, file)
	rewritten := c.rewritesIn(in)
	if err == nil && len(rewritten) > 0 && file.ReadOnly == nil {
		result.Stream, err = c.withFluxPatches(in.name(), result.Stream, rewritten)
	}
	if err != nil {
		return nil, err
	}
	told, err := c.withPatches(file, result)
	if err != nil {
		return nil, err
	}
	for _, warning := range told.Warnings {
		c.Warn(warning)
	}

	changed := !bytes.Equal(data, result.Stream)
	if changed && c.Fix {
		if err = safefile.Write(in.path, result.Stream); err != nil {
			changed, err = false, fmt.Errorf("cannot write the repairs: %w", safefile.Cause(err))
		}
	}
	for _, r := range rewritten {
		r.rewrite.saved = changed && c.Fix
	}
	for _, finding := range slices.SortedStableFunc(slices.Values(told.Told()), func(a, b engine.Finding) int { return a.Line - b.Line }) {
		written := changed && c.Fix && finding.Repaired()
		c.report.Add(report.Finding{Finding: finding, File: in.name(), Written: written})
		if changed && (c.Fix || c.Diff != nil) && finding.Repaired() && duplicates.OfList(finding) {
			c.Warn(applyTrap)
		}
	}
	if changed {
		c.tally.Repairable++
	}
	if !changed || c.Diff == nil {
		return nil, err
	}
	return diff.Unified(patchPath(in), data, result.Stream), nil
}

// byHand words a repair as what the user has to do.
func byHand(reason string) engine.Rewording {
	return func(repair string) string {
		return "this file is not edited, since " + reason + "; do by hand what the filter would have done: " + repair
	}
}

// applyTrap is https://github.com/kubernetes/kubernetes/issues/58477.
const applyTrap = "where a duplicate env name, port or other entry is live already, the first `kubectl apply` of its repair " +
	"deletes every copy: make that one change with `kubectl replace --save-config`"

func (c *checker) limits() manifest.Limits { return c.Repair.Limits }

func (c *checker) read(in input) ([]byte, error) {
	if in.path == Stdin {
		return c.stdin()
	}
	file, err := os.Open(in.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(in.path, file, c.limits())
}

// patchPath names a file as git apply needs it: from the working folder, and
// through no symbolic link.
func patchPath(in input) string {
	if in.path == Stdin {
		return stdinName
	}
	path, err := filepath.Rel(realPath("."), realPath(in.path))
	if err != nil {
		path = in.path
	}
	return filepath.ToSlash(path)
}
