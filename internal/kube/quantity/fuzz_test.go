package quantity

import (
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func FuzzAgreesWithKubernetes(f *testing.F) {
	for _, seed := range []string{"100m", "1.5Gi", "0.1Ki", "129e6", "1E-3", "+1.", ".5", "-2k", "010", "0x10", "1/2", "1e1_0", "1 Gi", ""} {
		f.Add(seed)
	}
	// Kubernetes takes very long over a large exponent, and rounds an amount that has many digits.
	extreme := regexp.MustCompile(`[eE][-+]?[\d_]{3}\d|[eE][-+]?\d{3}|[\d.]{10}|\.\d*[nuE]|\d\.?\d*[PE]i|\.\d{7}`)
	f.Fuzz(func(t *testing.T, text string) {
		positive, fraction := IsPositive(text), IsFraction(text)
		if extreme.MatchString(text) {
			return
		}
		amount, err := resource.ParseQuantity(text)
		if want := err == nil && amount.Sign() > 0; positive != want {
			t.Errorf("IsPositive(%q) is %t", text, positive)
		}
		if want := err == nil && !amount.RoundUp(0); fraction != want {
			t.Errorf("IsFraction(%q) is %t", text, fraction)
		}
	})
}
