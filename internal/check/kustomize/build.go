// Package kustomize builds overlays on kustomize's library, with no plugin and
// nothing remote.
package kustomize

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// Input is what a build sees in place of the disk.
type Input struct {
	// Files holds texts by real path. They need not exist.
	Files map[string][]byte
	// Origin returns the file that a real path is a copy of, or that path.
	Origin func(string) string
	// Inflate renders an entry of helmCharts. Where it returns nil, that is left out.
	Inflate func(Chart) []byte
}

// Chart is an entry of helmCharts, with the namespace that it inherits.
type Chart struct {
	types.HelmChart
	// Kustomization is the file that holds it, and Home that file's chartHome.
	Kustomization, Home string
}

// Output is a built overlay.
type Output struct {
	Stream []byte
	// Read has the real path of each file that went into it.
	Read []string
	// Partial has each kustomization whose remote resources were left out.
	Partial []string
}

// IsFile reports whether a path has the name of a kustomization.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// FileIn returns the path of a folder's kustomization, or "".
func FileIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Build builds the kustomization of a folder, given by its real path. As in Flux, it may
// name files outside that folder. With an error, the output has what was read until then.
func Build(dir string, in Input) (*Output, error) {
	disk := &view{FileSystem: filesys.MakeFsOnDisk(), Input: in, charts: map[string][]byte{}, namespaces: map[string]string{}}
	stream, err := run(disk, dir)
	if disk.Stream = stream; err != nil {
		err = disk.explain(err)
	}
	return &disk.Output, err
}

// PostRender does to a stream what one of a HelmRelease's post-renderers does.
// settings is the JSON of its "kustomize" field.
func PostRender(stream, settings []byte) ([]byte, error) {
	var given struct {
		Patches []struct {
			Patch  string
			Target *types.Selector
		}
		Images []types.Image
		// These two are of the beta versions.
		PatchesStrategicMerge []json.RawMessage
		PatchesJSON6902       []struct {
			Patch  json.RawMessage
			Target *types.Selector
		}
	}
	if json.Unmarshal(settings, &given) != nil {
		return nil, errRefused
	}
	const rendered = "rendered.yaml"
	k := types.Kustomization{Resources: []string{rendered}, Images: given.Images}
	for _, patch := range given.PatchesStrategicMerge {
		k.Patches = append(k.Patches, types.Patch{Patch: string(patch)})
	}
	for _, patch := range given.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch, Target: patch.Target})
	}
	for _, patch := range given.PatchesJSON6902 {
		k.Patches = append(k.Patches, types.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	text, err := json.Marshal(k)
	memory := filesys.MakeFsInMemory()
	if err := errors.Join(err, memory.WriteFile(rendered, stream), memory.WriteFile(konfig.DefaultKustomizationFileName(), text)); err != nil {
		return nil, err
	}
	return run(memory, ".")
}

// running guards the globals that run replaces, and kustomize's own.
var running sync.Mutex

func run(files filesys.FileSystem, dir string) (stream []byte, err error) {
	running.Lock()
	defer running.Unlock()
	// kustomize has no setting for either: it downloads any path that is a URL,
	// and prints a notice for each deprecated field.
	network, stderr, transport := &offline{}, os.Stderr, http.DefaultTransport
	os.Stderr, http.DefaultTransport = nil, network
	defer func() {
		os.Stderr, http.DefaultTransport = stderr, transport
		if recover() != nil { // it panics on some malformed objects
			stream, err = nil, errRefused
		}
		if !strings.HasPrefix(openapi.GetSchemaVersion(), "v") {
			openapi.ResetOpenAPI() // or one overlay's own schema would hold for the next
		}
	}()
	options := krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	objects, err := krusty.MakeKustomizer(&options).Run(files, dir)
	if err == nil {
		stream, err = objects.AsYaml()
	}
	switch {
	case err == nil:
		return stream, nil
	case network.asked:
		return nil, errRemote
	}
	return nil, causeOf(err)
}

type offline struct{ asked bool }

func (o *offline) RoundTrip(*http.Request) (*http.Response, error) {
	o.asked = true
	return nil, errRemote
}
