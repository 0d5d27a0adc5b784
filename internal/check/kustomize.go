package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// checkReferences examines a kustomization or a patch. Neither is edited, but
// where one names an API that is gone, it stops matching once its base is
// repaired, and for a patch's target kustomize says nothing of that.
func (c *checker) checkReferences(file string, data []byte) error {
	stream, err := manifest.Split(file, data, c.limits())
	if err != nil {
		return err
	}
	for _, document := range stream.Documents {
		draft, err := document.Parse()
		if err != nil {
			return err
		}
		c.checkReference(file, draft.Root, draft.Line)
		root := draft.Root
		for _, field := range []string{
			"patches[].target", "patchesJson6902[].target", "vars[].objref",
			"replacements[].source", "replacements[].targets[].select", "replacements[].targets[].reject[]",
			"target", "source", "targets[].select", "[].source", "[].targets[].select",
		} {
			for _, selector := range root.All(field) {
				c.checkReference(file, selector, draft.Line)
			}
		}
		for _, inline := range slices.Concat(root.All("patches[].patch"), root.All("patchesStrategicMerge[]")) {
			if patch, err := manifest.Open(file, []byte(inline.Text())); err == nil {
				c.checkReference(file, patch.Root, func(*tree.Node) int { return draft.Line(inline) })
			}
		}
	}
	return nil
}

// checkReference reports a patch or a selector that names a removed API.
func (c *checker) checkReference(file string, ref *tree.Node, lineOf func(*tree.Node) int) {
	at := cmp.Or(ref.Key("apiVersion"), ref.Key("version"), ref.Key("group"))
	if at == nil || !c.Repair.Runs(apis.VersionName) || engine.SkipsOf(ref).Covers(apis.VersionName) {
		return
	}
	kind, group, version := ref.Get("kind").Text(), ref.Get("group").Text(), ref.Get("version").Text()
	if apiVersion := ref.Get("apiVersion").Text(); apiVersion != "" {
		group, version = lifecycle.SplitAPIVersion(apiVersion)
	}
	// A selector may leave out the group or the version.
	matching := slices.DeleteFunc(lifecycle.Versions(kind), func(apiVersion string) bool {
		g, v := lifecycle.SplitAPIVersion(apiVersion)
		return group != "" && g != group || version != "" && v != version
	})
	serves := func(apiVersion string) bool { return c.Target.Serves(apiVersion, kind) }
	if len(matching) == 0 || slices.ContainsFunc(matching, serves) {
		return
	}
	advice := "it has no successor there"
	if versions := lifecycle.Versions(kind); slices.ContainsFunc(versions, serves) {
		advice = "change this by hand to fit " + versions[slices.IndexFunc(versions, serves)] + ", or it no longer matches once its base is repaired"
	}
	named := path.Join(group, version)
	c.report.Findings = append(c.report.Findings, report.Finding{File: file, Finding: engine.Finding{
		Rule: apis.VersionName, Outcome: engine.Unfixed, Line: lineOf(at),
		Ref:     engine.Ref{APIVersion: named, Kind: kind, Name: cmp.Or(ref.Get("metadata", "name"), ref.Get("name")).Text()},
		Message: fmt.Sprintf("this patch or selector names %s, which 1.%d does not serve: %s", named, c.Target.Minor(), advice),
	}})
}
