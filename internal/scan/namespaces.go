package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/admission"
	"github.com/chartshim/chartshim/internal/suggest"
)

const namespacesPath = "/api/v1/namespaces"

type namespaceMetadata struct {
	Name   string
	Labels map[string]string
}

// guardedNamespaces returns those that set a Pod Security level. For a user who may
// not list them, it reads the releases' own, and names those that it cannot.
func (s *scanner) guardedNamespaces(ctx context.Context, entries []*release.Entry) map[string]*tree.Node {
	if !s.Rules.Runs(admission.PodSecurityName) || s.Rules.Admission.Level != "" {
		return nil
	}
	guarded := map[string]*tree.Node{}
	keep := func(m namespaceMetadata) {
		namespace := tree.Map()
		for key, value := range m.Labels {
			namespace.Ensure("metadata", "labels").Set(key, tree.String(value))
		}
		if admission.SetsLevel(namespace) {
			guarded[m.Name] = namespace
		}
	}
	if cluster.EachMetadata(ctx, s.Client, namespacesPath, "", keep) == nil {
		return guarded
	}
	var names, unread []string
	for _, entry := range entries {
		names = append(names, entry.Namespace)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var namespace struct{ Metadata namespaceMetadata }
		body, err := s.Client.Get(ctx, namespacesPath+"/"+name)
		if err == nil && json.Unmarshal(body, &namespace) == nil {
			keep(namespace.Metadata)
		} else if !apierrors.IsNotFound(err) {
			unread = append(unread, name)
		}
	}
	if len(unread) > 0 {
		s.Warn(fmt.Sprintf("the Pod Security level of namespace %s could not be read; ask for the right to get namespaces, or give --pod-security", suggest.Some(unread, ", ")))
	}
	return guarded
}
