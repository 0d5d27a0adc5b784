package tree

import (
	"math"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// String makes a string. It is quoted, when written, if it has to be.
func String(text string) *Node { return scalar(yaml.NodeTagString, text) }

// Int makes an integer.
func Int(value int64) *Node { return scalar(yaml.NodeTagInt, strconv.FormatInt(value, 10)) }

// Bool makes a boolean.
func Bool(value bool) *Node { return scalar(yaml.NodeTagBool, strconv.FormatBool(value)) }

func scalar(tag, text string) *Node { return &Node{Kind: yaml.ScalarNode, Tag: tag, Value: text} }

// IsString reports whether Kubernetes reads n as a string.
func (n *Node) IsString() bool { return n.IsScalar() && n.Tag == yaml.NodeTagString }

// Text returns a scalar as it was written, so 1.10 is "1.10". All else is "".
func (n *Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return n.Value
}

// SetText turns a scalar into a string, keeping its place and, where it can, its quoting.
func (n *Node) SetText(text string) {
	if n != nil && n.Kind == yaml.ScalarNode {
		n.Tag, n.Value = yaml.NodeTagString, text
	}
}

// Int returns the value of a whole number in any spelling: 0440, 0x10, 1e3.
func (n *Node) Int() (int64, bool) {
	if !n.IsScalar() || n.Tag != yaml.NodeTagInt && n.Tag != yaml.NodeTagFloat {
		return 0, false
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	if value, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return value, true
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) >= 1<<53 {
		return 0, false
	}
	return int64(value), true
}

// Bool returns the value of a boolean in any YAML 1.1 spelling: true, yes, On.
func (n *Node) Bool() (value, ok bool) {
	if !n.IsScalar() || n.Tag != yaml.NodeTagBool {
		return false, false
	}
	switch strings.ToLower(n.Value) {
	case "true", "yes", "y", "on":
		return true, true
	}
	return false, true
}

// IsTrue reports whether n is the boolean true.
func (n *Node) IsTrue() bool {
	value, _ := n.Bool()
	return value
}

// Canonical returns the one spelling that all equal scalars of a type share.
func (n *Node) Canonical() string {
	switch {
	case n.IsNull():
		return "null"
	case n.Tag == yaml.NodeTagBool:
		return strconv.FormatBool(n.IsTrue())
	case n.Tag == yaml.NodeTagString:
		return n.Value
	}
	if value, ok := n.Int(); ok {
		return strconv.FormatInt(value, 10)
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	if value, err := strconv.ParseUint(digits, 0, 64); err == nil && n.Tag == yaml.NodeTagInt {
		return strconv.FormatUint(value, 10)
	}
	if value, err := strconv.ParseFloat(digits, 64); err == nil && n.Tag == yaml.NodeTagFloat {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return n.Value
}

// Null makes a null that is written out.
func Null() *Node { return scalar(yaml.NodeTagNull, "null") }
