package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/suggest"
)

// parameter is an item of an Application's spec.source.plugin.parameters.
type parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string"`
	Array  []string          `json:"array"`
	Map    map[string]string `json:"map"`
}

// declaration is a parameter that deploy/argocd/plugin.yaml announces.
type declaration struct {
	// collection is "string", "array" or "map".
	collection string
	chartOnly  bool
	apply      func(parameter) error
}

func (a *App) declarations() map[string]declaration {
	values := &a.Chart.Values
	return map[string]declaration{
		"values-files": {"array", true, func(p parameter) error {
			if slices.ContainsFunc(p.Array, func(file string) bool { return strings.HasPrefix(file, "$") }) {
				return errors.New("a plugin cannot read another source's files through $: keep them in this repository")
			}
			values.Files = append(values.Files, p.Array...)
			return nil
		}},
		"values": {"string", true, func(p parameter) error {
			values.YAML = []byte(p.String)
			return nil
		}},
		"set": {"map", true, func(p parameter) error {
			for _, key := range slices.Sorted(maps.Keys(p.Map)) {
				values.Set = append(values.Set, key+"="+escapeCommas(p.Map[key]))
			}
			return nil
		}},
		"release-name": {"string", true, func(p parameter) error {
			a.Chart.ReleaseName = p.String
			return nil
		}},
		"skip-crds": {"string", false, func(p parameter) error {
			skip, err := p.boolean()
			a.Chart.IncludeCRDs = !skip
			return err
		}},
		"skip-schema-validation": {"string", false, func(p parameter) (err error) {
			a.Chart.SkipSchemaValidation, err = p.boolean()
			return err
		}},
		"recurse": {"string", false, func(p parameter) (err error) {
			a.recurse, err = p.boolean()
			return err
		}},
		"helm-version": {"string", false, func(p parameter) (err error) {
			if err = p.either("3", "4"); err == nil {
				a.HelmVersion, err = strconv.Atoi(p.String)
			}
			return err
		}},
		"dedupe-sync": {"string", false, func(p parameter) error {
			a.DedupeSync = p.String
			return p.either(duplicates.SyncAuto, duplicates.SyncServerSide)
		}},
		"enable": {"array", false, func(p parameter) error {
			a.Enable = append(a.Enable, p.Array...)
			return rules.Options{Enable: p.Array}.Validate()
		}},
		"disable": {"array", false, func(p parameter) error {
			a.Disable = append(a.Disable, p.Array...)
			return rules.Options{Disable: p.Array}.Validate()
		}},
	}
}

// readParameters refuses what it does not know: a misspelt values-files would
// otherwise deploy the chart's defaults.
func (a *App) readParameters(encoded string) error {
	if strings.TrimSpace(encoded) == "" {
		return nil
	}
	var parameters []parameter
	if json.Unmarshal([]byte(encoded), &parameters) != nil {
		return errors.New("ARGOCD_APP_PARAMETERS is not a JSON list of {name, string | array | map}")
	}
	declared := a.declarations()
	seen := map[string]bool{}
	for _, p := range parameters {
		declaration, ok := declared[p.Name]
		if !ok {
			names := slices.Sorted(maps.Keys(declared))
			return fmt.Errorf("unknown parameter %q%s (known: %s)", p.Name, suggest.Hint(p.Name, names), strings.Join(names, ", "))
		}
		// Argo CD's form leaves empty items and values behind.
		p.Array = slices.DeleteFunc(p.Array, func(item string) bool { return item == "" })
		switch given := p.collections(); {
		case len(given) == 0:
			continue
		case !slices.Equal(given, []string{declaration.collection}):
			return fmt.Errorf("parameter %s takes `%s:`, not `%s:`", p.Name, declaration.collection, strings.Join(given, ":` and `"))
		case seen[p.Name] && declaration.collection == "string":
			return fmt.Errorf("parameter %s is given twice: keep one", p.Name)
		}
		seen[p.Name] = true
		if err := declaration.apply(p); err != nil {
			return fmt.Errorf("parameter %s: %w", p.Name, err)
		}
		if declaration.chartOnly {
			a.chartOnly = p.Name
		}
	}
	return nil
}

// collections names the fields that hold something.
func (p parameter) collections() []string {
	var given []string
	if p.String != "" {
		given = append(given, "string")
	}
	if len(p.Array) > 0 {
		given = append(given, "array")
	}
	if len(p.Map) > 0 {
		given = append(given, "map")
	}
	return given
}

func (p parameter) boolean() (bool, error) {
	value, err := strconv.ParseBool(p.String)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", p.String)
	}
	return value, nil
}

func (p parameter) either(one, other string) error {
	if p.String != one && p.String != other {
		return fmt.Errorf("%q is neither %s nor %s", p.String, one, other)
	}
	return nil
}

// escapeCommas keeps a value whole, unless it is a list such as {a,b}. Argo CD
// treats its own Helm parameters so.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}
