package quantity

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAmountsAreReadAsKubernetesDoes(t *testing.T) {
	for _, number := range []string{"", "0", "1", "010", "+2", "-1", "0.1", ".5", "1.", "1.5", "1000", "1.2.3"} {
		for _, suffix := range []string{"", "m", "k", "M", "Ki", "Gi", "e3", "E-2", "GB", "e"} {
			text := number + suffix
			want, err := resource.ParseQuantity(text)
			if positive := err == nil && want.Sign() > 0; IsPositive(text) != positive {
				t.Errorf("IsPositive(%q) is not %v", text, positive)
			}
			if fraction := err == nil && want.MilliValue()%1000 != 0; IsFraction(text) != fraction {
				t.Errorf("IsFraction(%q) is not %v", text, fraction)
			}
		}
	}
}
