package template

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/helm/unstablevalue"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
)

// UnstableSecrets carries out unstable-value for a chart that is rendered anew for each sync.
func UnstableSecrets(ctx context.Context, first *render.Result, target *capabilities.Target, options rules.Options) []engine.Finding {
	if !options.Advises(advice.UnstableValueName) || !bytes.Contains(first.Stream, []byte("Secret")) {
		return nil
	}
	// The repair of the stream tells of each error that is dropped here.
	applied := engine.File{Text: first.Stream}
	if len(options.Patches) > 0 {
		if repaired, err := options.Engine(target).Repair(engine.Policy{}, applied); err == nil {
			applied.Text = repaired.Stream
		}
	}
	parser := object.Parser{Namespace: options.Admission.Namespace, Limits: options.Limits}
	set, _ := parser.Parse(applied)
	var secrets []unstablevalue.Secret
	for _, o := range set.All() {
		if o.Is("Secret") && (o.Events == nil || slices.ContainsFunc(o.Events, runsOnSync)) {
			secrets = append(secrets, unstablevalue.Secret{Object: o})
		}
	}
	defer RelayHelmLog(func(string) {})() // the first render has told its own
	findings, _ := unstablevalue.Find(secrets, unstablevalue.Source{
		Chart: first.Chart, Parser: parser, Rendered: first.Stream, Thorough: true,
		Render: func(set []string) ([]byte, error) { return first.Again(ctx, set) },
	})
	return findings
}

// runsOnSync reports whether Argo CD runs a Helm hook at each sync. It cannot tell an install from an upgrade.
func runsOnSync(event string) bool {
	return strings.HasSuffix(event, "-install") || strings.HasSuffix(event, "-upgrade")
}
