package chartsource

import "testing"

func TestOnlyLoopbackMayDoWithoutTLS(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost:5000": true, "127.0.0.1:5000": true, "[::1]:5000": true,
		"registry.example.com": false, "localhost.example.com": false, "localhost@example.com": false, "192.0.2.1": false,
	} {
		if got := isLoopback("oci://" + host + "/charts/db"); got != want {
			t.Errorf("%s: got %t", host, got)
		}
	}
}
