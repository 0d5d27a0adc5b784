package cluster

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/types"
)

// Resend is given a server-side apply that has met a conflict. It returns what to send in its place, or nil to let the conflict stand.
type Resend func(body []byte, conflict *Rejection) []byte

// resending is a transport with a Resend.
type resending struct {
	next   http.RoundTripper
	resend Resend
}

func (t resending) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.resend == nil || request.Body == nil || request.Header.Get("Content-Type") != string(types.ApplyYAMLPatchType) {
		return t.next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	for err == nil {
		try := request.Clone(request.Context())
		try.Body, try.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		try.Header.Del("Accept-Encoding")
		var response *http.Response
		if response, err = t.next.RoundTrip(try); err != nil || response.StatusCode != http.StatusConflict {
			return response, err
		}
		var status []byte
		status, err = io.ReadAll(response.Body)
		response.Body.Close()
		conflict := new(Rejection)
		_ = json.Unmarshal(status, conflict) // then it names no field
		if body = t.resend(body, conflict); body == nil {
			response.Body = io.NopCloser(bytes.NewReader(status))
			return response, err
		}
	}
	return nil, err
}
