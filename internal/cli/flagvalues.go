package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/kube/podsecurity"
	"github.com/chartshim/chartshim/internal/report"
)

// listValue is a flag that is repeated or comma-separated.
type listValue []string

func (l *listValue) Type() string   { return "list" }
func (l *listValue) String() string { return strings.Join(*l, ",") }
func (l *listValue) Set(text string) error {
	*l = append(*l, config.SplitList(text)...)
	return nil
}

// componentsValue is a list of NAME=VERSION.
type componentsValue map[string]string

func (c *componentsValue) Type() string   { return "list" }
func (c *componentsValue) String() string { return "" }
func (c *componentsValue) Set(text string) error {
	if *c == nil {
		*c = componentsValue{}
	}
	return config.AddComponents(*c, text)
}

// acceptValue is a list of RULE or RULE:KIND/NAME.
type acceptValue []report.Acceptance

func (a *acceptValue) Type() string   { return "list" }
func (a *acceptValue) String() string { return "" }
func (a *acceptValue) Set(text string) error {
	accepted, err := config.ParseAccept(text)
	*a = append(*a, accepted...)
	return err
}

type thresholdValue report.Threshold

func (t *thresholdValue) Type() string   { return "outcome" }
func (t *thresholdValue) String() string { return string(*t) }
func (t *thresholdValue) Set(text string) error {
	threshold, err := report.ParseThreshold(text)
	*t = thresholdValue(threshold)
	return err
}

// countValue is a number above zero.
type countValue int

func (c *countValue) Type() string   { return "count" }
func (c *countValue) String() string { return strconv.Itoa(int(*c)) }
func (c *countValue) Set(text string) error {
	count, err := strconv.Atoi(text)
	if err != nil || count <= 0 {
		return fmt.Errorf("%q is not a whole number above 0", text)
	}
	*c = countValue(count)
	return nil
}

// sizeValue is a number of bytes, with or without a unit.
type sizeValue int

func (s *sizeValue) Type() string   { return "size" }
func (s *sizeValue) String() string { return strconv.Itoa(int(*s)) }
func (s *sizeValue) Set(text string) error {
	units := map[string]int{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
	suffix := strings.TrimLeft(text, "0123456789")
	count, err := strconv.Atoi(strings.TrimSuffix(text, suffix))
	unit := units[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(suffix)), "b")]
	if err != nil || count == 0 || unit == 0 || count > math.MaxInt/2/unit {
		return fmt.Errorf("%q is not a size, such as 512MiB", text)
	}
	*s = sizeValue(count * unit)
	return nil
}

// helmVersionValue is a major version of Helm.
type helmVersionValue int

func (h *helmVersionValue) Type() string   { return "major" }
func (h *helmVersionValue) String() string { return strconv.Itoa(int(*h)) }
func (h *helmVersionValue) Set(text string) error {
	major, err := config.ParseHelmVersion(text)
	*h = helmVersionValue(major)
	return err
}

// levelValue is a Pod Security level.
type levelValue string

func (l *levelValue) Type() string   { return "level" }
func (l *levelValue) String() string { return string(*l) }
func (l *levelValue) Set(text string) error {
	*l = levelValue(text)
	return podsecurity.CheckLevel(text)
}
