package releases

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// readFluxValues takes the steps of ChartValuesFromReferences in fluxcd/pkg, which reads
// only the first document of a text, as Helm 3 does.
func (r *reading) readFluxValues(spec *tree.Node) error {
	inline, err := parseValues(3, "spec.values", jsonOf(spec.Get("values")))
	if err != nil {
		return err
	}
	r.noteAnchors(spec.Get("values"))
	var all values
	for _, ref := range spec.Get("valuesFrom").Items() {
		name, path := ref.Get("kind").Text()+"/"+ref.Get("name").Text(), ref.Get("targetPath").Text()
		text, found, err := r.referredText(ref, name)
		if err != nil {
			return err
		} else if !found {
			continue
		}
		if ref.Get("kind").Text() == "Secret" {
			r.noteSecret(text, path == "")
		}
		if path == "" {
			parsed, err := parseValues(3, name, []byte(text))
			if err != nil {
				return err
			}
			all = merged(all, parsed)
			r.noteAnchors(unusedvalue.Documents([]byte(text))...)
			continue
		}
		// As in Flux, this beats an inline value only by writing through to a map that the two share.
		if all = merged(all, inline); setPath(all, path, text, ref.Get("literal").IsTrue()) != nil {
			return brokenError{fmt.Errorf("the value of %s cannot be set at %s; with `literal: true`, it may hold any character", name, path)}
		}
	}
	r.Render.BaseValues = merged(all, inline)
	return nil
}

func (r *reading) referredText(ref *tree.Node, name string) (text string, found bool, err error) {
	optional, key := ref.Get("optional").IsTrue(), cmp.Or(ref.Get("valuesKey").Text(), "values.yaml")
	source, err := r.follow(ref, r.Ref.Namespace)
	switch {
	case errors.Is(err, errAbsent) && optional:
		r.Flux.AbsentValues = name
		return "", false, nil
	case err != nil:
		return "", false, err
	case isEncrypted(source):
		return "", false, fmt.Errorf("its values in %s are encrypted", name)
	}
	data, err := dataOf(source)
	if text, found = data[key]; err == nil && !found && !optional {
		err = fmt.Errorf("%s has no key %s", name, key)
	}
	return text, found, cmp.Or(err, requirePlain(name, []byte(text)))
}

// dataOf returns what a ConfigMap or a Secret holds.
func dataOf(source *tree.Node) (map[string]string, error) {
	data := map[string]string{}
	for key, value := range source.Get("data").Fields() {
		data[key] = value.Text()
		if ref := refOf(source); ref.Kind == "Secret" && !isEncrypted(source) {
			decoded, err := base64.StdEncoding.DecodeString(value.Text())
			if err != nil {
				return nil, fmt.Errorf("the key %s of Secret/%s is not base64", key, ref.Name)
			}
			data[key] = string(decoded)
		}
	}
	for key, value := range source.Get("stringData").Fields() {
		data[key] = value.Text()
	}
	return data, nil
}

func setPath(into values, path, text string, literal bool) error {
	isQuoted := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case literal:
		return strvals.ParseLiteralInto(path+"="+text, into)
	case isQuoted(`"`) || isQuoted(`'`):
		return strvals.ParseIntoString(path+"="+strings.Trim(text, `"'`), into)
	}
	return strvals.ParseInto(path+"="+text, into)
}

// noteSecret keeps a Secret's values out of messages and patches.
func (r *reading) noteSecret(text string, isYAML bool) {
	held := tree.String(strings.Trim(text, `"'`))
	if draft, err := manifest.Open("", []byte(text)); isYAML && err == nil {
		held = draft.Root
	}
	held.Walk(func(n *tree.Node) {
		// A chart may trim a value, or quote a number.
		if _, isSwitch := n.Bool(); n.IsScalar() && !isSwitch && strings.TrimSpace(n.Text()) != "" {
			r.Render.Secrets = append(r.Render.Secrets, strings.TrimSpace(n.Text()))
		}
	})
}
