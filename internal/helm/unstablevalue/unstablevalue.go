// Package unstablevalue carries out the rule unstable-value: it renders a chart again, and compares the Secrets.
package unstablevalue

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/shell"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Secret is one that a run is about to apply, with its repairs and patches.
type Secret struct {
	*object.Object
	// Live is what it replaces. It is nil under Argo CD, where any key counts.
	Live *tree.Node
}

// Source is the chart that the Secrets came from.
type Source struct {
	// Chart may be nil.
	Chart  *chart.Chart
	Parser object.Parser
	// Rendered is the first render, before any repair.
	Rendered []byte
	// Render makes another, with further arguments of --set-string.
	Render func(set []string) ([]byte, error)
	// Thorough spends more than one render on finding the values that pin the keys.
	Thorough bool
}

// key is one of a Secret's.
type key struct {
	secret *Secret
	name   string
	// pin is the chart's value that sets it, if that is known.
	pin string
}

// Find renders nothing unless a key would change. The error is that of the second render.
func Find(secrets []Secret, source Source) ([]engine.Finding, error) {
	keys := changing(secrets)
	if len(keys) == 0 {
		return nil, nil
	}
	again, err := source.Render(nil)
	if err != nil {
		return nil, err
	}
	first, second := source.secretsOf(source.Rendered), source.secretsOf(again)
	keys = slices.DeleteFunc(keys, func(k *key) bool {
		one, other := first[k.secret.ID][k.name], second[k.secret.ID][k.name]
		isPatched := one != dataOf(k.secret.Root)[k.name]
		return isPatched || one == other || other == ""
	})
	source.findPins(keys)
	var findings []engine.Finding
	for i := range secrets {
		if own := slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return k.secret != &secrets[i] }); len(own) > 0 {
			findings = append(findings, secrets[i].Finding(advice.UnstableValueName, engine.Advised, secrets[i].message(own)))
		}
	}
	return findings, nil
}

// changing returns the keys that would get another value than their live one.
func changing(secrets []Secret) (keys []*key) {
	for i, s := range secrets {
		if engine.SkipsOf(s.Root).Covers(advice.UnstableValueName) {
			continue
		}
		next, live := dataOf(s.Root), dataOf(s.Live)
		for _, name := range slices.Sorted(maps.Keys(next)) {
			if s.Live == nil || live[name] != "" && live[name] != next[name] {
				keys = append(keys, &key{secret: &secrets[i], name: name})
			}
		}
	}
	return keys
}

// dataOf returns a Secret's keys as the server stores them, decoded.
func dataOf(secret *tree.Node) map[string]string {
	data := map[string]string{}
	for name, value := range secret.Get("data").Fields() {
		decoded, _ := base64.StdEncoding.DecodeString(value.Text()) // the server tells of that
		data[name] = string(decoded)
	}
	for name, value := range secret.Get("stringData").Fields() {
		data[name] = value.Text()
	}
	return data
}

func (s Source) secretsOf(stream []byte) map[object.ID]map[string]string {
	set, _ := s.Parser.Parse(engine.File{Text: stream}) // a Secret that is not found gets no advice
	secrets := map[object.ID]map[string]string{}
	for _, o := range set.All() {
		if o.Is("Secret") {
			secrets[o.ID] = dataOf(o.Root)
		}
	}
	return secrets
}

func (s Secret) message(keys []*key) string {
	var names, pins, unpinned []string
	for _, k := range keys {
		switch names = append(names, k.name); {
		case k.pin == "":
			unpinned = append(unpinned, k.name)
		case s.Live == nil:
			pins = append(pins, k.pin)
		default:
			path := "jsonpath={.data." + strings.ReplaceAll(k.name, ".", `\.`) + "}"
			pins = append(pins, fmt.Sprintf("--set-file %s=<(kubectl get secret %s -n %s -o %s | base64 -d)", shell.Quote(k.pin), s.Name, s.Namespace, shell.Quote(path)))
		}
	}
	effect, pinned := "this run would overwrite the live value", "to keep that, pass "+strings.Join(pins, " ")
	otherwise := "give the chart the live value or an existing Secret, or have its template read the live one with `lookup`"
	if s.Live == nil {
		effect, pinned = "it would change at each sync", "to pin that, set "+strings.Join(pins, " and ")+" in the values"
		otherwise = "give the chart a fixed value or an existing Secret, or list the key in the Application's ignoreDifferences, with RespectIgnoreDifferences=true"
	}
	var fixes []string
	if len(pins) > 0 {
		fixes = append(fixes, pinned)
	}
	if len(unpinned) > 0 {
		fixes = append(fixes, "to pin "+suggest.Some(unpinned, ", ")+", "+otherwise)
	}
	return fmt.Sprintf("the value of %s differs with each render, so %s; %s", suggest.Some(names, ", "), effect, strings.Join(fixes, "; "))
}
