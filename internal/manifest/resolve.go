package manifest

import (
	"encoding/base64"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var quotedOrBlock = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

// retag gives a scalar the type that Kubernetes, which reads YAML 1.1, gives it.
func retag(n *yaml.Node, tagged bool) {
	switch {
	case !tagged && n.Style&quotedOrBlock == 0:
		n.Tag = plainTag(n.Value)
	case n.Style&yaml.TaggedStyle == 0: // quoted, or under a bare "!"
		n.Tag = yaml.NodeTagString
	case n.Tag == "!!binary":
		if decoded, err := base64.StdEncoding.DecodeString(n.Value); err == nil {
			n.Value = string(decoded)
		}
		n.Tag = yaml.NodeTagString
	case n.Tag != yaml.NodeTagNull && n.Tag != yaml.NodeTagBool && n.Tag != yaml.NodeTagInt &&
		n.Tag != yaml.NodeTagFloat && n.Tag != yaml.MergeTag:
		n.Tag = yaml.NodeTagString
	}
}

// plainTag is the type of unquoted text. Dates and 12:30 are strings.
func plainTag(text string) string {
	if len(text) > len("false") && text[0] > '9' { // most words
		return yaml.NodeTagString
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return yaml.NodeTagNull
	case "true", "True", "TRUE", "false", "False", "FALSE", "y", "Y", "yes", "Yes", "YES",
		"n", "N", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		return yaml.NodeTagBool
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return yaml.NodeTagFloat
	case "<<":
		return yaml.MergeTag
	}
	if c := text[0]; c != '.' && c != '+' && c != '-' && (c < '0' || c > '9') {
		return yaml.NodeTagString
	}
	if len(text) < 10 && text[0] != '0' && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) { // most numbers
		return yaml.NodeTagInt
	}
	if strings.Trim(text, "0123456789+-._abcdefABCDEFxXoO") != "" {
		return yaml.NodeTagString
	}
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if _, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return yaml.NodeTagInt
	}
	if _, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return yaml.NodeTagInt
	}
	if _, err := strconv.ParseFloat(digits, 64); err == nil {
		return yaml.NodeTagFloat
	}
	return yaml.NodeTagString
}
