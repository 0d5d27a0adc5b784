package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"duplicate-env", "duplicate-entry", "failOn"}
	for given, want := range map[string]string{
		"duplicate-evn": `; did you mean "duplicate-env"?`,
		"fail-on":       `; did you mean "failOn"?`,
		"colour":        "",
	} {
		if got := Hint(given, known); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}
