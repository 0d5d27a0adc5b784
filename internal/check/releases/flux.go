package releases

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Flux is what only a HelmRelease has.
type Flux struct {
	PostRenderers []*tree.Node
	// RendersHooks says that the post-renderers get the hooks too.
	RendersHooks bool
	// ServerSide says that every upgrade is a server-side apply, however the release was installed.
	ServerSide bool
	// AbsentValues names an optional source of values that is not in the repository.
	AbsentValues string
	// Variables are the values that postBuild put into it.
	Variables []string
}

func (r *reading) readFlux(object *tree.Node) error {
	spec, how := object.Get("spec"), &r.Render
	how.ReleaseName, how.Namespace = r.Ref.Name, cmp.Or(r.Ref.Namespace, how.Namespace)
	if target := spec.Get("targetNamespace").Text(); target != "" {
		how.ReleaseName, how.Namespace = target+"-"+r.Ref.Name, target
	}
	if how.ReleaseName = cmp.Or(spec.Get("releaseName").Text(), how.ReleaseName); len(how.ReleaseName) > 53 {
		how.ReleaseName = fmt.Sprintf("%s-%x", how.ReleaseName[:40], sha256.Sum256([]byte(how.ReleaseName)))[:53]
	}
	// The controllers that serve a beta version are all on Helm 3.
	if strings.Contains(r.Ref.APIVersion, "beta") {
		how.HelmVersion = cmp.Or(how.HelmVersion, 3)
	}
	how.HelmVersion, how.KeepKubeVersion = cmp.Or(how.HelmVersion, 4), true

	install, upgrade := spec.Get("install"), spec.Get("upgrade")
	installsCRDs := install.Get("crds").Text() != "Skip" && !install.Get("skipCRDs").IsTrue()
	how.IncludeCRDs = installsCRDs || strings.HasPrefix(upgrade.Get("crds").Text(), "Create")
	how.SkipSchemaValidation = install.Get("disableSchemaValidation").IsTrue() || upgrade.Get("disableSchemaValidation").IsTrue()
	how.NoHooks = install.Get("disableHooks").IsTrue() && upgrade.Get("disableHooks").IsTrue()
	strategy := spec.Get("postRenderStrategy").Text()
	r.Flux = &Flux{
		PostRenderers: spec.Get("postRenderers").Items(),
		RendersHooks:  strategy != "nohooks" && (strategy != "" || how.HelmVersion == 4),
		ServerSide:    how.HelmVersion == 4 && upgrade.Get("serverSideApply").Text() == "enabled",
	}
	if upgrade.Get("preserveValues").IsTrue() {
		r.Caveat = errors.New("preserveValues keeps earlier values, which only the cluster has")
	}
	r.noteVariables(object)
	if err := r.readFluxChart(spec); err != nil {
		return err
	}
	if isEncrypted(object) {
		return errors.New("it is encrypted")
	}
	return r.readFluxValues(spec)
}

// follow also notes the variables in the object, on which the release then depends.
func (r *reading) follow(ref *tree.Node, namespace string) (*tree.Node, error) {
	object, err := r.Place.follow(ref, namespace)
	r.noteVariables(object)
	return object, err
}

func (r *reading) noteVariables(object *tree.Node) {
	for _, v := range r.filled[object] {
		switch {
		case v.unknown != "":
			r.Caveat = fmt.Errorf("its variable %s is unknown, since %s", v.name, v.unknown)
		case v.absent != "":
			r.Flux.AbsentValues = v.absent
		case v.value != "" && v.secret:
			r.Render.Secrets = append(r.Render.Secrets, v.value)
		case v.value != "":
			r.Flux.Variables = append(r.Flux.Variables, v.value)
		}
	}
}

func (r *reading) readFluxChart(spec *tree.Node) error {
	chart, namespace := spec.Get("chart", "spec"), r.Ref.Namespace
	switch ref := spec.Get("chartRef"); {
	case ref.Get("kind").Text() == externalArtifact:
		_, err := r.useFluxPath(ref, namespace, ".")
		return err
	case ref != nil:
		source, err := r.follow(ref, namespace)
		if err != nil {
			return err
		}
		chart, namespace = source.Get("spec"), source.Get("metadata", "namespace").Text()
		if ref.Get("kind").Text() == "OCIRepository" {
			return r.useOCIRepository(chart)
		}
	}
	var (
		name, ref = chart.Get("chart").Text(), chart.Get("sourceRef")
		// root is where the paths of values files start.
		root string
		err  error
	)
	files := slices.Concat(chart.All("valuesFile"), chart.All("valuesFiles[]"))
	switch ref.Get("kind").Text() {
	case "GitRepository", externalArtifact:
		root, err = r.useFluxPath(ref, namespace, name)
	case "HelmRepository":
		var source *tree.Node
		if source, err = r.follow(ref, namespace); err == nil {
			err = r.useRemote(remote{source.Get("spec", "url").Text(), name, chart.Get("version").Text()})
		}
		if err == nil && len(files) > 0 {
			root, err = r.chartFolder()
		}
	default:
		err = errors.New("it names no chart in a git, Helm or OCI repository")
	}
	if err != nil {
		return err
	}
	return r.replaceDefaults(root, tree.List(files...).Texts(), chart.Get("ignoreMissingValuesFiles").IsTrue())
}

func (r *reading) useFluxPath(ref *tree.Node, namespace, path string) (root string, err error) {
	root, dir, err := r.inFluxSource(r.Place, ref, namespace, path)
	if err == nil && !isChart(dir) {
		err = elsewhere(path)
	}
	if err == nil {
		r.useLocal(dir)
	}
	return root, err
}

func (r *reading) useOCIRepository(spec *tree.Node) error {
	url, ref := spec.Get("url").Text(), spec.Get("ref")
	switch {
	case ref.Get("digest").Text() != "":
		return r.useRemote(remote{name: url + "@" + ref.Get("digest").Text()})
	case ref.Get("semver") != nil && ref.Get("semverFilter") != nil:
		return errors.New("its OCIRepository picks a tag with a semverFilter; give it a tag or a digest")
	}
	return r.useRemote(remote{name: url, version: cmp.Or(ref.Get("semver").Text(), ref.Get("tag").Text(), "latest")})
}

// replaceDefaults follows source-controller, which packs the files as the chart's values.yaml.
func (r *reading) replaceDefaults(root string, files []string, ignoreMissing bool) error {
	for _, file := range files {
		path, err := within(root, file)
		if err != nil && ignoreMissing {
			continue
		} else if err != nil {
			return err
		}
		data, err := readValues(path, file)
		if err != nil {
			return err
		}
		parsed, err := parseValues(3, file, data)
		if err != nil {
			return err
		}
		r.Render.DefaultValues = merged(r.Render.DefaultValues, parsed)
	}
	return nil
}
