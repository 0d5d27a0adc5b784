package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

const (
	applicationAPI, applicationKind = "argoproj.io/v1alpha1", "Application"
	trackingAnnotation              = "argocd.argoproj.io/tracking-id"
)

// application is a live Application.
type application struct {
	*object.Live
	// labelKeys are those by which Argo CD may track its objects.
	labelKeys []string
}

// findApplication takes the first of some namespaces that has one of that name.
func findApplication(home *snapshot.Snapshot, name string, namespaces []string) (*application, error) {
	var unread error
	for _, namespace := range namespaces {
		live, failure := home.Get(engine.Ref{APIVersion: applicationAPI, Kind: applicationKind, Namespace: namespace, Name: name})
		if failure != nil {
			unread = fmt.Errorf("cannot read Application %s/%s: %w", namespace, name, failure.Err())
		}
		if failure.IsPassing() {
			break // the next namespace's would be another Application
		}
		if live != nil {
			a := &application{Live: live, labelKeys: []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"}}
			// Without it, an object is at worst taken for another's, and left alone.
			settings, _ := home.Get(engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: cmp.Or(a.controllerNamespace(), namespace), Name: "argocd-cm"})
			if settings != nil && settings.Root.Get("data", "application.instanceLabelKey").Text() != "" {
				a.labelKeys = []string{settings.Root.Get("data", "application.instanceLabelKey").Text()}
			}
			return a, nil
		}
	}
	return nil, cmp.Or(unread, fmt.Errorf("no Application %q in namespace %s; --namespace and --kube-context say where it is", name, strings.Join(namespaces, " or ")))
}

// siblings returns the other Applications of its ApplicationSet.
func (a *application) siblings(home *snapshot.Snapshot) ([]*application, error) {
	set := a.applicationSet()
	if set == "" {
		return nil, nil
	}
	all, failure := home.List(applicationAPI, applicationKind, a.Namespace)
	var siblings []*application
	for _, live := range all {
		if other := (&application{live, a.labelKeys}); other.Name != a.Name && other.applicationSet() == set {
			siblings = append(siblings, other)
		}
	}
	return siblings, failure.Err()
}

func (a *application) applicationSet() string {
	for _, owner := range a.Owners() {
		if owner.Get("kind").Text() == "ApplicationSet" {
			return owner.Get("name").Text()
		}
	}
	return ""
}

func (a *application) controllerNamespace() string {
	return a.Root.Get("status", "controllerNamespace").Text()
}

// destination is the cluster's name or URL, or empty for Argo CD's own.
func (a *application) destination() string {
	to := a.Root.Get("spec", "destination")
	cluster := strings.TrimSuffix(cmp.Or(to.Get("server").Text(), to.Get("name").Text()), "/")
	if cluster == "https://kubernetes.default.svc" || cluster == "in-cluster" {
		return ""
	}
	return cluster
}

func (a *application) autoSyncs() bool {
	automated := a.Root.Get("spec", "syncPolicy", "automated")
	enabled, stated := automated.Get("enabled").Bool()
	return automated.IsMap() && (enabled || !stated)
}

func (a *application) selfHeals() bool {
	return a.autoSyncs() && a.Root.Get("spec", "syncPolicy", "automated", "selfHeal").IsTrue()
}

func (a *application) isSyncing() bool {
	return a.Root.Get("operation").IsMap() || a.Root.Get("status", "operationState", "phase").Text() == "Running"
}

func (a *application) hasOption(option string) bool {
	return slices.Contains(a.Root.Get("spec", "syncPolicy", "syncOptions").Texts(), option)
}

// syncsWith reports whether an option holds for a manifest, by its own word or the Application's.
func (a *application) syncsWith(option string, manifest *tree.Node) bool {
	own := syncoptions.Of(manifest)
	if option == syncoptions.ServerSideApply && slices.Contains(own, "ServerSideApply=false") {
		return false
	}
	return a.hasOption(option) || slices.Contains(own, option)
}

// tracks reports whether an object carries this Application's mark.
func (a *application) tracks(live *object.Live) bool {
	// The namespace is part of the name, except in Argo CD's own.
	names := []string{a.Name, a.Namespace + "_" + a.Name}
	if own := a.controllerNamespace(); own == a.Namespace {
		names = names[:1]
	} else if own != "" {
		names = names[1:]
	}
	if mark := live.Annotation(trackingAnnotation); mark != "" {
		// A controller may have copied the mark from another object.
		name, rest, _ := strings.Cut(mark, ":")
		kind, place, _ := strings.Cut(rest, ":")
		namespace, own, _ := strings.Cut(place, "/")
		return slices.Contains(names, name) && kind == live.GroupKind().Group+"/"+live.Kind && own == live.Name && (live.Namespace == "" || namespace == live.Namespace)
	}
	// Charts set the same label, so it does not count on what plain Helm has installed.
	managers := live.Managers()
	if slices.ContainsFunc(managers, object.Manager.IsHelm) && !slices.ContainsFunc(managers, argoOn(live)) {
		return false
	}
	return slices.ContainsFunc(a.labelKeys, func(key string) bool { return slices.Contains(names, live.Root.Get("metadata", "labels", key).Text()) })
}
