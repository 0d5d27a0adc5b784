package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

const releaseAnnotation = "meta.helm.sh/release-name"

// liveObject is the part of an object's metadata that tells who wrote it, and how.
type liveObject struct {
	Name, Namespace string
	Annotations     map[string]string
	ManagedFields   []struct{ Manager, APIVersion, Subresource, Time string }
}

// outside finds the objects of no release that were last written through an API which the target lacks.
func (s *scanner) outside(ctx context.Context) []report.Finding {
	if !s.Rules.Runs(apis.VersionName) {
		return nil
	}
	var findings []report.Finding
	for _, kind := range s.movedKinds() {
		versions := lifecycle.Versions(kind)
		served := versions[slices.IndexFunc(versions, func(version string) bool { return s.Present.Serves(version, kind) })]
		resource, err := s.Client.Locate(ctx, served, kind)
		if err != nil {
			s.Warn("objects outside Helm may be missing: " + cannotList(kind, "", err))
		}
		if resource == nil || !resource.Namespaced && s.Namespace != "" {
			continue
		}
		list := func(namespace string) error {
			return cluster.EachMetadata(ctx, s.Client, resource.Path(namespace, ""), "", func(o liveObject) {
				for _, f := range s.judgeLive(kind, o) {
					findings = append(findings, report.Finding{Finding: f})
				}
			})
		}
		var failures []string
		if resource.Namespaced {
			failures = s.inEachNamespace(ctx, resource.Plural, list)
		} else if err := list(""); err != nil {
			failures = []string{cannotList(resource.Plural, "", err)}
		}
		for _, failure := range slices.DeleteFunc(failures, s.isNarrowed) {
			s.Warn("objects outside Helm may be missing: " + failure)
		}
	}
	return findings
}

// movedKinds names the stored kinds that the cluster serves, and that have or had an API which the target lacks.
func (s *scanner) movedKinds() []string {
	var kinds []string
	for _, entry := range s.Present.APIVersions() {
		cut := max(strings.LastIndex(entry, "/"), 0)
		apiVersion, kind := entry[:cut], entry[cut+1:]
		// Nobody applies an event, and a review is not stored.
		if _, builtIn := lifecycle.Exists(apiVersion, kind); !builtIn || kind == "Event" || strings.HasSuffix(kind, "Review") {
			continue
		}
		if slices.ContainsFunc(lifecycle.Versions(kind), func(version string) bool { return s.goes(version, kind) }) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// goes reports whether the target lacks an API that the cluster has, or may once have had.
func (s *scanner) goes(apiVersion, kind string) bool {
	exists, builtIn := lifecycle.Exists(apiVersion, kind)
	return builtIn && exists.First <= s.Present.Minor() && !s.Target.Serves(apiVersion, kind)
}

// judgeLive returns a finding for each API that goes and that some writer of an object used last.
func (s *scanner) judgeLive(kind string, o liveObject) []engine.Finding {
	if o.Annotations[releaseAnnotation] != "" {
		return nil
	}
	writers := map[string][]string{}
	var applied struct{ APIVersion string }
	_ = json.Unmarshal([]byte(o.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) // one that cannot be read names no API
	if s.goes(applied.APIVersion, kind) {
		writers[applied.APIVersion] = []string{"its last-applied annotation"}
	}
	for _, entry := range o.ManagedFields {
		outdated := false
		for _, other := range o.ManagedFields { // a manager keeps an entry for each API that it has used
			outdated = outdated || other.Manager == entry.Manager && other.Subresource == "" && other.Time >= entry.Time && !s.goes(other.APIVersion, kind)
		}
		// What kubectl applied last is in the annotation, also where that changed no field.
		if outdated || entry.Subresource != "" || needsNobody(entry.Manager) || applied.APIVersion != "" && strings.HasPrefix(entry.Manager, "kubectl") {
			continue
		}
		if s.goes(entry.APIVersion, kind) {
			writers[entry.APIVersion] = append(writers[entry.APIVersion], "its field manager "+entry.Manager)
		}
	}
	if len(writers) == 0 || o.skips().Covers(apis.VersionName) {
		return nil
	}
	advice := "no API succeeds it, so take it out of its source"
	versions := lifecycle.Versions(kind)
	if i := slices.IndexFunc(versions, func(version string) bool { return s.Target.Serves(version, kind) }); i >= 0 {
		advice = "apply it as " + versions[i] + "; `chartshim check --fix` converts a manifest"
	}
	var findings []engine.Finding
	for _, apiVersion := range slices.Sorted(maps.Keys(writers)) {
		findings = append(findings, engine.Finding{
			Rule: apis.VersionName, Outcome: engine.Unfixed, Ref: engine.Ref{APIVersion: apiVersion, Kind: kind, Namespace: o.Namespace, Name: o.Name},
			Message: fmt.Sprintf("it is outside Helm, and by %s it was last applied through %s, which 1.%d does not serve: %s",
				strings.Join(writers[apiVersion], " and "), apiVersion, s.Target.Minor(), advice),
		})
	}
	return findings
}

func (o liveObject) skips() engine.Skips {
	root := tree.Map()
	annotations := root.Ensure("metadata", "annotations")
	for key, value := range o.Annotations {
		annotations.Set(key, tree.String(value))
	}
	return engine.SkipsOf(root)
}

// needsNobody picks the managers that are upgraded with the cluster, the server's
// stand-in for an unknown one, and a Helm too old to mark its objects.
func needsNobody(manager string) bool {
	known := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "clusterrole-aggregation-controller", "before-first-apply", "helm", ""}
	return slices.Contains(known, manager) || strings.HasPrefix(manager, "api-priority-and-fairness-config-")
}
