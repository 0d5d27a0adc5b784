package render

import (
	"context"
	"maps"

	"helm.sh/helm/v3/pkg/strvals"
)

// againWith makes Result.Again. given is what the chart was prepared with, and what each of its renders starts from.
func (r *renderer) againWith(prepared *preparedChart, given table, apiVersions []string) func(context.Context, []string) ([]byte, error) {
	return func(ctx context.Context, set []string) ([]byte, error) {
		defer func(before table) { clear(given); maps.Copy(given, before) }(cloneTables(given))
		for _, argument := range set {
			if err := strvals.ParseIntoString(argument, given); err != nil {
				return nil, err
			}
		}
		rendered, err := prepared.execute(ctx, apiVersions)
		if err != nil {
			return nil, err
		}
		result, err := r.assemble(prepared.chart, rendered)
		if err != nil {
			return nil, err
		}
		return result.Stream, nil
	}
}

func cloneTables(values table) table {
	clone := maps.Clone(values)
	for key, value := range clone {
		if inner, ok := value.(table); ok {
			clone[key] = cloneTables(inner)
		}
	}
	return clone
}
