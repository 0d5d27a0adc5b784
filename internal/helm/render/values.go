package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
	"github.com/chartshim/chartshim/internal/manifest"
)

// table is values as Helm holds them: JSON, decoded.
type table = map[string]any

const maxValuesBytes = 64 << 20

// givenValues merges the caller's values in Helm's order.
func (r *renderer) givenValues(ctx context.Context) (table, error) {
	merged := copyOf(r.BaseValues)
	for _, file := range r.Values.Files {
		data, err := r.readValues(ctx, file)
		if err != nil {
			return nil, err
		}
		if chartsource.IsURL(file) {
			file = chartsource.Redact(file)
		}
		if err := r.mergeYAML(merged, file, data); err != nil {
			return nil, err
		}
	}
	if err := r.mergeYAML(merged, "values", r.Values.YAML); err != nil {
		return nil, err
	}

	var readErr error
	setFile := func(argument string, into table) error {
		return strvals.ParseIntoFile(argument, into, func(file []rune) (any, error) {
			var data []byte
			data, readErr = r.readValues(ctx, string(file))
			return string(data), readErr
		})
	}
	for _, flag := range []struct {
		name, form string
		arguments  []string
		parse      func(string, table) error
	}{
		{"set-json", "KEY=JSON", r.Values.SetJSON, r.helm.parseSetJSON},
		{"set", `KEY=VALUE, with \, for a comma in a value`, r.Values.Set, strvals.ParseInto},
		{"set-string", `KEY=VALUE, with \, for a comma in a value`, r.Values.SetString, strvals.ParseIntoString},
		{"set-file", "KEY=PATH", r.Values.SetFile, setFile},
		{"set-literal", "KEY=VALUE", r.Values.SetLiteral, strvals.ParseLiteralInto},
	} {
		for i, argument := range flag.arguments {
			err := flag.parse(argument, merged)
			if readErr != nil {
				return nil, readErr
			}
			if err == nil {
				continue
			}
			// The parser's message would quote part of the value.
			which := fmt.Sprintf("number %d", i+1)
			if key, _, ok := strings.Cut(argument, "="); ok && !strings.Contains(key, "{") {
				which = fmt.Sprintf("%q", key)
			}
			return nil, fmt.Errorf("--%s %s is malformed or does not fit the values before it: write %s", flag.name, which, flag.form)
		}
	}
	return merged, nil
}

func (r *renderer) readValues(ctx context.Context, file string) ([]byte, error) {
	from := r.Values.Stdin
	switch {
	case chartsource.IsURL(file) && r.Root != "":
		return nil, fmt.Errorf("%s: values cannot come from a URL here, only from the repository", chartsource.Redact(file))
	case chartsource.IsURL(file):
		return r.source.Get(ctx, file)
	case strings.TrimSpace(file) != "-":
		opened, err := r.files.Open(file)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		from = opened
	case from == nil:
		return nil, errors.New("values cannot come from standard input here")
	}
	data, err := io.ReadAll(io.LimitReader(from, maxValuesBytes+1))
	if len(data) > maxValuesBytes {
		return nil, fmt.Errorf("%s: values are limited to %d MiB", file, maxValuesBytes>>20)
	}
	return data, err
}

func (r *renderer) mergeYAML(into table, name string, data []byte) error {
	// Helm's parser decides what values mean. Ours names a fault's cause without
	// quoting it, and sees past the first document.
	parsed, err := r.helm.parseValues(data)
	if err != nil {
		return valuesFault(name, data, err)
	}
	if r.HelmVersion == 3 {
		if _, fault := manifest.Open(name, data); fault != nil {
			r.warn("%v; as in Helm 3, its first document alone was used", fault)
		}
	}
	merge(into, parsed)
	if r.FindUnused {
		r.Written = slices.Concat(r.Written, unusedvalue.Documents(data))
	}
	return nil
}

// ParseValues reads a values file as a major version of Helm does. Its error quotes no value.
func ParseValues(helmVersion int, name string, data []byte) (map[string]any, error) {
	parsed, err := libraries[helmVersion].parseValues(data)
	if err != nil {
		return nil, valuesFault(name, data, err)
	}
	return parsed, nil
}

// copyOf keeps Helm from changing the caller's values.
func copyOf(values table) table {
	if values == nil {
		return table{}
	}
	return runtime.DeepCopyJSON(values)
}

// valuesFault says why Helm's parser refused a file.
func valuesFault(name string, data []byte, refusal error) error {
	if strings.Contains(refusal.Error(), "document separator") {
		return fmt.Errorf("%s: Helm 4 takes nothing but a comment on a line after ---; start the values on the next line", name)
	}
	stream, err := manifest.Split(name, data, manifest.Limits{})
	if err != nil {
		return err
	}
	for _, document := range stream.Documents {
		if _, err := document.Parse(); err != nil {
			return err
		}
	}
	if strings.Contains(refusal.Error(), "found unknown escape") {
		// JSON's \/, which our parser takes and Helm's does not.
		return fmt.Errorf("%s: %w", name, refusal)
	}
	return fmt.Errorf("%s: values must be a mapping with plain keys; is a {{ }} left unquoted?", name)
}

// merge keeps a null, which later removes the chart's default.
func merge(into, from table) {
	for key, value := range from {
		old, wasTable := into[key].(table)
		if inner, isTable := value.(table); isTable && wasTable {
			merge(old, inner)
		} else {
			into[key] = value
		}
	}
}
