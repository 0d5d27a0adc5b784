package cluster

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// withoutValues rewords a refusal whose message quotes the values at fault.
func withoutValues(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	status := refusal.ErrStatus
	if status.Reason == metav1.StatusReasonInvalid && status.Details != nil {
		status.Message = "the server finds it invalid"
		for _, cause := range status.Details.Causes {
			status.Message += fmt.Sprintf("; %s: %s", cause.Field, cause.Type)
		}
	}
	return &apierrors.StatusError{ErrStatus: status}
}
