package images

import (
	"regexp"
	"strings"
	"testing"
)

// An image is under the same prefixes however it spells its registry.
func FuzzUnder(f *testing.F) {
	f.Add("bitnami/redis:7.2", "docker.io/bitnami")
	f.Add("nginx@sha256:0a1b", "index.docker.io/library/")
	f.Add("localhost:5000/team/app:1", "localhost")
	f.Add("k8s.gcr.io/pause", "k8s.gcr.io")
	f.Add("docker.io/nginx", "docker.io")
	reference := regexp.MustCompile(`^(?:[a-z0-9.-]+(?::\d+)?/)?[a-z0-9]+(?:[-_/][a-z0-9]+)*(?::[\w.-]+)?(?:@sha256:[0-9a-f]+)?$`)
	f.Fuzz(func(t *testing.T, image, prefix string) {
		full := InFull(image)
		rest, under := Under(image, prefix)
		if !reference.MatchString(image) {
			return
		}
		if again := InFull(full); again != full {
			t.Errorf("%q is in full %q, and then %q", image, full, again)
		}
		if under && (!strings.HasSuffix(full, rest) || rest != "" && !strings.ContainsAny(rest[:1], "/:@")) {
			t.Errorf("%q under %q leaves %q, which is no whole steps of %q", image, prefix, rest, full)
		}
		if _, fullyUnder := Under(full, prefix); fullyUnder && !under {
			t.Errorf("%q is under %q, and %q is not", full, prefix, image)
		}
	})
}
