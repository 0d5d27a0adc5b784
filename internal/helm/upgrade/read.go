package upgrade

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// ReadRevision decodes a record, which may be nil.
func ReadRevision(record *release.Record) (*Revision, error) {
	if record == nil {
		return nil, nil
	}
	content, err := record.Content()
	return &Revision{Number: record.Revision, Content: content}, err
}

// ReadRelease gives a step the stored revisions that it involves. fallback may be nil.
func (s *Step) ReadRelease(ctx context.Context, rel *release.Release, from, fallback *release.Record) (err error) {
	if s.From, err = ReadRevision(from); err != nil {
		return err
	}
	if s.Fallback, err = ReadRevision(fallback); err != nil {
		return err
	}
	s.stored = rel
	s.Applied, err = readOriginals(ctx, rel, rel.MaybeLive())
	return err
}

func readOriginals(ctx context.Context, rel *release.Release, records release.History) ([]Revision, error) {
	var revisions []Revision
	for _, record := range records {
		content, err := rel.Original(ctx, record)
		if err == nil && content == nil {
			content = new(release.Content)
			*content, err = record.Content()
		}
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, Revision{Number: record.Revision, Content: *content})
	}
	return revisions, nil
}

// Read asks the cluster a step's questions until it has none left, and returns its plan.
func (s *Step) Read(ctx context.Context, client *cluster.Client, snapshot *Snapshot) (*Plan, error) {
	for p := s.planner(snapshot); ; {
		plan, open, err := p.round()
		if err != nil || len(open) == 0 {
			return plan, err
		}
		if open[0].Verb == history {
			var revisions []Revision
			if s.stored != nil {
				revisions, _ = readOriginals(ctx, s.stored, s.stored.History) // Helm has no need of them either
			}
			snapshot.answers[open[0]] = Answer{Revisions: revisions}
		} else if err := snapshot.fill(ctx, client, open); err != nil {
			return nil, err
		}
	}
}

// ReadStored adds to a snapshot the live objects of the revision that a step starts from.
// They are most of those that its plan needs, and can be read before the chart is rendered.
func (s *Step) ReadStored(ctx context.Context, client *cluster.Client, snapshot *Snapshot) error {
	stored, err := s.index(s.From.manifestName(), []byte(s.From.Manifest))
	if err != nil {
		return err
	}
	_, err = snapshot.readLives(ctx, client, stored.inOrder)
	return err
}

// Read is for a CRDStep what it is for a Step. rel is nil for an install.
func (s *CRDStep) Read(ctx context.Context, client *cluster.Client, snapshot *Snapshot, rel *release.Release) (_ *CRDPlan, err error) {
	if rel != nil {
		if s.From, err = ReadRevision(rel.UpgradeBase()); err != nil {
			return nil, err
		}
		if s.Stored, err = rel.UpgradeBase().Chart(); err != nil {
			return nil, err
		}
	}
	for {
		plan, open, err := s.round(snapshot)
		if err != nil || len(open) == 0 {
			return plan, err
		}
		if err := snapshot.fill(ctx, client, open); err != nil {
			return nil, err
		}
	}
}

// parallelQuestions is well within what a server's fairness gives one user.
const parallelQuestions = 8

func (s *Snapshot) fill(ctx context.Context, client *cluster.Client, questions []Question) error {
	answers := make([]Answer, len(questions))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(parallelQuestions)
	for i, q := range questions {
		workers.Go(func() (err error) {
			if answers[i], err = q.ask(ctx, client); err != nil {
				return fmt.Errorf("ask the cluster about %s/%s: %w", q.Kind, q.Name, err)
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	for i, q := range questions {
		s.answers[q] = answers[i]
	}
	return nil
}

func (q Question) ask(ctx context.Context, client *cluster.Client) (Answer, error) {
	resource, err := client.Locate(ctx, q.APIVersion, q.Kind)
	if err != nil || resource == nil {
		return Answer{}, err
	}
	if q.Verb == list {
		items, err := client.List(ctx, resource.Path("", ""), "")
		if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
			return Answer{Refusal: &refusal.ErrStatus}, nil
		}
		return Answer{Items: items}, err
	}
	if resource.Namespaced && q.Namespace == "" { // as a bare post-renderer may not know it
		return Answer{}, nil
	}
	request := q.request(resource)
	if q.Verb != get {
		request = request.AsDryRun()
	}
	body, err := client.Do(ctx, request)
	if q.Verb == get && apierrors.IsNotFound(err) {
		return Answer{}, nil
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return Answer{Refusal: &refusal.ErrStatus}, nil
	}
	return Answer{Body: body}, err
}

// readLive returns an object as it is now, or nil if there is none.
func readLive(ctx context.Context, client *cluster.Client, o *object) (*live, error) {
	snapshot := NewSnapshot()
	if err := snapshot.fill(ctx, client, []Question{o.question()}); err != nil {
		return nil, err
	}
	return (&inquiry{Snapshot: snapshot}).live(o)
}

// readLives returns those of some objects that exist. It is for a plan to tell of one that may not be read.
func (s *Snapshot) readLives(ctx context.Context, client *cluster.Client, objects []*object) ([]*live, error) {
	var questions []Question
	for _, o := range objects {
		if o.Name != "" {
			questions = append(questions, o.question())
		}
	}
	if err := s.fill(ctx, client, questions); err != nil {
		return nil, err
	}
	var lives []*live
	for _, o := range objects {
		if now, _ := (&inquiry{Snapshot: s}).live(o); now != nil {
			lives = append(lives, now)
		}
	}
	return lives, nil
}
