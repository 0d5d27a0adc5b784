package releases

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Objects are those that a HelmRelease may refer to: first the ones that are
// built with it, then all others.
type Objects [][]*tree.Node

var errAbsent = errors.New("is not among the checked files")

// find takes an object with no namespace for one of any: what deploys it may set that.
func (o Objects) find(kind, namespace, name string) (*tree.Node, error) {
	for _, objects := range o {
		var found []*tree.Node
		for _, object := range objects {
			own := object.Get("metadata", "namespace").Text()
			if object.Get("kind").Text() == kind && object.Get("metadata", "name").Text() == name && (own == namespace || own == "" || namespace == "") {
				found = append(found, object)
			}
		}
		if len(found) == 0 {
			continue
		}
		for _, field := range [][]string{{"data"}, {"stringData"}, {"spec", "url"}, {"spec", "ref"}, {"spec", "chart"}, {"spec", "version"}} {
			if slices.ContainsFunc(found, func(other *tree.Node) bool { return !tree.Equal(other.Get(field...), found[0].Get(field...)) }) {
				return nil, fmt.Errorf("%s/%s differs from file to file; check one cluster's folders at a time", kind, name)
			}
		}
		return found[0], nil
	}
	return nil, fmt.Errorf("%s/%s %w", kind, name, errAbsent)
}

func (o Objects) follow(ref *tree.Node, namespace string) (*tree.Node, error) {
	return o.find(ref.Get("kind").Text(), cmp.Or(ref.Get("namespace").Text(), namespace), ref.Get("name").Text())
}

func (r *Release) readFlux(object *tree.Node, root string, others Objects) error {
	spec, namespace := object.Get("spec"), object.Get("metadata", "namespace").Text()
	r.Name, r.Namespace = object.Get("metadata", "name").Text(), namespace
	if target := spec.Get("targetNamespace").Text(); target != "" {
		r.Name, r.Namespace = target+"-"+r.Name, target
	}
	if r.Name = cmp.Or(spec.Get("releaseName").Text(), r.Name); len(r.Name) > 53 {
		r.Name = fmt.Sprintf("%s-%x", r.Name[:40], sha256.Sum256([]byte(r.Name)))[:53]
	}
	r.PostRenderers = spec.Get("postRenderers").Items()
	r.PostRenderStrategy = spec.Get("postRenderStrategy").Text()
	r.SkipCRDs = spec.Get("install", "crds").Text() == "Skip" || spec.Get("install", "skipCRDs").IsTrue()
	r.SkipSchema = spec.Get("install", "disableSchemaValidation").IsTrue()
	if err := r.readFluxChart(spec, root, namespace, others); err != nil {
		return err
	}
	if isEncrypted(object) {
		return errors.New("it is encrypted")
	}
	for _, ref := range spec.Get("valuesFrom").Items() {
		if err := r.addReference(ref, namespace, others); errors.Is(err, errAbsent) && ref.Get("optional").IsTrue() {
			r.AbsentValues = ref.Get("kind").Text() + "/" + ref.Get("name").Text()
		} else if err != nil {
			return err
		}
	}
	merge(r.Values, spec.Get("values"))
	return nil
}

func (r *Release) readFluxChart(spec *tree.Node, root, namespace string, others Objects) error {
	chart := spec.Get("chart", "spec")
	if ref := spec.Get("chartRef"); ref != nil {
		source, err := others.follow(ref, namespace)
		if err != nil {
			return err
		}
		chart, namespace = source.Get("spec"), source.Get("metadata", "namespace").Text()
		if ref.Get("kind").Text() == "OCIRepository" {
			r.Chart = Chart{Name: chart.Get("url").Text(), Version: cmp.Or(chart.Get("ref", "semver"), chart.Get("ref", "tag")).Text()}
			if digest := chart.Get("ref", "digest").Text(); digest != "" {
				r.Chart = Chart{Name: r.Chart.Name + "@" + digest}
			}
			return nil
		}
	}
	name, files := chart.Get("chart").Text(), chart.Get("valuesFiles").Texts()
	if file := chart.Get("valuesFile").Text(); file != "" {
		files = slices.Insert(files, 0, file)
	}
	switch chart.Get("sourceRef", "kind").Text() {
	case "GitRepository":
		path, here := Within(root, name)
		if !here || !IsChart(path) {
			return elsewhere(name)
		}
		r.Chart.Path = path
	case "HelmRepository":
		source, err := others.follow(chart.Get("sourceRef"), namespace)
		if err != nil {
			return err
		}
		r.Chart = Chart{Repository: source.Get("spec", "url").Text(), Name: name, Version: chart.Get("version").Text()}
		if len(files) > 0 {
			return errValuesInChart
		}
	default:
		return errors.New("it names no chart in a git, Helm or OCI repository")
	}
	for _, file := range files {
		if _, here := Within(root, file); !here && chart.Get("ignoreMissingValuesFiles").IsTrue() {
			continue
		} else if !here {
			return elsewhere(file)
		}
		if err := r.addFile(root, strings.TrimPrefix(file, "/")); err != nil {
			return err
		}
	}
	return nil
}

var errValuesInChart = errors.New("it names a values file inside a remote chart")

// addReference takes an entry of valuesFrom.
func (r *Release) addReference(ref *tree.Node, namespace string, others Objects) error {
	source, err := others.follow(ref, namespace)
	if err != nil {
		return err
	}
	secret, key := ref.Get("kind").Text() == "Secret", cmp.Or(ref.Get("valuesKey").Text(), "values.yaml")
	name := ref.Get("kind").Text() + "/" + ref.Get("name").Text()
	if isEncrypted(source) {
		return fmt.Errorf("its values in %s are encrypted", name)
	}
	value := cmp.Or(source.Get("stringData", key), source.Get("data", key))
	if value == nil {
		return fmt.Errorf("%s has no key %s", name, key)
	}
	text := []byte(value.Text())
	if secret && source.Get("stringData", key) == nil {
		if text, err = base64.StdEncoding.DecodeString(value.Text()); err != nil {
			return fmt.Errorf("the key %s of %s is not base64", key, name)
		}
	}
	unquoted := strings.Trim(string(text), `"'`)
	values := tree.String(unquoted)
	switch path := ref.Get("targetPath").Text(); {
	case path == "":
		values, err = r.addText(name, text)
	case len(unquoted) == len(text)-2:
		r.Set.SetString = append(r.Set.SetString, path+"="+unquoted)
	default:
		r.Set.Set = append(r.Set.Set, path+"="+string(text))
	}
	if secret && values != nil {
		values.Walk(func(n *tree.Node) {
			// A chart may trim a value, or quote a number.
			if _, isSwitch := n.Bool(); n.IsScalar() && !isSwitch && strings.TrimSpace(n.Text()) != "" {
				r.Secrets = append(r.Secrets, strings.TrimSpace(n.Text()))
			}
		})
	}
	return err
}
