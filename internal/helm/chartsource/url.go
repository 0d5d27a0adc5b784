package chartsource

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// errBadURL does not quote the URL, which may hold a password.
var errBadURL = errors.New("a repository's or a chart's URL is malformed")

// IsURL tells a URL from a path.
func IsURL(ref string) bool {
	scheme, _, ok := strings.Cut(ref, "://")
	return ok && scheme != "" && !strings.ContainsAny(scheme, `/\`)
}

// Redact drops the parts of a URL that can hold a password or a token.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

// redactError redacts the address in an error of Helm's, and any other URL, such as that of a redirect.
func redactError(err error, address string) error {
	text := err.Error()
	if _, query, _ := strings.Cut(address, "?"); query != "" {
		text = strings.ReplaceAll(text, "?"+query, "") // it may hold a space, at which the pattern would end
	}
	return redactedError{regexp.MustCompile(`\w+://[^\s"]*[^\s":]`).ReplaceAllStringFunc(text, Redact), err}
}

// redactedError matches its cause, but does not hand it out.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }

func (e redactedError) Is(target error) bool { return errors.Is(e.cause, target) }

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Host
}

func withSlash(address string) string { return strings.TrimSuffix(address, "/") + "/" }
