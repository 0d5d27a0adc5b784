package releases

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

type variable struct {
	name, value string
	secret      bool
	// unknown says why the repository does not hold its value.
	unknown string
	// absent names an optional source that may define it in the cluster.
	absent string
}

// variables are those of a Flux Kustomization's postBuild.
type variables struct {
	byName map[string]variable
	// undefined is what is known of any other.
	undefined variable
}

// variablesOf returns nil where Flux substitutes nothing.
func variablesOf(postBuild *tree.Node, namespace string, at Place) *variables {
	all := &variables{byName: map[string]variable{}}
	set := func(v variable) {
		v.value = strings.ReplaceAll(v.value, "\n", "")
		all.byName[v.name] = v
	}
	for _, ref := range postBuild.Get("substituteFrom").Items() {
		source, err := at.follow(ref, namespace)
		var data map[string]string
		if err == nil {
			data, err = dataOf(source)
		}
		if errors.Is(err, errAbsent) && ref.Get("optional").IsTrue() {
			all.undefined.absent = ref.Get("kind").Text() + "/" + ref.Get("name").Text()
		} else if err != nil {
			all.undefined.unknown = err.Error()
		}
		for name, value := range data {
			v := variable{name: name, value: value, secret: refOf(source).Kind == "Secret"}
			if isEncrypted(source) {
				v.value, v.unknown = "", fmt.Sprintf("%s/%s is encrypted", refOf(source).Kind, refOf(source).Name)
			}
			set(v)
		}
	}
	for name, value := range postBuild.Get("substitute").Fields() {
		set(variable{name: name, value: value.Text()})
	}
	if len(all.byName) == 0 && all.undefined.unknown == "" && postBuild.Get("substituteStrategy").Text() != "Always" {
		return nil
	}
	return all
}

// fill leaves an unknown variable as ${NAME}.
func (all *variables) fill(text []byte) (filled []byte, used []variable, err error) {
	result, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		v, known := all.byName[name]
		if !known {
			v = all.undefined
			v.name = name
		}
		if used = append(used, v); v.unknown != "" {
			return "${" + name + "}", true
		}
		return v.value, true
	})
	return []byte(result), used, err
}

// PostBuild substitutes an overlay's variables in its output, and returns that with its objects.
func (rd *Reader) PostBuild(o *Overlay, built []byte, limits manifest.Limits) (stream []byte, objects []*tree.Node, err error) {
	split, err := manifest.Split("its output", built, limits)
	if err != nil {
		return nil, nil, brokenError{err}
	}
	for _, document := range split.Documents {
		draft, err := document.Parse()
		if err != nil {
			return nil, nil, brokenError{err}
		}
		text, object := document.Text(), draft.Root
		if o.variables != nil && bytes.Contains(text, []byte("$")) && !isExempt(object) {
			var used []variable
			if text, used, err = o.variables.fill(text); err == nil {
				draft, err = manifest.Open("", text)
			}
			if ref := refOf(object); err != nil { // which would quote the object
				return nil, nil, brokenError{fmt.Errorf("postBuild cannot substitute the variables in %s/%s; write $$ for a $ that starts none", ref.Kind, ref.Name)}
			}
			object = draft.Root
			rd.filled[object] = used
		}
		if object != nil {
			stream, objects = fmt.Appendf(stream, "---\n%s\n", bytes.TrimSuffix(text, []byte("\n"))), append(objects, object)
		}
	}
	return stream, objects, nil
}

func isExempt(object *tree.Node) bool {
	return slices.ContainsFunc([]string{"labels", "annotations"}, func(field string) bool {
		return object.Get("metadata", field, fluxKustomize+"/substitute").Text() == "disabled"
	})
}
