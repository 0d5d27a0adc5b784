package scan

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/report"
)

// inventory lists the releases, and names each place where it could not look.
func (s *scanner) inventory(ctx context.Context, into *report.Report) ([]*release.Entry, error) {
	drivers := []string{s.Driver}
	if s.Driver == "" {
		drivers = append(drivers, "configmap")
	}
	var all []*release.Entry
	for _, driver := range drivers {
		store, err := release.NewStore(s.Client, "", driver)
		if err != nil {
			return nil, fmt.Errorf("HELM_DRIVER is %q, but only releases that are kept in Secrets or ConfigMaps can be scanned; unset it to scan those", driver)
		}
		failures := s.inEachNamespace(ctx, store.Resource(), func(namespace string) error {
			store, _ := release.NewStore(s.Client, namespace, driver) // the driver is known
			entries, err := store.Inventory(ctx, s.Release)
			if err == nil { // part of a history would mislead
				all = append(all, entries...)
			}
			return err
		})
		for _, failure := range failures {
			if message := "releases may be missing: " + failure; driver == s.Driver {
				into.Errors = append(into.Errors, report.Error{Message: message})
			} else if !s.isNarrowed(failure) { // Helm itself would not look there
				s.Warn(message)
			}
		}
	}
	if len(all)+len(into.Errors) == 0 && s.Release != "" {
		return nil, fmt.Errorf("there is no release %s; a scan without --release lists those that there are", s.Release)
	}
	return all, nil
}

// inEachNamespace lists a resource in the scan's scope at once, or else, for a user
// who may not, namespace by namespace. It returns a line for each failure.
func (s *scanner) inEachNamespace(ctx context.Context, resource string, list func(namespace string) error) (failures []string) {
	err := list(s.Namespace)
	switch {
	case err == nil:
		return nil
	case s.Namespace != "" || !apierrors.IsForbidden(err):
		return []string{cannotList(resource, s.Namespace, err)}
	}
	var namespaces []string
	if cluster.EachMetadata(ctx, s.Client, namespacesPath, "", func(m struct{ Name string }) { namespaces = append(namespaces, m.Name) }) != nil {
		if s.OwnNamespace == "" || list(s.OwnNamespace) != nil {
			return []string{cannotList(resource, "", err) + ", or give --namespace"}
		}
		s.Namespace = s.OwnNamespace
		s.Note("only namespace " + s.Namespace + " is scanned, since this user may not see the whole cluster")
		return nil
	}
	var forbidden []string
	for _, namespace := range namespaces {
		if err := list(namespace); apierrors.IsForbidden(err) {
			forbidden = append(forbidden, namespace)
		} else if err != nil {
			failures = append(failures, cannotList(resource, namespace, err))
		}
	}
	if len(forbidden) > 0 {
		failures = append(failures, cannotList(resource, joined(forbidden), err)+", or give --namespace")
	}
	return failures
}

// isNarrowed reports whether a failure is only what an account of one namespace has to expect.
func (s *scanner) isNarrowed(failure string) bool {
	return s.Namespace != "" && strings.HasPrefix(failure, mayNotList)
}

const mayNotList = "this user may not list "

func cannotList(resource, namespace string, err error) string {
	if namespace != "" {
		resource += " in namespace " + namespace
	}
	if apierrors.IsForbidden(err) {
		return mayNotList + resource + "; ask for that permission"
	}
	return fmt.Sprintf("cannot list %s: %v; scan again", resource, err)
}
