package cluster

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rejection is why a request failed. It holds no values. Its methods take nil for a request that went through.
type Rejection metav1.Status

// RejectionOf gives a failure to reach the server the code of one that is unavailable.
func RejectionOf(err error) *Rejection {
	if err == nil {
		return nil
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return (*Rejection)(&status.ErrStatus)
	}
	return &Rejection{Code: http.StatusServiceUnavailable, Message: err.Error()}
}

// Err returns the rejection as an error that apierrors can read.
func (r *Rejection) Err() error {
	if r == nil {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status(*r)}
}

// String is the whole reason, on one line.
func (r *Rejection) String() string {
	reason := cmp.Or(r.Message, string(r.Reason), http.StatusText(int(r.Code)))
	if r.Reason == metav1.StatusReasonInvalid && r.NamesFields() {
		var causes []string
		for _, cause := range r.Causes() {
			causes = append(causes, cause.Field+": "+cause.Message)
		}
		reason = strings.Join(causes, ", ")
	}
	return strings.Join(strings.Fields(reason), " ")
}

// Causes returns those that name a field.
func (r *Rejection) Causes() []metav1.StatusCause {
	if r == nil || r.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Details.Causes), func(cause metav1.StatusCause) bool { return cause.Field == "" })
}

// NamesFields tells the server's validation, and its conflicts, from a policy's rejection.
func (r *Rejection) NamesFields() bool {
	return len(r.Causes()) > 0 && (r.Reason == metav1.StatusReasonInvalid || r.IsFieldConflict())
}

// IsFieldConflict reports whether server-side apply has met another field manager.
func (r *Rejection) IsFieldConflict() bool {
	return slices.ContainsFunc(r.Causes(), func(cause metav1.StatusCause) bool { return cause.Type == metav1.CauseTypeFieldManagerConflict })
}

// IsPassing reports whether the server has not judged the request at all, so that another try may succeed.
func (r *Rejection) IsPassing() bool {
	return r != nil && (r.Code >= http.StatusInternalServerError || r.Code == http.StatusTooManyRequests || r.Code == http.StatusRequestTimeout)
}

// Says reports whether the message, or that of a cause, holds one of some phrases.
func (r *Rejection) Says(phrases ...string) bool {
	return r != nil && slices.ContainsFunc(phrases, func(phrase string) bool {
		return holds(r.Message, phrase) || slices.ContainsFunc(r.Causes(), func(cause metav1.StatusCause) bool { return holds(cause.Message, phrase) })
	})
}

// holds allows for one word of a longer phrase to have been hidden, as "error" is where that is also a log level in the object's env.
func holds(message, phrase string) bool {
	words := strings.Fields(phrase)
	return strings.Contains(message, phrase) || len(words) > 2 && slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(message, strings.Replace(phrase, word, hidden, 1))
	})
}
