package template

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// ExpandName makes a release's name from the text of --name-template.
func ExpandName(text string) (string, error) {
	var name strings.Builder
	parsed, err := template.New("name").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err == nil {
		err = parsed.Execute(&name, nil)
	}
	if err != nil {
		return "", fmt.Errorf("--name-template: %w", err)
	}
	return name.String(), nil
}
