package render

import (
	"cmp"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const hidden = "(hidden)"

// quotations match where the template engine and the YAML parser quote their
// input. The first group is the part to keep.
var quotations = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`(tpl function execution for |cannot parse template |parsing |as )"(?:[^"\\]|\\.)*"`,
		`(range can't iterate over |invalid map key: |unsupported map key |unknown anchor |cannot decode |cannot unmarshal !!|unsupported value: )(?s:.*)`,
	}, "|"))
})

// withoutValues takes out of an error whatever could be a Secret's or an env
// var's value. A chart's own `fail` message can hold anything, so there it
// goes by the names of the values.
func withoutValues(err error, values table) error {
	text := quotations().ReplaceAllString(err.Error(), "${1}${2}"+hidden)
	secrets := sensitiveValues(values, false)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, base64.StdEncoding.EncodeToString([]byte(secret)), hidden)
		text = strings.ReplaceAll(text, strconv.Quote(secret), hidden)
		text = replaceWord(text, secret)
	}
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}

// replaceWord spares a longer word or a path that merely contains secret.
func replaceWord(text, secret string) string {
	if !strings.Contains(text, secret) {
		return text
	}
	word, err := regexp.Compile(`(^|[^\w/.(-])` + regexp.QuoteMeta(secret) + `($|[^\w/-])`)
	if err != nil || len(secret) >= 12 {
		return strings.ReplaceAll(text, secret, hidden)
	}
	return word.ReplaceAllString(text, "${1}"+hidden+"${2}")
}

func sensitiveValues(value any, sensitive bool) []string {
	var found []string
	switch v := value.(type) {
	case table:
		for key, inner := range v {
			found = append(found, sensitiveValues(inner, key != "name" && (sensitive || isSensitiveKey(key)))...)
		}
	case []any:
		for _, inner := range v {
			found = append(found, sensitiveValues(inner, sensitive)...)
		}
	case string:
		// Anything shorter would hide ordinary words.
		if sensitive && len(v) >= 4 {
			found = append(found, v)
		}
	}
	return found
}

func isSensitiveKey(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc([]string{"pass", "secret", "token", "key", "credential", "cert", "auth", "env", "dsn"},
		func(word string) bool { return strings.Contains(key, word) })
}
