package releases

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Sources returns an Application's sources. A list of them overrides the single one.
func Sources(application *tree.Node) []*tree.Node {
	if sources := application.All("spec.sources[]"); len(sources) > 0 {
		return sources
	}
	return application.All("spec.source")
}

func ofApplication(label string, application *tree.Node, root string) []*Release {
	var found []*Release
	for _, source := range Sources(application) {
		dir, here := Within(root, source.Get("path").Text())
		onlyValues := source.Get("ref") != nil && source.Get("path") == nil
		isManifests := here && (!IsChart(dir) || source.Get("kustomize") != nil || source.Get("directory") != nil)
		if !isRemote(source) && source.Get("plugin") == nil && (onlyValues || isManifests) {
			continue
		}
		found = append(found, declare(label, func(r *Release) error {
			r.Name = cmp.Or(source.Get("helm", "releaseName").Text(), application.Get("metadata", "name").Text())
			r.Namespace = cmp.Or(source.Get("helm", "namespace").Text(), application.Get("spec", "destination", "namespace").Text())
			return r.readArgo(source, root)
		}))
	}
	return found
}

func isRemote(source *tree.Node) bool {
	return source.Get("chart").Text() != "" || strings.HasPrefix(source.Get("repoURL").Text(), "oci://")
}

func (r *Release) readArgo(source *tree.Node, root string) error {
	helm, dir, url := source.Get("helm"), source.Get("path").Text(), source.Get("repoURL").Text()
	r.SkipCRDs, r.SkipSchema = helm.Get("skipCrds").IsTrue(), helm.Get("skipSchemaValidation").IsTrue()
	switch found, here := Within(root, dir); {
	case strings.HasPrefix(url, "oci://"):
		r.Chart = Chart{Name: url, Version: source.Get("targetRevision").Text()}
	case isRemote(source):
		if !strings.Contains(url, "://") {
			url = "oci://" + url
		}
		r.Chart = Chart{Repository: url, Name: source.Get("chart").Text(), Version: source.Get("targetRevision").Text()}
	case !here:
		return elsewhere(dir)
	default:
		r.Chart.Path = found
	}
	if source.Get("plugin") != nil {
		return errors.New("a plugin renders it, and none is run")
	}
	for _, file := range helm.Get("valueFiles").Texts() {
		switch {
		case strings.Contains(file, "://"):
			return errors.New("a values file is remote or encrypted")
		case strings.HasPrefix(file, "$"):
			_, file, _ = strings.Cut(file, "/")
		case r.Chart.Path == "":
			return errValuesInChart
		case !path.IsAbs(file):
			file = path.Join(dir, file)
		}
		if _, here := Within(root, file); !here && helm.Get("ignoreMissingValueFiles").IsTrue() {
			continue
		} else if !here {
			return elsewhere(file)
		}
		if err := r.addFile(root, strings.TrimPrefix(file, "/")); err != nil {
			return err
		}
	}
	if object := helm.Get("valuesObject"); object != nil {
		merge(r.Values, object)
	} else if _, err := r.addText("helm.values", []byte(helm.Get("values").Text())); err != nil {
		return err
	}
	for _, parameter := range helm.Get("parameters").Items() {
		into := &r.Set.Set
		if parameter.Get("forceString").IsTrue() {
			into = &r.Set.SetString
		}
		*into = append(*into, setArgument(parameter.Get("name").Text(), parameter.Get("value").Text()))
	}
	for _, parameter := range helm.Get("fileParameters").Items() {
		file, here := Within(root, path.Join(dir, parameter.Get("path").Text()))
		if !here {
			return elsewhere(parameter.Get("path").Text())
		}
		r.Set.SetFile = append(r.Set.SetFile, setArgument(parameter.Get("name").Text(), file))
	}
	return nil
}
