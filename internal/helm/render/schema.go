package render

import (
	"bytes"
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

	"github.com/chartshim/chartshim/internal/helm/chartsource"
)

// checkSchemas validates as Helm does. Helm's own validator would quote the value that failed.
func checkSchemas(loaded *chart.Chart, values table) error {
	faults, err := schemaFaults(loaded, values)
	if err != nil || len(faults) == 0 {
		return err
	}
	return fmt.Errorf("values don't meet the specifications of the schema:\n%s", strings.Join(faults, "\n"))
}

func schemaFaults(loaded *chart.Chart, values table) ([]string, error) {
	var faults []string
	schema, err := compileSchema(loaded)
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
			more, err := schemaFaults(sub, subValues)
			if err != nil {
				return nil, err
			}
			faults = append(faults, more...)
		}
	}
	return slices.Compact(faults), nil
}

// compileSchema returns nil where there is nothing to check.
func compileSchema(loaded *chart.Chart) (*jsonschema.Schema, error) {
	if loaded.Schema == nil {
		return nil, nil
	}
	const address = "file:///values.schema.json" // Helm's, on which a relative $ref depends
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(loaded.Schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(urnLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if failed, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("an external $ref is refused, as in Helm: put %s into the schema, or use --skip-schema-validation", chartsource.Redact(failed.URL))
	}
	return schema, err
}

// urnLoader reads nothing, since a chart could name any file or host.
type urnLoader struct{}

func (urnLoader) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil // as in Helm: it names no place, so it allows all
	}
	return nil, errors.ErrUnsupported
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
