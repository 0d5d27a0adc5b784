package capabilities

import (
	"os"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
)

// spellings returns the rows of versions.tsv: given, normalized and vendor.
func spellings(t testing.TB) [][]string {
	t.Helper()
	table, err := os.ReadFile("testdata/versions.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]string
	for line := range strings.Lines(string(table)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Fields(line))
		}
	}
	return rows
}

func forVersion(t testing.TB, kubeVersion string) *Target {
	t.Helper()
	target, err := ForVersion(kubeVersion)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestSpellings(t *testing.T) {
	for _, row := range spellings(t) {
		t.Run(row[0], func(t *testing.T) {
			want, vendor := row[1], strings.TrimPrefix(row[2], "-")
			for _, given := range []string{row[0], " " + row[0] + "\r\n", want} {
				if target := forVersion(t, given); target.KubeVersion() != want || target.Vendor() != vendor {
					t.Errorf("%q is %s of %q, want %s of %q", given, target.KubeVersion(), target.Vendor(), want, vendor)
				}
			}
		})
	}
}

func TestServerVersion(t *testing.T) {
	for given, want := range map[string]string{
		"v1.27.3-eks-a5565ad":       "v1.27.3-eks-a5565ad",
		"v1.27.3+build-eks-a5565ad": "v1.27.3-eks-a5565ad",
		"v1.22.0-rc.0+894a78b":      "v1.22.0-rc.0+894a78b",
		"v1.22.8+vmware.1-fips.1":   "v1.22.8+vmware.1-fips.1",
		"1.30.11IKS":                "v1.30.11+IKS",
		"1.28+":                     "v1.28.0",
	} {
		if got := forVersion(t, given).ServerVersion(); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestNonsenseShowsAGoodValue(t *testing.T) {
	for _, given := range []string{
		"", "latest", "1", "v1", "1.", "34", "1.x", "1.3o", "1.27.x", "1.27.3.4", "1.027", "1,27", "1.27 3", ">=1.27", "-1.27",
		"1.27.3-", "1.27.3-a..b", "1.27.3+a+b", "4.14", "0.34.1", "1.99999999999999999999", "1.15", "1.27\n1.28", "1.27.3-\x1b[2J",
		strings.Repeat("a", 1000), "1.27-" + strings.Repeat("0", 245),
	} {
		_, err := ForVersion(given)
		if err == nil || !strings.Contains(err.Error(), "1.34") && !strings.Contains(err.Error(), "1.30") {
			t.Errorf("%q: got %v", given, err)
		} else if message := err.Error(); len(message) > 300 || strings.ContainsAny(message, "\n\x1b") {
			t.Errorf("%q: not one plain line: %q", given, message)
		}
	}
}

func TestAVersionReadAsANumberIsExplained(t *testing.T) {
	if _, err := ForVersion("1.3"); err == nil || !strings.Contains(err.Error(), "if you meant 1.30") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseVersion(f *testing.F) {
	for _, row := range spellings(f) {
		f.Add(row[0])
	}
	for _, seed := range []string{"1.27.3-a+build", "1.27.3-a+build-b", "1.27.3+build-", "1.27.3+build-.a", "1.27.3_", "1.27.3__"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		v, err := parseVersion(given)
		if err != nil {
			return
		}
		normal := v.normalized()
		if parsed, err := semver.StrictNewVersion(normal[1:]); err != nil || parsed.Prerelease() != "" || int(parsed.Minor()) != v.minor {
			t.Fatalf("%q became %q, which semver does not read as a release of 1.%d: %v", given, normal, v.minor, err)
		}
		if again, err := parseVersion(normal); err != nil || again.normalized() != normal {
			t.Fatalf("%q became %q, then %q: %v", given, normal, again.normalized(), err)
		}
		if again, err := parseVersion(v.reported()); err != nil || again != v {
			t.Fatalf("%q is reported as %q, which reads as %+v: %v", given, v.reported(), again, err)
		}
	})
}
