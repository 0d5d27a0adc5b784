package redact

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// withoutValues hides the values whose keys suggest a secret, wherever they stand.
func withoutValues(text string, values map[string]any) string {
	secrets := sensitiveValues(values, false)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, base64.StdEncoding.EncodeToString([]byte(secret)), hidden)
		text = strings.ReplaceAll(text, strconv.Quote(secret), hidden)
		text = replaceWord(text, secret)
	}
	return text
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
	for range 2 { // a match takes the character that the next one starts with
		text = word.ReplaceAllString(text, "${1}"+hidden+"${2}")
	}
	return text
}

func sensitiveValues(value any, sensitive bool) []string {
	var found []string
	switch v := value.(type) {
	case map[string]any:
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
