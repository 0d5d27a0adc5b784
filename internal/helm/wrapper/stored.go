package wrapper

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/transforms"
)

// revision is a stored revision, repaired in memory.
type revision struct {
	record  *release.Record
	content release.Content
	// findings are the manifest's and the hooks'.
	findings []transforms.Finding
	// needed is false where Helm would do the same with the record as it is.
	needed bool
}

// apiRules make a manifest one that Helm can read.
func (s *session) apiRules() transforms.Options {
	return live.Only(s.Options, ruleRepeatedKey, ruleRemovedKind, ruleAPIVersion)
}

// baseRules are for a manifest that Helm compares against. It has to go on saying
// what is live: a fix that only the record had would never be sent to the cluster.
func (s *session) baseRules() transforms.Options {
	return live.Only(s.Options, append(live.DedupeRules(), ruleRepeatedKey, ruleRemovedKind, ruleAPIVersion)...)
}

// repairRevision applies rules to a revision's manifest, and every rule to its
// hooks, of which only those of an operation are about to run.
func (s *session) repairRevision(record *release.Record, rules transforms.Options, except exceptions, operation string) (*revision, error) {
	content, err := record.Content()
	if err != nil {
		return nil, err
	}
	result, err := s.repairPart(manifestName(record), []byte(content.Manifest), rules, except)
	if err != nil {
		return nil, err
	}
	r := &revision{record: record, findings: result.Findings, needed: slices.ContainsFunc(result.Findings, matters)}
	r.content = release.Content{Manifest: string(result.Stream), ApplyMethod: content.ApplyMethod}
	for _, hook := range content.Hooks {
		runs := hook.RunsOn(operation) && !s.line.on("no-hooks")
		result, err := s.repairFile(hook.Path, []byte(hook.Manifest), s.Options)
		if err != nil && runs {
			return nil, err
		}
		if err == nil {
			r.findings = append(r.findings, result.Findings...)
			r.needed = r.needed || runs && slices.ContainsFunc(result.Findings, matters)
			hook.Manifest = string(result.Stream)
		}
		if len(bytes.TrimSpace([]byte(hook.Manifest))) > 0 {
			r.content.Hooks = append(r.content.Hooks, hook)
		}
	}
	return r, nil
}

func manifestName(record *release.Record) string {
	return fmt.Sprintf("the manifest of revision %d", record.Revision)
}

// summary names what was repaired, rule by rule.
func (r *revision) summary() string {
	var parts []string
	for _, rule := range transforms.Rules() {
		var objects []string
		for _, finding := range r.findings {
			if object := finding.Kind + "/" + finding.Name; finding.Rule == rule.Name && repairs(finding) && !slices.Contains(objects, object) {
				objects = append(objects, object)
			}
		}
		if len(objects) > 0 {
			parts = append(parts, rule.Name+": "+strings.Join(objects, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// noteBlockers tells of stored objects in an API that is gone and that no rule could move.
func (s *session) noteBlockers(r *revision) {
	for _, finding := range r.findings {
		if !repairs(finding) && s.unserved(finding) {
			s.Note(fmt.Sprintf("revision %d holds %s/%s, which cannot be repaired: %s", r.record.Revision, finding.Kind, finding.Name, finding.Message))
		}
	}
}

func (s *session) unserved(finding transforms.Finding) bool {
	return (finding.Rule == ruleAPIVersion || finding.Rule == ruleRemovedKind) && !s.target.Serves(finding.APIVersion, finding.Kind)
}

func (s *session) store() (*release.Store, error) {
	return release.NewStore(s.client, s.namespace, s.helm.getenv("HELM_DRIVER"))
}

func (s *session) readRelease(ctx context.Context, name string) (*release.Release, error) {
	store, err := s.store()
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, name)
}

// writes is what has to change before Helm applies anything. A deduped record is
// not enough: a new value would land on the live object's shadowed entry.
type writes struct {
	// release is nil for an install.
	release   *release.Release
	objects   []*live.Snapshot
	revisions []*revision
}

func (w *writes) add(r *revision) {
	if r.needed {
		w.revisions = append(w.revisions, r)
	}
}

// commit makes the writes, or in a dry run only names them.
func (s *session) commit(ctx context.Context, w writes) error {
	dry := s.line.dryRun()
	if len(w.objects) > 0 && w.release != nil && !dry {
		if err := w.release.CheckIdle(ctx); err != nil {
			return err
		}
	}
	for _, object := range w.objects {
		if dry {
			s.Note("dry run: would dedupe the live " + object.String())
			continue
		}
		if err := s.live().Dedupe(ctx, object); err != nil {
			return err
		}
		s.Note("deduped the live " + object.String())
	}
	for _, r := range w.revisions {
		what := fmt.Sprintf("revision %d of release %s (%s)", r.record.Revision, w.release.Name, r.summary())
		if dry {
			s.Note("dry run: would repair " + what)
			continue
		}
		backup, err := w.release.Rewrite(ctx, r.record, r.content)
		if err != nil {
			return err
		}
		s.Note(fmt.Sprintf("repaired %s; the original is in %s", what, backup))
	}
	return nil
}

func (s *session) live() live.Cluster {
	return live.Cluster{Client: s.client, Target: s.target, Options: s.Options}
}
