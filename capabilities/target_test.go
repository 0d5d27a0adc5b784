package capabilities

import (
	"slices"
	"strings"
	"testing"
)

func newOrFatal(t *testing.T, kubeVersion string, apiVersions ...string) *Target {
	t.Helper()
	target, err := New(kubeVersion, apiVersions)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestServes(t *testing.T) {
	modern := forVersion(t, "1.34")
	for _, c := range []struct {
		name             string
		target           *Target
		apiVersion, kind string
		want             bool
	}{
		{"core", modern, "v1", "Pod", true},
		{"removed", modern, "batch/v1beta1", "CronJob", false},
		{"off by default", modern, "resource.k8s.io/v1beta2", "DeviceClass", false},
		{"custom", modern, "example.com/v1", "Widget", false},
		{"a kind that came after its group/version", forVersion(t, "1.20"), "batch/v1", "CronJob", false},
		{"a kind that went before its group/version", forVersion(t, "1.23"), "storage.k8s.io/v1beta1", "StorageClass", false},
		{"the cluster's list beats the release", newOrFatal(t, "1.17", "apps/v1beta1/Deployment"), "apps/v1beta1", "Deployment", true},
		{"the cluster's list is complete", newOrFatal(t, "1.34", "v1/Pod"), "apps/v1", "Deployment", false},
		{"no kinds listed", newOrFatal(t, "1.20", "batch/v1"), "batch/v1", "Job", true},
		{"no kinds listed, too new", newOrFatal(t, "1.20", "batch/v1"), "batch/v1", "CronJob", false},
		{"no kinds listed, off", newOrFatal(t, "1.16", "extensions/v1beta1"), "extensions/v1beta1", "Deployment", false},
		{"switched on", modern.WithAPIVersions("resource.k8s.io/v1beta2"), "resource.k8s.io/v1beta2", "DeviceClass", true},
		{"added against the data", modern.WithAPIVersions("batch/v1beta1"), "batch/v1beta1", "CronJob", true},
		{"added custom group", modern.WithAPIVersions("example.com/v1"), "example.com/v1", "Widget", true},
		{"added another kind", modern.WithAPIVersions("example.com/v1/Gadget"), "example.com/v1", "Widget", false},
	} {
		if got := c.target.Serves(c.apiVersion, c.kind); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestWithAPIVersionsListsAsAClusterWould(t *testing.T) {
	base := newOrFatal(t, "1.34", "v1/Pod", "v1")
	got := base.WithAPIVersions(" example.com/v1/Widget", "", "v1/Pod").APIVersions()
	if want := []string{"example.com/v1", "example.com/v1/Widget", "v1", "v1/Pod"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	base.APIVersions()[0] = "changed"
	if got := base.APIVersions(); !slices.Equal(got, []string{"v1", "v1/Pod"}) {
		t.Errorf("the first target became %v", got)
	}
}

func TestTargetsOutsideTheData(t *testing.T) {
	newest, newer := forVersion(t, "1.37"), forVersion(t, "1.45.2")
	if len(newest.Warnings()) != 0 || len(newer.Warnings()) != 1 || !strings.Contains(newer.Warnings()[0], "treated as 1.37") {
		t.Errorf("warnings: %q and %q", newest.Warnings(), newer.Warnings())
	}
	if newer.Minor() != 45 || !slices.Equal(newer.APIVersions(), newest.APIVersions()) {
		t.Errorf("1.45 is minor %d with %v", newer.Minor(), newer.APIVersions())
	}
	if old := newOrFatal(t, "v1.14.10", "extensions/v1beta1/Deployment"); len(old.Warnings()) != 1 {
		t.Errorf("a real old cluster gave the warnings %q", old.Warnings())
	}
	if _, err := New("1.34", []string{" "}); err == nil {
		t.Error("a cluster with no APIs was accepted")
	}
}
