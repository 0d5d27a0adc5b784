// Package quantity reads amounts such as 100m and 1.5Gi, without importing Kubernetes.
package quantity

import (
	"math/big"
	"strings"
)

var suffixes = map[string]string{
	"": "1", "n": "1e-9", "u": "1e-6", "m": "1e-3", "k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15", "E": "1e18",
	"Ki": "0x1p10", "Mi": "0x1p20", "Gi": "0x1p30", "Ti": "0x1p40", "Pi": "0x1p50", "Ei": "0x1p60",
}

// parse returns nil for what is no quantity, or is too long to be meant.
func parse(text string) *big.Rat {
	const longest, longestExponent = 40, 4
	suffix := strings.TrimLeft(text, "+-.0123456789")
	factor, known := suffixes[suffix]
	if !known && len(suffix) <= longestExponent && strings.IndexAny(suffix, "eE") == 0 && strings.Trim(suffix[1:], "+-0123456789") == "" {
		factor = "1" + suffix
	}
	if len(text) > longest {
		return nil
	}
	number, isNumber := new(big.Rat).SetString(strings.TrimSuffix(text, suffix))
	unit, isUnit := new(big.Rat).SetString(factor)
	if !isNumber || !isUnit {
		return nil
	}
	return number.Mul(number, unit)
}

// IsPositive reports whether text is an amount above zero.
func IsPositive(text string) bool {
	amount := parse(text)
	return amount != nil && amount.Sign() > 0
}

// IsFraction reports whether text is an amount that is no whole number.
func IsFraction(text string) bool {
	if !strings.ContainsAny(text, ".-mun") {
		return false
	}
	amount := parse(text)
	return amount != nil && !amount.IsInt()
}
