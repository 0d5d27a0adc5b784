package apply

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// Ceding returns what takes the ceded fields out of an apply of Helm's that has met their other manager. So the
// record holds the chart's values, and an object that a hook has deleted is made anew with them. It is nil if there are none.
func Ceding(ceded []change.Ceded) cluster.Resend {
	if len(ceded) == 0 {
		return nil
	}
	return func(body []byte, conflict *cluster.Rejection) []byte {
		sent, err := manifest.Open("Helm's request", body)
		if err != nil {
			return nil
		}
		metadata, isLess := sent.Root.Get("metadata"), false
		for _, c := range ceded {
			if sent.Root.Get("kind").Text() != c.Kind || metadata.Get("name").Text() != c.Name || cmp.Or(metadata.Get("namespace").Text(), c.Namespace) != c.Namespace {
				continue
			}
			for _, path := range c.Paths {
				_, stated := object.NodeAt(sent.Root, path)
				if stated != nil && slices.ContainsFunc(conflict.Causes(), func(cause metav1.StatusCause) bool { return cause.Field == path.String() }) {
					object.Omit(sent.Root, path)
					isLess = true
				}
			}
		}
		if !isLess {
			return nil
		}
		return sent.Root.JSON()
	}
}
