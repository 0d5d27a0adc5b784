// Package e2e tests the chartshim binary with real API servers and real Helm.
package e2e

import (
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
