package render

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"helm.sh/helm/v3/pkg/chart"
)

// checkSchemas validates as Helm does. Helm's own validator would follow a $ref
// to any file or host, and quote the value that failed.
func (r *renderer) checkSchemas(ctx context.Context, loaded *chart.Chart, values table) error {
	faults, err := r.schemaFaults(ctx, loaded, values)
	if err != nil || len(faults) == 0 {
		return err
	}
	return fmt.Errorf("values don't meet the specifications of the schema:\n%s", strings.Join(faults, "\n"))
}

func (r *renderer) schemaFaults(ctx context.Context, loaded *chart.Chart, values table) ([]string, error) {
	var faults []string
	schema, err := r.compileSchema(ctx, loaded)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !json.Valid(loaded.Schema) {
		line := 1 + bytes.Count(loaded.Schema[:min(int(syntax.Offset), len(loaded.Schema))], []byte("\n"))
		return nil, fmt.Errorf("%s/values.schema.json:%d: not valid JSON: %w", loaded.ChartFullPath(), line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s/values.schema.json: %w", loaded.ChartFullPath(), err)
	}
	if schema != nil {
		if failed, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			faults = describe(loaded.Name(), failed, message.NewPrinter(language.English))
			slices.Sort(faults)
		}
	}
	for _, sub := range loaded.Dependencies() {
		if subValues, ok := values[sub.Name()].(table); ok {
			more, err := r.schemaFaults(ctx, sub, subValues)
			if err != nil {
				return nil, err
			}
			faults = append(faults, more...)
		}
	}
	return slices.Compact(faults), nil
}

var errRemoteSchema = errors.New("remote schema")

// compileSchema returns nil where there is nothing to check.
func (r *renderer) compileSchema(ctx context.Context, loaded *chart.Chart) (*jsonschema.Schema, error) {
	if loaded.Schema == nil {
		return nil, nil
	}
	const address = "file:///values.schema.json" // Helm's, on which a relative $ref depends
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(loaded.Schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader(func(address string) ([]byte, error) { return r.readSchema(ctx, address) }))
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if failed, ok := errors.AsType[*jsonschema.LoadURLError](err); ok && errors.Is(failed.Err, errRemoteSchema) {
		r.warn("the values of %s were not checked, since its schema needs %s", loaded.Name(), failed.URL)
		return nil, nil
	}
	return schema, err
}

func (r *renderer) readSchema(ctx context.Context, address string) ([]byte, error) {
	switch scheme, _, _ := strings.Cut(address, ":"); scheme {
	case "urn":
		return []byte("true"), nil // as in Helm: it names no place, so it allows all
	case "file":
		file, err := jsonschema.FileLoader{}.ToFile(address)
		if err != nil {
			return nil, err
		}
		return r.readValues(ctx, file)
	case "http", "https":
		if !r.FetchSchemas || r.Root != "" {
			return nil, errRemoteSchema
		}
		return r.source.Get(ctx, address)
	default:
		return nil, fmt.Errorf("a $ref cannot use the scheme %q", scheme)
	}
}

type schemaLoader func(address string) ([]byte, error)

func (read schemaLoader) Load(address string) (any, error) {
	data, err := read(address)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

// describe gives a line for each innermost cause.
func describe(chartName string, failed *jsonschema.ValidationError, printer *message.Printer) []string {
	var lines []string
	for _, cause := range failed.Causes {
		lines = append(lines, describe(chartName, cause, printer)...)
	}
	if len(lines) > 0 {
		return lines
	}
	var fault string
	switch k := failed.ErrorKind.(type) {
	case *kind.Pattern:
		fault = fmt.Sprintf("does not match the pattern %q", k.Want)
	case *kind.Format:
		fault = "is not a valid " + k.Want
	case *kind.Minimum:
		fault = "must be at least " + k.Want.RatString()
	case *kind.Maximum:
		fault = "must be at most " + k.Want.RatString()
	case *kind.ExclusiveMinimum:
		fault = "must be more than " + k.Want.RatString()
	case *kind.ExclusiveMaximum:
		fault = "must be less than " + k.Want.RatString()
	case *kind.MultipleOf:
		fault = "must be a multiple of " + k.Want.RatString()
	default: // the other messages do not quote the value
		fault = k.LocalizedString(printer)
	}
	return []string{fmt.Sprintf("- %s at '/%s': %s", chartName, strings.Join(failed.InstanceLocation, "/"), fault)}
}
