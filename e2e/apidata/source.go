package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// sourcePackages are the folders, in each of upstream's modules, that hold API types.
var sourcePackages = map[string]string{
	"k8s.io/api":                     "*/v[0-9]*",
	"k8s.io/apimachinery":            "pkg/apis/meta/v1",
	"k8s.io/apiextensions-apiserver": "pkg/apis/apiextensions/v[0-9]*",
}

// source is the Go types of one release, by the names that typeName gives.
type source struct {
	version string
	types   map[string]*goType
	// groups holds the API group of each package, such as "rbac.v1".
	groups map[string]string
}

type goType struct {
	pkg, name string
	body      ast.Expr
	imports   map[string]string // a path for each local name
	// resource is true where a client is generated, which every resource has.
	resource bool
	ownJSON  bool
	// introduced and removed are releases, or -1 where upstream does not say.
	introduced, removed int
}

func readSource(version string) (*source, error) {
	s := &source{version, map[string]*goType{}, map[string]string{}}
	for module, pattern := range sourcePackages {
		folder, err := download(module, version)
		if err != nil {
			return nil, err
		}
		files, err := filepath.Glob(filepath.Join(folder, pattern, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") || strings.HasSuffix(file, ".pb.go") {
				continue
			}
			if err := s.readFile(file); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// download returns the folder of a module's source.
func download(module, version string) (string, error) {
	command := exec.Command("go", "mod", "download", "-json", module+"@"+version)
	command.Dir = os.TempDir() // outside any module, whose go.sum it would edit
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s@%s: %w\n%s", module, version, err, output)
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal(output, &downloaded)
	return downloaded.Dir, err
}

// importsOf returns the path of each import, by its local name.
func importsOf(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported := unquote(spec.Path)
		if spec.Name != nil {
			imports[spec.Name.Name] = imported
		} else {
			imports[path.Base(imported)] = imported
		}
	}
	return imports
}

func (s *source) readFile(name string) error {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	folder := filepath.Dir(name)
	pkg := filepath.Base(filepath.Dir(folder)) + "." + filepath.Base(folder)
	imports := importsOf(file)

	previousEnd := file.Package
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			s.readMethod(pkg, d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					t := s.declare(pkg, spec.Name.Name)
					t.body, t.imports = spec.Type, imports
					tags := commentsBetween(file, previousEnd, d.Pos())
					t.resource = slices.Contains(tags, "// +genclient") && !slices.Contains(tags, "// +genclient:noVerbs")
				case *ast.ValueSpec:
					if spec.Names[0].Name == "GroupName" {
						s.groups[pkg] = unquote(spec.Values[0])
					}
				}
			}
		}
		previousEnd = declaration.End()
	}
	return nil
}

func (s *source) declare(pkg, name string) *goType {
	if s.types[pkg+"."+name] == nil {
		s.types[pkg+"."+name] = &goType{pkg: pkg, name: name, introduced: -1, removed: -1}
	}
	return s.types[pkg+"."+name]
}

func (s *source) readMethod(pkg string, method *ast.FuncDecl) {
	if method.Recv == nil {
		return
	}
	receiver, ok := dereference(method.Recv.List[0].Type).(*ast.Ident)
	if !ok {
		return
	}
	// The body of a lifecycle method is "return 1, 25".
	minor := func() int {
		number, _ := strconv.Atoi(method.Body.List[0].(*ast.ReturnStmt).Results[1].(*ast.BasicLit).Value)
		return number
	}
	switch t := s.declare(pkg, receiver.Name); method.Name.Name {
	case "UnmarshalJSON":
		t.ownJSON = true
	case "APILifecycleIntroduced":
		t.introduced = minor()
	case "APILifecycleRemoved":
		t.removed = minor()
	}
}

func commentsBetween(file *ast.File, from, to token.Pos) []string {
	var lines []string
	for _, group := range file.Comments {
		if from < group.Pos() && group.Pos() < to {
			for _, comment := range group.List {
				lines = append(lines, comment.Text)
			}
		}
	}
	return lines
}

func unquote(literal ast.Expr) string {
	basic, ok := literal.(*ast.BasicLit)
	if !ok || basic == nil {
		return ""
	}
	text, _ := strconv.Unquote(basic.Value)
	return text
}

func dereference(expression ast.Expr) ast.Expr {
	if pointer, ok := expression.(*ast.StarExpr); ok {
		return pointer.X
	}
	return expression
}

func (s *source) kindOf(t *goType) groupVersionKind {
	_, version, _ := strings.Cut(t.pkg, ".")
	return groupVersionKind{strings.TrimPrefix(s.groups[t.pkg]+"/"+version, "/"), t.name}
}

// fieldsOf returns the JSON fields of a struct, or nil where the source has none by that name.
func (s *source) fieldsOf(name string) fields {
	t := s.types[name]
	if t == nil {
		return nil
	}
	body, isStruct := t.body.(*ast.StructType)
	if !isStruct {
		return s.fieldsOf(s.typeOf(t, t.body))
	}
	found := fields{}
	for _, field := range body.Fields.List {
		key, _, _ := strings.Cut(reflect.StructTag(unquote(field.Tag)).Get("json"), ",")
		switch {
		case key == "" && field.Names == nil:
			maps.Copy(found, s.fieldsOf(s.typeOf(t, field.Type)))
		case key == "":
			found[field.Names[0].Name] = s.typeOf(t, field.Type)
		case key != "-":
			found[key] = s.typeOf(t, field.Type)
		}
	}
	return found
}

// typeOf words a Go type that is written inside the declaration of in.
func (s *source) typeOf(in *goType, expression ast.Expr) string {
	var name string
	switch e := dereference(expression).(type) {
	case *ast.ArrayType:
		if element, ok := e.Elt.(*ast.Ident); ok && element.Name == "byte" {
			return typeBytes
		}
		return listOf + s.typeOf(in, e.Elt)
	case *ast.MapType:
		return mapOf + s.typeOf(in, e.Value)
	case *ast.SelectorExpr:
		name = typeName(in.imports[e.X.(*ast.Ident).Name] + "." + e.Sel.Name)
	case *ast.Ident:
		if e.Name == "string" {
			return typeString
		}
		name = in.pkg + "." + e.Name
	}

	t := s.types[name]
	switch {
	case name == "pkg.types.UID" || name == "pkg.types.NodeName":
		return typeString
	case t == nil || t.ownJSON:
		return typeOther
	}
	if body, isStruct := t.body.(*ast.StructType); !isStruct {
		// A type that is defined as another struct keeps its own name.
		if underlying := s.typeOf(t, t.body); s.types[underlying] == nil {
			return underlying
		}
	} else if len(body.Fields.List) == 0 {
		return typeOther
	}
	return name
}
