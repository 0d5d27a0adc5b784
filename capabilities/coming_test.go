package capabilities

import (
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

func TestADefaultServerBecomesADefaultServer(t *testing.T) {
	for from := lifecycle.Oldest; from < lifecycle.Newest; from++ {
		present := newTarget(version{minor: from}, lifecycle.Defaults(from))
		for to := from + 1; to <= lifecycle.Newest; to++ {
			coming, err := present.At(version{minor: to}.release())
			if err != nil || !slices.Equal(coming.APIVersions(), lifecycle.Defaults(to)) {
				t.Fatalf("1.%d at 1.%d: %v, %v", from, to, coming.APIVersions(), err)
			}
		}
	}
}

func TestAClusterKeepsWhatIsItsOwn(t *testing.T) {
	entries := slices.DeleteFunc(lifecycle.Defaults(21), func(entry string) bool { return strings.HasPrefix(entry, "node.k8s.io/") })
	present, err := New("v1.21.2-eks-a5565ad", append(entries, "example.com/v1/Widget", "internal.apiserver.k8s.io/v1alpha1", "storage.k8s.io/v1alpha1/VolumeAttachment"))
	if err != nil {
		t.Fatal(err)
	}
	coming, err := targetcrds.With(targetcrds.AsComplete(present), "kind: x\n").At("1.34")
	if err != nil || coming.KubeVersion() != "v1.34.0+build-eks-a5565ad" || !targetcrds.Complete(coming) || targetcrds.Of(coming) == "" {
		t.Fatalf("%+v, %v", coming, err)
	}
	for entry, want := range map[string]bool{
		"example.com/v1/Widget": true, "autoscaling/v2/HorizontalPodAutoscaler": true, "internal.apiserver.k8s.io/v1alpha1/StorageVersion": true,
		"node.k8s.io/v1/RuntimeClass": false, "batch/v1beta1/CronJob": false, "storage.k8s.io/v1alpha1/VolumeAttachment": false,
	} {
		if coming.Serves(splitEntry(entry)) != want {
			t.Errorf("serves %s: want %v", entry, want)
		}
	}
	if _, err := present.At("1.20"); err == nil || !strings.Contains(err.Error(), "the cluster is at 1.21") {
		t.Errorf("an older version: %v", err)
	}
}
