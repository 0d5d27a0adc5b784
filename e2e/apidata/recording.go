package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

// recordings is the folder, in the repository, where recordings are cached.
const recordings = "dist/api-recordings"

// recording is what one real server said.
type recording struct {
	// Defaults is .Capabilities.APIVersions on the server as it starts by default.
	Defaults []string
	// Resources and OpenAPI are from the server with every API switched on.
	Resources []recordedResource
	OpenAPI   struct{ Definitions map[string]*openAPISchema }
}

type recordedResource struct {
	APIVersion, Kind string
	Subresource      bool
}

type openAPISchema struct {
	Ref                  string                                  `json:"$ref,omitempty"`
	Type                 string                                  `json:"type,omitempty"`
	Format               string                                  `json:"format,omitempty"`
	Properties           map[string]*openAPISchema               `json:"properties,omitempty"`
	Items                *openAPISchema                          `json:"items,omitempty"`
	AdditionalProperties *openAPISchema                          `json:"additionalProperties,omitempty"`
	Kinds                []struct{ Group, Version, Kind string } `json:"x-kubernetes-group-version-kind,omitempty"`
}

func recordingPath(version string) string {
	return filepath.Join(harness.Path(recordings), "v1-"+version+".json")
}

// pinnedServers returns the version of the pinned API server of each release that has one.
func pinnedServers() (map[int]string, error) {
	pins, err := os.ReadFile(harness.Path(".ci/tools.txt"))
	if err != nil {
		return nil, err
	}
	servers := map[int]string{}
	for line := range strings.Lines(string(pins)) {
		var minor int
		var version string
		if _, err := fmt.Sscanf(line, "kubernetes-1.%d kubernetes-server %s", &minor, &version); err == nil {
			servers[minor] = version
		}
	}
	return servers, nil
}

func readRecording(minor int, version string) (*release, error) {
	text, err := os.ReadFile(recordingPath(version))
	if err != nil {
		return nil, err
	}
	var recorded recording
	if err := json.Unmarshal(text, &recorded); err != nil {
		return nil, fmt.Errorf("%s: %w", recordingPath(version), err)
	}

	r := newRelease(minor, "recorded from kube-apiserver "+version)
	var defaults []string
	for _, resource := range recorded.Resources {
		kind := groupVersionKind{resource.APIVersion, resource.Kind}
		byDefault := slices.Contains(recorded.Defaults, kind.String())
		if _, seen := r.kinds[kind]; !seen || !resource.Subresource {
			r.kinds[kind] = availability{byDefault, resource.Subresource}
		}
		if byDefault {
			defaults = append(defaults, kind.apiVersion, kind.String())
		}
	}
	slices.Sort(defaults)
	if defaults = slices.Compact(defaults); !slices.Equal(defaults, recorded.Defaults) {
		return nil, fmt.Errorf("%s: the kinds make up %v, but Helm sees %v", version, defaults, recorded.Defaults)
	}

	definitions := openAPIDefinitions{}
	for name, definition := range recorded.OpenAPI.Definitions {
		definitions[typeName(name)] = definition
	}
	for name, definition := range definitions {
		for _, k := range definition.Kinds {
			kind := groupVersionKind{strings.TrimPrefix(k.Group+"/"+k.Version, "/"), k.Kind}
			if available, ok := r.kinds[kind]; ok && !available.subresource {
				r.addRoot(kind, name, definitions.fieldsOf)
			}
		}
	}
	for kind, available := range r.kinds {
		if !available.subresource && r.roots[kind] == "" {
			return nil, fmt.Errorf("%s: the OpenAPI document lacks %s", version, kind)
		}
	}
	return r, nil
}

type openAPIDefinitions map[string]*openAPISchema

func (d openAPIDefinitions) fieldsOf(name string) fields {
	found := fields{}
	for field, schema := range d[name].Properties {
		found[field] = d.typeOf(schema)
	}
	return found
}

func (d openAPIDefinitions) typeOf(schema *openAPISchema) string {
	switch {
	// A definition with no properties has a JSON form of its own, as a quantity has.
	case schema.Ref != "" && len(d[typeName(schema.Ref)].Properties) > 0:
		return typeName(schema.Ref)
	case schema.Items != nil:
		return listOf + d.typeOf(schema.Items)
	case schema.AdditionalProperties != nil:
		return mapOf + d.typeOf(schema.AdditionalProperties)
	case schema.Type == "string" && schema.Format == "byte":
		return typeBytes
	case schema.Type == "string":
		return typeString
	}
	return typeOther
}
