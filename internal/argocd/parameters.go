package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Parameter is an item of an Application's spec.source.plugin.parameters.
type Parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// IgnoreMissingFiles is the parameter that passes over a values file that does not exist.
const IgnoreMissingFiles = "ignore-missing-value-files"

// declaration is a parameter that deploy/argocd/plugin.yaml announces.
type declaration struct {
	// collection is "string", "array" or "map".
	collection string
	chartOnly  bool
	apply      func(Parameter) error
}

// reader fills in an App. It holds what has to wait for other parameters.
type reader struct {
	*App
	getenv func(string) string

	valuesFiles        []string
	ignoreMissingFiles bool
	inline             config.Config
}

func (r *reader) declarations() map[string]declaration {
	chart := &r.Chart
	text := func(into *string) declaration {
		return declaration{"string", true, func(p Parameter) error {
			*into = p.String
			return nil
		}}
	}
	list := func(into *[]string) declaration {
		return declaration{"array", true, func(p Parameter) error {
			*into = append(*into, p.Array...)
			return nil
		}}
	}
	boolean := func(into *bool) declaration {
		return declaration{"string", false, func(p Parameter) (err error) {
			*into, err = p.boolean()
			return err
		}}
	}
	ruleNames := func(into *[]string) declaration {
		return declaration{"array", false, func(p Parameter) error {
			*into = append(*into, p.Array...)
			return rules.Options{Enable: r.Config.Enable, Disable: r.Config.Disable}.Validate()
		}}
	}
	set := func(into *[]string, resolve func(string) (string, error)) declaration {
		return declaration{"map", true, func(p Parameter) error {
			for _, key := range slices.Sorted(maps.Keys(p.Map)) {
				value, err := resolve(p.Map[key])
				if err != nil {
					return err
				}
				*into = append(*into, key+"="+escapeCommas(value))
			}
			return nil
		}}
	}
	expanded := func(value string) (string, error) { return expand(value, r.getenv), nil }
	return map[string]declaration{
		"values-files":     list(&r.valuesFiles),
		IgnoreMissingFiles: boolean(&r.ignoreMissingFiles),
		"values": {"string", true, func(p Parameter) error {
			chart.Values.YAML = []byte(p.String)
			return nil
		}},
		"set":        set(&chart.Values.Set, expanded),
		"set-string": set(&chart.Values.SetString, expanded),
		"set-file": set(&chart.Values.SetFile, func(written string) (string, error) {
			paths, _, err := r.find(written, r.getenv)
			if err == nil && len(paths) > 1 {
				err = fmt.Errorf("%s matches several files", written)
			}
			return strings.Join(paths, ""), err
		}),
		"release-name": text(&chart.ReleaseName),
		"namespace":    text(&chart.Namespace),
		"kube-version": text(&chart.Capabilities.KubeVersion),
		"api-versions": list(&chart.Capabilities.APIVersions),
		"lookup":       list(&r.Lookup),
		"skip-crds": {"string", false, func(p Parameter) error {
			skip, err := p.boolean()
			chart.IncludeCRDs = !skip
			return err
		}},
		"skip-tests":             boolean(&chart.SkipTests),
		"skip-schema-validation": boolean(&chart.SkipSchemaValidation),
		"recurse":                boolean(&r.recurse),
		"helm-version": {"string", false, func(p Parameter) (err error) {
			if err = p.oneOf("3", "4"); err == nil {
				chart.HelmVersion, err = strconv.Atoi(p.String)
			}
			return err
		}},
		"dedupe-sync": {"string", false, func(p Parameter) error {
			r.DedupeSync = p.String
			return p.oneOf(duplicates.SyncAuto, duplicates.SyncServerSide, duplicates.SyncNone)
		}},
		"config": {"string", false, func(p Parameter) error {
			inline, err := config.Parse("config", []byte(p.String))
			if err == nil {
				r.inline = *inline
			}
			return err
		}},
		"enable":  ruleNames(&r.Config.Enable),
		"disable": ruleNames(&r.Config.Disable),
	}
}

// read refuses what it does not know: a misspelt values-files would otherwise
// deploy the chart's defaults.
func (r *reader) read(parameters []Parameter) (err error) {
	declared := r.declarations()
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
			r.chartOnly = p.Name
		}
	}
	r.Config = r.inline.With(r.Config)
	if r.Chart.Values.Files, err = r.findAll(r.valuesFiles, r.ignoreMissingFiles, r.getenv); err != nil {
		return fmt.Errorf("parameter values-files: %w", err)
	}
	if r.Lookup, err = r.findAll(r.Lookup, false, r.getenv); err != nil {
		return fmt.Errorf("parameter lookup: %w", err)
	}
	return nil
}

// collections names the fields that hold something.
func (p Parameter) collections() []string {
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

func (p Parameter) boolean() (bool, error) {
	value, err := strconv.ParseBool(p.String)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", p.String)
	}
	return value, nil
}

func (p Parameter) oneOf(choices ...string) error {
	if !slices.Contains(choices, p.String) {
		return fmt.Errorf("%q is neither %s", p.String, strings.Join(choices, " nor "))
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
