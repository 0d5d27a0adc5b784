package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/chartshim/chartshim/internal/files/safefile"
)

const largestFile = 64 << 20

// view is the disk as one build sees it.
type view struct {
	filesys.FileSystem
	Input
	Output
	charts map[string][]byte
	// namespaces has, by folder, the one that its charts inherit from the kustomizations above.
	namespaces map[string]string
	// kustomizations are those read so far, and missing is the last other file that was not there.
	kustomizations []string
	missing        string
	// refusal and leftOut are what the build could not go on without, and what it did go on without.
	refusal, leftOut error
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (v *view) ReadFile(path string) (data []byte, err error) {
	if stream, ok := v.charts[path]; ok {
		return stream, nil
	}
	resolved := realPath(path)
	origin := v.Origin(resolved)
	data, ok := v.Files[resolved]
	if !ok {
		data, ok = v.Files[origin]
	}
	if !ok {
		data, err = safefile.ReadRegular(path, largestFile)
	}
	if errors.Is(err, fs.ErrNotExist) && !IsFile(path) {
		v.missing = path
	}
	if err != nil {
		return nil, err
	}
	if v.Read = append(v.Read, origin); IsFile(path) {
		v.kustomizations = append(v.kustomizations, path)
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
		v.refusal = v.malformed(path, data, err)
		return nil, err
	}
	k.FixKustomization()
	if slices.ContainsFunc(slices.Concat(k.Components, k.Generators, k.Transformers, k.Validators), remote().MatchString) {
		v.refusal = errRemote
		return nil, errRemote
	}
	if slices.ContainsFunc(k.Resources, remote().MatchString) {
		k.Resources, v.Partial = slices.DeleteFunc(k.Resources, remote().MatchString), append(v.Partial, v.Origin(path))
		v.leftOut = errRemote
	}
	dir := filepath.Dir(path)
	namespace := cmp.Or(k.Namespace, v.namespaces[dir])
	for _, below := range slices.Concat(k.Resources, k.Components) {
		v.namespaces[realPath(filepath.Join(dir, below))] = namespace
	}
	add := func(stream []byte) {
		name := fmt.Sprintf(".chartshim-%d.yaml", len(k.Resources))
		v.charts[filepath.Join(dir, name)], k.Resources = stream, append(k.Resources, name)
	}
	for _, entry := range k.HelmCharts {
		entry.Namespace = cmp.Or(entry.Namespace, namespace)
		stream := v.Inflate(Chart{entry, path, cmp.Or(k.HelmGlobals, &types.HelmGlobals{}).ChartHome})
		if add(stream); stream == nil {
			v.leftOut = errChart
		}
	}
	add(nil) // keeps a kustomization valid that has lost all its resources
	k.HelmCharts, k.HelmGlobals = nil, nil
	return json.Marshal(k)
}
