package upgrade

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// Question is something that a plan has to know of the cluster. Asking it changes nothing.
type Question struct {
	Verb                              Verb
	APIVersion, Kind, Namespace, Name string
	// Body is the JSON that a dry run sends.
	Body string
	// Strict has the server refuse a field that the API does not declare.
	Strict bool
}

// Verb is how a question is asked. Each but the first three is a dry run, under Helm's name.
type Verb int

const (
	get Verb = iota
	// history asks for every stored revision, as it was before any repair.
	history
	// list asks for every object of a kind, in all namespaces.
	list
	create
	put
	strategicPatch
	mergePatch
	apply
	forcedApply
)

// Answer is the cluster's. It is empty for a kind that is not served,
// and for a get of an object that does not exist.
type Answer struct {
	Body []byte
	// Refusal holds no values.
	Refusal   *metav1.Status
	Revisions []Revision
	Items     []json.RawMessage
}

// errUnanswered ends the work on an object until its question has been asked.
var errUnanswered = errors.New("a question is open")

// inquiry is one round of planning: what is known, and what would have to be.
type inquiry struct {
	*Snapshot
	open []Question
}

func (i *inquiry) ask(q Question) (Answer, error) {
	answer, known := i.answers[q]
	if !known {
		i.open = append(i.open, q)
		return answer, errUnanswered
	}
	return answer, nil
}

// live returns the cluster's state of an object, or nil if there is none.
func (i *inquiry) live(o *object) (*live, error) {
	if o.Name == "" {
		return nil, nil
	}
	q := o.question()
	if now := i.parsed[q]; now != nil {
		return now, nil
	}
	answer, err := i.ask(q)
	switch {
	case err != nil:
		return nil, err
	case answer.Refusal != nil:
		return nil, fmt.Errorf("read the live %s: %s", o.ID, answer.Refusal.Message)
	case answer.Body == nil:
		return nil, nil
	}
	i.parsed[q], err = parseLive(o.ID, answer.Body)
	return i.parsed[q], err
}

func (o *object) question() Question {
	return Question{APIVersion: o.apiVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func (o *object) dryRun(verb Verb, body []byte) Question {
	q := o.question()
	q.Verb, q.Body = verb, string(body)
	return q
}

// request is the question as a real request. Only that of a get changes nothing.
func (q Question) request(resource *cluster.Resource) cluster.Request {
	r := cluster.Request{Method: http.MethodGet, Path: resource.Path(q.Namespace, q.Name)}
	if q.Verb == get {
		return r
	}
	r.Method, r.Body, r.Query = http.MethodPatch, []byte(q.Body), url.Values{"fieldManager": {helmManager}}
	if q.Strict {
		r.Query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	switch q.Verb {
	case create:
		r.Method, r.Path = http.MethodPost, resource.Path(q.Namespace, "")
	case put:
		r.Method = http.MethodPut
	case strategicPatch:
		r.PatchType = types.StrategicMergePatchType
	case mergePatch:
		r.PatchType = types.MergePatchType
	case forcedApply:
		r.Query.Set("force", "true")
		fallthrough
	default:
		r.PatchType = types.ApplyYAMLPatchType
	}
	return r
}
