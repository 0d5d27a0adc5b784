package cluster

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const hidden = "(hidden)"

// withoutValues rewords the refusal of a request. Each cause keeps only its reason.
func withoutValues(err error, body []byte) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	var sent *tree.Node
	if draft, err := manifest.Open("the request", body); err == nil {
		sent = draft.Root
	}
	status := *refusal.ErrStatus.DeepCopy()
	status.Message = maskSent(typedValue.ReplaceAllString(status.Message, "${1}${2}"), sent)
	if status.Details == nil {
		return &apierrors.StatusError{ErrStatus: status}
	}
	summary, namesFields := "the server finds it invalid", false
	for i := range status.Details.Causes {
		cause := &status.Details.Causes[i]
		if status.Reason == metav1.StatusReasonInvalid && cause.Field != "" {
			summary, namesFields = summary+fmt.Sprintf("; %s: %s", cause.Field, cause.Type), true
			cause.Message = reasonOf(cause.Message)
		}
		if cause.Type != metav1.CauseTypeFieldManagerConflict { // which holds a manager's name
			cause.Message = maskSent(cause.Message, sent)
		}
	}
	if namesFields {
		status.Message = summary
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// typedValue is where server-side apply, or a patch, quotes a value that it cannot place.
var typedValue = regexp.MustCompile(`(?m)(, got )(?:&|\{|map\[|\[).*$|(map: )map\[.*\] `)

// reasonOf drops the value from a cause such as `Invalid value: "x": must be a number`,
// and any further lines, which can hold a diff of two pod specs.
func reasonOf(message string) string {
	kind, rest, _ := strings.Cut(message, ": ")
	switch kind {
	case "Required value", "Forbidden", "Too long":
	case "Invalid value", "Unsupported value", "Duplicate value", "Not found", "Too many":
		if kind != "Invalid value" || valueStart.MatchString(rest) { // from 1.35 on, a CEL rule's reason may follow at once
			rest = afterValue(rest)
		}
	default:
		return "not accepted"
	}
	if rest, _, _ = strings.Cut(rest, "\n"); rest == "" || kind == "Invalid value" {
		return cmp.Or(rest, strings.ToLower(kind))
	}
	return strings.ToLower(kind) + ": " + rest
}

// valueStart is how a value opens, in Go's or JSON's syntax. A word with a colon after it, or alone, may be one too.
var valueStart = regexp.MustCompile(`^(["{\[&(<*]|map\[|[\w.]+\{|\w+\.[A-Z]\w*\(|\S*(: |$))`)

// afterValue passes a value in Go's or JSON's syntax, and the colon after it.
func afterValue(text string) string {
	for depth := 0; text != ""; {
		if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
			text = text[len(quoted):]
			continue
		}
		switch {
		case text[0] == '"':
			return "" // its end cannot be found
		case depth == 0 && strings.HasPrefix(text, ": "):
			return text[2:]
		case strings.ContainsRune("{[(", rune(text[0])):
			depth++
		case strings.ContainsRune("}])", rune(text[0])):
			depth--
		}
		text = text[1:]
	}
	return ""
}

// maskSent also hides a container's arguments, since a policy's words can end up in a published plan. A short one is an ordinary word.
func maskSent(text string, sent *tree.Node) string {
	const shortest = 8
	var arguments []string
	sent.Walk(func(n *tree.Node) {
		for _, argument := range slices.Concat(n.Get("args").Texts(), n.Get("command").Texts()) {
			_, value, _ := strings.Cut(argument, "=")
			arguments = append(arguments, argument, value)
		}
	})
	return hide(Mask(text, sent), slices.DeleteFunc(arguments, func(argument string) bool { return len(argument) < shortest }))
}

// Mask hides in text what objects hold as data or as env values. A webhook or a policy may quote those.
func Mask(text string, objects ...*tree.Node) string {
	var values []string
	for _, root := range objects {
		for _, value := range slices.Concat(root.All("data.*"), root.All("stringData.*")) {
			decoded, _ := base64.StdEncoding.DecodeString(value.Text())
			values = append(values, value.Text(), string(decoded), base64.StdEncoding.EncodeToString([]byte(value.Text())))
		}
		root.Walk(func(n *tree.Node) {
			for _, value := range n.All("env[].value") {
				values = append(values, value.Text())
			}
		})
	}
	return hide(text, values)
}

func hide(text string, values []string) string {
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range slices.DeleteFunc(values, func(value string) bool { return value == "" }) {
		text = strings.NewReplacer(strconv.Quote(value), hidden, string(tree.String(value).JSON()), hidden, "'"+value+"'", hidden).Replace(text)
		switch {
		case len(value) >= 12:
			text = strings.ReplaceAll(text, value, hidden)
		case len(value) >= 4 && strings.Contains(text, value): // a shorter one would hide ordinary words
			if word, err := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(value) + `($|\W)`); err == nil {
				for range 2 { // a match takes the character that the next one starts with
					text = word.ReplaceAllString(text, "${1}"+hidden+"${2}")
				}
			}
		}
	}
	return text
}
