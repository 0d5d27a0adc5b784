package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// gates holds the feature gates of one release, by name.
type gates map[string]gate

type gate struct {
	// stage is Alpha, Beta, GA or Deprecated.
	stage     string
	byDefault bool
}

// gatePackages register their gates with kube-scheduler, in a span of releases. A
// later one overrides an earlier one.
var gatePackages = []struct {
	path string
	span
}{
	{"k8s.io/apiserver/pkg/features", span{0, newest}},
	{"k8s.io/component-base/logs", span{24, 24}},
	{"k8s.io/component-base/logs/api/v1", span{25, newest}},
	{"k8s.io/component-base/metrics/features", span{26, 34}},
	{"k8s.io/component-base/metrics/features", span{36, newest}},
	{"k8s.io/client-go/features", span{30, newest}},
	{"k8s.io/component-base/zpages/features", span{32, newest}},
	{"k8s.io/kubernetes/pkg/features", span{0, newest}},
}

// gateReader reads the source of one release, such as "34.3".
type gateReader struct {
	patch    string
	packages map[string][]*ast.File
}

func readGates(minor int, patch string) (gates, error) {
	r := gateReader{patch, map[string][]*ast.File{}}
	found := gates{}
	for _, pkg := range gatePackages {
		if minor < pkg.first || minor > pkg.last {
			continue
		}
		if err := r.readPackage(pkg.path, found); err != nil {
			return nil, fmt.Errorf("the gates of %s in 1.%s: %w", pkg.path, patch, err)
		}
	}
	return found, nil
}

func (r gateReader) readPackage(pkg string, found gates) error {
	files, err := r.files(pkg)
	if err != nil {
		return err
	}
	var count int
	for _, file := range files {
		for _, entry := range gateEntries(file) {
			// The constant that names a gate is not always named like it.
			name, err := r.valueOf(entry.Key, pkg, file)
			if err != nil {
				return err
			}
			spec := lastSpec(entry.Value.(*ast.CompositeLit))
			byDefault, err := r.valueOf(spec["Default"], pkg, file)
			if err != nil {
				return err
			}
			found[name] = gate{stage: lastName(spec["PreRelease"]), byDefault: byDefault == "true"}
			count++
		}
	}
	if count == 0 {
		return errors.New("it has no table of gates")
	}
	return nil
}

func (r gateReader) files(pkg string) ([]*ast.File, error) {
	if files, read := r.packages[pkg]; read {
		return files, nil
	}
	parts := strings.SplitN(pkg, "/", 3)
	module, version := path.Join(parts[:2]...), "v0."+r.patch
	if module == "k8s.io/kubernetes" {
		version = "v1." + r.patch
	}
	folder, err := download(module, version)
	if err != nil {
		return nil, err
	}
	names, err := filepath.Glob(filepath.Join(folder, parts[2], "*.go"))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		r.packages[pkg] = append(r.packages[pkg], file)
	}
	return r.packages[pkg], nil
}

// gateEntries returns the entries of each map of FeatureSpec or VersionedSpecs.
func gateEntries(file *ast.File) []*ast.KeyValueExpr {
	var entries []*ast.KeyValueExpr
	for node := range ast.Preorder(file) {
		literal, ok := node.(*ast.CompositeLit)
		if !ok {
			continue
		}
		if table, ok := literal.Type.(*ast.MapType); ok && slices.Contains([]string{"FeatureSpec", "VersionedSpecs"}, lastName(table.Value)) {
			for _, entry := range literal.Elts {
				entries = append(entries, entry.(*ast.KeyValueExpr))
			}
		}
	}
	return entries
}

// lastSpec returns the fields of a FeatureSpec, or of the last in a list of them.
func lastSpec(spec *ast.CompositeLit) map[string]ast.Expr {
	if last, versioned := spec.Elts[len(spec.Elts)-1].(*ast.CompositeLit); versioned {
		spec = last
	}
	fields := map[string]ast.Expr{}
	for _, element := range spec.Elts {
		field := element.(*ast.KeyValueExpr)
		fields[lastName(field.Key)] = field.Value
	}
	return fields
}

// valueOf returns a string or a boolean as text, and looks a constant up.
func (r gateReader) valueOf(expression ast.Expr, pkg string, in *ast.File) (string, error) {
	if conversion, ok := expression.(*ast.CallExpr); ok && lastName(conversion.Fun) == "Feature" {
		expression = conversion.Args[0]
	}
	name := lastName(expression)
	if name == "true" || name == "false" {
		return name, nil
	}
	if text := unquote(expression); text != "" {
		return text, nil
	}
	if selector, imported := expression.(*ast.SelectorExpr); imported {
		pkg = importsOf(in)[lastName(selector.X)]
	}
	files, err := r.files(pkg)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == name && len(spec.Values) == 1 {
				return r.valueOf(spec.Values[0], pkg, file)
			}
		}
	}
	return "", fmt.Errorf("%s has no constant %q", pkg, name)
}

// lastName is an identifier without its package, or "".
func lastName(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
