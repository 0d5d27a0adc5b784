package render

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"sigs.k8s.io/yaml"
)

// document is one document of a rendered template.
type document struct {
	source, text string
	kind         string
	// headless says that it has one of apiVersion and kind without the other.
	headless bool
	// events is nil unless the document is a hook.
	events []string
}

// orderDocuments gives what releaseutil.SortManifests gives, as a test checks.
// That function takes two fifths of a large chart's time, mostly in a regexp.
func orderDocuments(helm library, rendered map[string]string) ([]document, error) {
	var documents []document
	for _, source := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.HasPrefix(path.Base(source), "_") && !strings.HasSuffix(source, "NOTES.txt") {
			for _, text := range helm.splitDocuments(rendered[source]) {
				documents = append(documents, document{source: source, text: text})
			}
		}
	}

	errs := make([]error, len(documents))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range documents {
		workers.Go(func() error {
			errs[i] = documents[i].readHead()
			return errs[i]
		})
	}
	if workers.Wait() != nil {
		return nil, cmp.Or(errs...) // the first in order, not in time
	}

	// Kinds that Helm does not know come last, by name.
	rank := map[string]int{}
	kinds := helm.installOrder()
	for i, kind := range kinds {
		rank[kind] = i - len(kinds)
	}
	slices.SortStableFunc(documents, func(a, b document) int {
		return cmp.Or(cmp.Compare(rank[a.kind], rank[b.kind]), cmp.Compare(a.kind, b.kind))
	})
	return documents, nil
}

func (d *document) readHead() error {
	var head releaseutil.SimpleHead
	if err := yaml.Unmarshal([]byte(d.text), &head); err != nil {
		return fmt.Errorf("YAML parse error on %s: %w", d.source, err)
	}
	d.kind, d.headless = head.Kind, (head.Kind == "") != (head.Version == "")
	if head.Metadata == nil {
		return nil
	}
	if events, isHook := head.Metadata.Annotations[release.HookAnnotation]; isHook {
		for event := range strings.SplitSeq(events, ",") {
			d.events = append(d.events, strings.ToLower(strings.TrimSpace(event)))
		}
	}
	return nil
}

func isTestEvent(event string) bool { return event == "test" || event == "test-success" }

// isUnknownEvent spots those for which Helm leaves a hook out, such as Helm 2's crd-install.
func isUnknownEvent(event string) bool {
	when, action, _ := strings.Cut(event, "-")
	return !isTestEvent(event) &&
		(when != "pre" && when != "post" || !slices.Contains([]string{"install", "upgrade", "rollback", "delete"}, action))
}
