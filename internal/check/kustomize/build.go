// Package kustomize builds overlays on kustomize's library, with no plugin and
// nothing remote.
package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/chartshim/chartshim/internal/files/safefile"
)

const largestFile = 64 << 20

// kustomize's own errors quote patches and objects, so none is passed on.
var (
	errRefused = errors.New("kustomize refuses it, and `kustomize build` says why")
	errPlugin  = errors.New("it needs a kustomize plugin, and none is run")
	errRemote  = errors.New("it needs a remote file or component, and none is fetched")
)

// Input is what a build sees in place of the disk.
type Input struct {
	// Files holds texts by real path. Their folders need not exist.
	Files map[string][]byte
	// Inflate renders an entry of a kustomization's helmCharts. Where it returns nil, that is left out.
	Inflate func(kustomization string, index int) []byte
}

// Output is a built overlay.
type Output struct {
	Stream []byte
	// Read has the real path of each file that went into it.
	Read []string
	// Partial has each kustomization whose remote resources were left out.
	Partial []string
}

// Build builds the kustomization of a folder, given by its real path. As in Flux,
// it may name files outside that folder.
func Build(dir string, in Input) (*Output, error) {
	disk := &view{FileSystem: filesys.MakeFsOnDisk(), Input: in, charts: map[string][]byte{}}
	stream, err := run(disk, dir)
	if disk.refusal != nil {
		return nil, disk.refusal
	}
	disk.Stream = stream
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
	case strings.Contains(err.Error(), "external plugins disabled"):
		return nil, errPlugin
	}
	return nil, errRefused
}

type offline struct{ asked bool }

func (o *offline) RoundTrip(*http.Request) (*http.Response, error) {
	o.asked = true
	return nil, errRemote
}

// view is the disk as one build sees it.
type view struct {
	filesys.FileSystem
	Input
	Output
	charts  map[string][]byte
	refusal error
}

func (v *view) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := v.Files[filepath.Join(path, konfig.DefaultKustomizationFileName())]; ok {
		return filesys.ConfirmedDir(path), "", nil
	}
	return v.FileSystem.CleanedAbs(path)
}

func (v *view) ReadFile(path string) ([]byte, error) {
	if stream, ok := v.charts[path]; ok {
		return stream, nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		resolved = path
	}
	data, ok := v.Files[resolved]
	if !ok {
		if data, err = safefile.ReadRegular(path, largestFile); err != nil {
			return nil, err
		}
	}
	v.Read = append(v.Read, resolved)
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return v.localize(path, data)
	}
	return data, nil
}

// remote matches the start of all that kustomize would hand to git.
var remote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)
})

// localize takes out of a kustomization what would run git or Helm.
func (v *view) localize(path string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if slices.ContainsFunc(slices.Concat(k.Components, k.Generators, k.Transformers, k.Validators), remote().MatchString) {
		v.refusal = errRemote
		return nil, errRemote
	}
	if slices.ContainsFunc(k.Resources, remote().MatchString) {
		k.Resources, v.Partial = slices.DeleteFunc(k.Resources, remote().MatchString), append(v.Partial, path)
	}
	// An entry for no objects keeps a kustomization that has lost all others valid.
	for i := range len(k.HelmCharts) + 1 {
		name := fmt.Sprintf(".chartshim-%d.yaml", i)
		var stream []byte
		if i < len(k.HelmCharts) && v.Inflate != nil {
			stream = v.Inflate(path, i)
		}
		v.charts[filepath.Join(filepath.Dir(path), name)] = stream
		k.Resources = append(k.Resources, name)
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return json.Marshal(k)
}
