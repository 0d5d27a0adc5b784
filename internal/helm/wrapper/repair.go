package wrapper

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/transforms"
)

const (
	chartStream = "the rendered chart"

	ruleAPIVersion  = "api-version"
	ruleRemovedKind = "removed-kind"
	ruleRepeatedKey = "duplicate-key"

	// oldGroup is the only API whose objects also go by another group's name.
	oldGroup = "extensions/v1beta1"
)

// exceptions are objects that both sides of an upgrade must have repaired
// otherwise than the rules alone would.
type exceptions struct {
	// frozen exist with duplicates and keep them: they cannot be changed, or the chart keeps some.
	frozen []live.ID
	// moved leave oldGroup though it is served, because the other side has. Helm
	// would take the two names for two objects, and delete the old one, which is both.
	moved []live.ID
}

func repairs(finding transforms.Finding) bool { return finding.Outcome != transforms.Unfixed }

// matters reports whether a repair changes what Helm applies. Of a repeated key,
// Helm keeps the last by itself.
func matters(finding transforms.Finding) bool {
	return repairs(finding) && finding.Rule != ruleRepeatedKey
}

// repair applies rules to a stream, but for the exceptions.
func (s *session) repair(stream []byte, options transforms.Options, except exceptions) (*transforms.Result, error) {
	result, err := transforms.Apply(stream, s.target, options)
	if err != nil {
		return nil, err
	}
	if len(except.frozen) > 0 {
		if err := s.keepDuplicates(result, stream, options, except.frozen); err != nil {
			return nil, err
		}
	}
	if len(except.moved) > 0 {
		if err := s.leaveOldGroup(result, options, except.moved); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (s *session) repairChart(stream []byte, except exceptions) (*transforms.Result, error) {
	options := s.Options
	options.Name = chartStream
	return s.repair(stream, options, except)
}

func (s *session) keepDuplicates(result *transforms.Result, stream []byte, options transforms.Options, frozen []live.ID) error {
	options.Enable = slices.DeleteFunc(slices.Clone(options.Enable), func(rule string) bool { return slices.Contains(live.DedupeRules(), rule) })
	options.Disable = slices.Concat(options.Disable, live.DedupeRules())
	kept, err := transforms.Apply(stream, s.target, options)
	if err != nil {
		return err
	}
	for i := range result.Findings {
		finding := &result.Findings[i]
		if id := live.Of(*finding, s.namespace); live.IsDuplicate(*finding) && repairs(*finding) && slices.Contains(frozen, id) {
			finding.Outcome = transforms.Unfixed
			finding.Message = "its duplicates are kept, since it exists with them and not all can be merged; mend them in the chart"
			if id.Frozen() {
				finding.Message = "its duplicates are kept, since it exists with them and cannot be changed; delete it to have it made anew without"
			}
		}
	}
	return s.takeDocuments(result, kept.Stream, frozen)
}

func (s *session) leaveOldGroup(result *transforms.Result, options transforms.Options, moved []live.ID) error {
	without, err := capabilities.New(s.target.ServerVersion(),
		slices.DeleteFunc(s.target.APIVersions(), func(api string) bool { return strings.HasPrefix(api, oldGroup) }))
	if err != nil {
		return err
	}
	converted, err := transforms.Apply(result.Stream, without, live.Only(options, ruleAPIVersion))
	if err != nil {
		return err
	}
	for _, finding := range converted.Findings {
		if slices.Contains(moved, live.Of(finding, s.namespace)) {
			finding.Message = "the other revision has it in its new API group, and Helm would delete it for the difference; so: " + finding.Message
			result.Findings = append(result.Findings, finding)
		}
	}
	return s.takeDocuments(result, converted.Stream, moved)
}

// takeDocuments replaces the documents that hold some objects by those of another stream.
func (s *session) takeDocuments(result *transforms.Result, other []byte, ids []live.ID) error {
	objects, documents, err := s.index(result.Stream)
	if err != nil {
		return err
	}
	otherObjects, otherDocuments, err := s.index(other)
	if err != nil {
		return err
	}
	for _, id := range ids {
		object, here := objects[id]
		if replacement, there := otherObjects[id]; here && there {
			documents[object.Document] = otherDocuments[replacement.Document]
		}
	}
	result.Stream = nil
	for _, document := range documents {
		if text := document.Text(); len(bytes.TrimSpace(text)) > 0 {
			result.Stream = append(append(result.Stream, "---\n"...), text...)
		}
	}
	return nil
}

func (s *session) index(stream []byte) (map[live.ID]live.Object, []*manifest.Document, error) {
	split, err := manifest.Split("the manifest", stream, manifest.Limits(s.Options.Limits))
	if err != nil {
		return nil, nil, err
	}
	objects, err := live.Index(split, s.namespace)
	return objects, split.Documents, err
}

// repairPart is repair for a part of a release, which, unlike a whole new
// manifest, may come out empty: a hook that is a PodSecurityPolicy does.
func (s *session) repairPart(name string, text []byte, options transforms.Options, except exceptions) (*transforms.Result, error) {
	options.Name = name
	result, err := s.repair(text, options, except)
	if err != nil || !slices.ContainsFunc(result.Findings, func(f transforms.Finding) bool { return f.Rule == ruleRemovedKind && !repairs(f) }) {
		return result, err
	}
	const companion = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: chartshim-companion}\n"
	if result, err = s.repair(slices.Concat([]byte(companion+"---\n"), text), options, except); err != nil {
		return nil, err
	}
	_, result.Stream, _ = bytes.Cut(result.Stream, []byte(companion))
	result.Stream = bytes.TrimPrefix(result.Stream, []byte("---\n"))
	return result, nil
}

// repairFile is repairPart for a hook or a file in crds/, with findings that name it.
func (s *session) repairFile(path string, text []byte, options transforms.Options) (*transforms.Result, error) {
	options.Partial = true
	result, err := s.repairPart(path, text, options, exceptions{})
	if err != nil {
		return nil, err
	}
	for i := range result.Findings {
		result.Findings[i].Source = path
	}
	return result, nil
}
