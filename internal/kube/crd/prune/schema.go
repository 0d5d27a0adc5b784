package prune

import (
	"cmp"
	"encoding/json"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// definition holds the fields of both v1 and v1beta1 that bear on pruning.
type definition struct {
	APIVersion string `json:"apiVersion"`
	Spec       struct {
		PreserveUnknownFields *bool      `json:"preserveUnknownFields"`
		Version               string     `json:"version"`
		Validation            validation `json:"validation"`
		Versions              []struct {
			Name   string     `json:"name"`
			Schema validation `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

type validation struct {
	Schema *v1.JSONSchemaProps `json:"openAPIV3Schema"`
}

// structural returns nil for a CRD under which the server neither prunes nor defaults.
func structural(crd []byte, version string) (*schema.Structural, error) {
	var d definition
	if err := json.Unmarshal(crd, &d); err != nil {
		return nil, err
	}
	declared, found := d.Spec.Validation.Schema, version != "" && d.Spec.Version == version
	for _, v := range d.Spec.Versions {
		if v.Name == version {
			declared, found = cmp.Or(v.Schema.Schema, declared), true
		}
	}
	preserves := d.APIVersion == "apiextensions.k8s.io/v1beta1"
	if d.Spec.PreserveUnknownFields != nil {
		preserves = *d.Spec.PreserveUnknownFields
	}
	switch {
	case !found:
		return nil, fmt.Errorf("it has no version %q", version)
	case preserves:
		return nil, nil
	case declared == nil:
		return nil, fmt.Errorf("its version %s has no schema", version)
	}
	var internal apiextensions.JSONSchemaProps
	if err := v1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(declared, &internal, nil); err != nil {
		return nil, err
	}
	return schema.NewStructural(&internal)
}

func field(s *schema.Structural, key string) *schema.Structural {
	if s == nil {
		return nil
	}
	if property, ok := s.Properties[key]; ok {
		return &property
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

func items(s *schema.Structural) *schema.Structural {
	if s == nil {
		return nil
	}
	return s.Items
}
