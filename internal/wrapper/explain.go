package wrapper

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/diagnose"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/rules/advice"
)

// adviseOnValues adds the advice of unused-value and unstable-value to a plan.
func (s *session) adviseOnValues(ctx context.Context, r *run, p *plan.Plan) error {
	if r.Chart == nil || r.Chart.OnlyCRDs {
		return nil
	}
	advised, err := s.helm.Advise(ctx, r.Chart, p.Changes, s.PlanOnly || s.FailsOnAdvice)
	if err == nil {
		p.Add(advised)
	}
	return err
}

// adviseOnTemplate is adviseOnValues for `helm template`.
func (s *session) adviseOnTemplate(ctx context.Context) error {
	if !s.Options.AdvisesIf(s.FailsOnAdvice, advice.UnusedValueName) {
		return nil
	}
	explainer, err := cli.NewExplainer(ctx, s.program, s.line, s.Options)
	if err != nil {
		return err
	}
	advised, err := explainer.Advise(ctx, nil, nil, true)
	if err == nil {
		_ = s.report(advised) // the report of the stream fails for these too
	}
	return err
}

// diagnose returns nil for an error that is not the chart's, or whose cause is not known.
func (s *session) diagnose(ctx context.Context, message string) *diagnose.Diagnosis {
	switch {
	case !diagnose.Concerns(message):
	case s.helm != nil:
		return s.helm.Diagnose(ctx, message)
	case s.line.Command == "template":
		if explainer, err := cli.NewExplainer(ctx, s.program, s.line, s.Options); err == nil {
			return explainer.Diagnose(ctx, message)
		}
	}
	return nil
}

// noteCause follows an error that Helm has worded.
func (s *session) noteCause(ctx context.Context, stderr []byte) {
	if found := s.diagnose(ctx, string(stderr)); found != nil {
		for line := range strings.SplitSeq(found.String(), "\n") {
			s.Note(line)
		}
	}
}

// withCause explains a render that Helm has passed, and that chartshim cannot read.
func (s *session) withCause(ctx context.Context, err error) error {
	if _, ofStream := errors.AsType[*manifest.Error](err); ofStream {
		if found := s.diagnose(ctx, err.Error()); found != nil {
			return fmt.Errorf("%w\n%s", err, found)
		}
	}
	return err
}
