package cluster

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
)

// logIn has any credential plugin run, with no limit of time: it may wait for a
// person. client-go keeps the result. No request leaves this process.
func (c *Client) logIn(ctx context.Context) error {
	if c.config.ExecProvider == nil && c.config.AuthProvider == nil {
		return nil
	}
	transport, err := rest.HTTPWrappersForConfig(c.config, nowhere{})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.String(), nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// nowhere answers each request by itself.
type nowhere struct{}

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}
