// Package krm speaks the protocol of a kustomize function:
// https://github.com/kubernetes-sigs/kustomize/blob/master/cmd/config/docs/api-conventions/functions-spec.md
package krm

import (
	"bytes"
	"cmp"
	"sort"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
)

// Request is a ResourceList that chartshim was given.
type Request struct {
	Config *config.Config

	name   string
	limits manifest.Limits
	// items are in the order of their lines.
	items []item
}

// item is where an object is in the request, and in the user's files.
type item struct {
	line        int
	path, index string
}

// Read returns the request that a stream is, or nil for any other stream. One
// that does not parse is another stream, whose repair will name the fault.
func Read(name string, stream []byte, limits manifest.Limits) (*Request, error) {
	if !bytes.Contains(stream, []byte(".kubernetes.io")) || !bytes.Contains(stream, []byte("ResourceList")) {
		return nil, nil
	}
	list := openList(name, stream, limits)
	if list == nil {
		return nil, nil
	}
	settings, err := config.ParseFunction(name, list.Root.Get("functionConfig"), list.Line)
	if err != nil {
		return nil, err
	}
	request := &Request{Config: settings, name: name, limits: limits}
	for _, object := range list.Root.All("items[]") {
		annotations := object.Get("metadata", "annotations")
		annotation := func(key string) string {
			return cmp.Or(annotations.Get("internal.config.kubernetes.io/"+key), annotations.Get("config.kubernetes.io/"+key)).Text()
		}
		request.items = append(request.items, item{list.Line(object), annotation("path"), annotation("index")})
	}
	return request, nil
}

// openList returns a stream's first document, if that is a ResourceList.
func openList(name string, data []byte, limits manifest.Limits) *manifest.Draft {
	stream, err := manifest.Split(name, data, limits)
	if err != nil {
		return nil
	}
	for _, document := range stream.Documents {
		draft, err := document.Skim()
		switch {
		case err != nil:
			return nil
		case draft.Root == nil:
			continue
		case draft.Root.Get("kind").Text() == "ResourceList" && strings.HasPrefix(draft.Root.Get("apiVersion").Text(), "config.kubernetes.io/"):
			return draft
		}
		break
	}
	return nil
}

// Answer adds a result for each finding, patch, piece of advice and warning to the repaired ResourceList.
func (r *Request) Answer(repaired []byte, told *report.Report) ([]byte, error) {
	findings := told.Told()
	if len(findings)+len(told.Warnings) == 0 {
		return repaired, nil
	}
	// Repairs may have taken the list past the size that the request was held to.
	limits := r.limits
	limits.StreamBytes, limits.DocumentBytes = 2*len(repaired), 2*len(repaired)
	list := openList(r.name, repaired, limits)
	if list == nil {
		return nil, &manifest.Error{File: r.name, Cause: "the repaired ResourceList cannot be read back"}
	}
	if !list.Root.Get("results").IsList() {
		list.Root.Set("results", tree.List())
	}
	results := list.Root.Get("results")
	for _, finding := range findings {
		results.Append(r.result(finding))
	}
	for _, warning := range told.Warnings {
		results.Append(tree.Map(tree.F("message", escaped(warning)), tree.F("severity", escaped("warning"))))
	}
	return list.Bytes()
}

// result is never an error: that would call the run failed, which is up to --fail-on.
func (r *Request) result(f report.Finding) *tree.Node {
	severity := "info"
	if (f.Outcome == engine.Lossy || f.Outcome == engine.Unfixed) && !f.Accepted {
		severity = "warning"
	}
	var object *tree.Node
	if f.Line > 0 { // a patch that matches nothing has no object
		object = tree.Map(
			tree.F("apiVersion", escaped(f.APIVersion)), tree.F("kind", escaped(f.Kind)),
			tree.F("name", escaped(f.Name)), tree.F("namespace", escaped(f.Namespace)),
		)
	}
	return tree.Map(
		tree.F("message", escaped(f.Rule+": "+string(f.Outcome)+": "+f.Message)),
		tree.F("severity", escaped(severity)),
		tree.F("resourceRef", object),
		tree.F("file", r.fileAt(f.Line)),
		tree.F("tags", tree.Map(tree.F("rule", escaped(f.Rule)), tree.F("outcome", escaped(string(f.Outcome))))),
	)
}

// fileAt returns the file of the item that holds a line, or nil.
func (r *Request) fileAt(line int) *tree.Node {
	i := sort.Search(len(r.items), func(i int) bool { return r.items[i].line > line }) - 1
	// Items that share a line, as in compact JSON, cannot be told apart.
	if i < 0 || r.items[i].path == "" || i > 0 && r.items[i-1].line == r.items[i].line {
		return nil
	}
	file := tree.Map(tree.F("path", escaped(r.items[i].path)))
	if index, err := strconv.ParseInt(r.items[i].index, 10, 32); err == nil {
		file.Set("index", tree.Int(index))
	}
	return file
}

// escaped makes a string that the caller can print as it is. An empty one is left out.
func escaped(text string) *tree.Node {
	if text == "" {
		return nil
	}
	return tree.String(report.Escape(text))
}
