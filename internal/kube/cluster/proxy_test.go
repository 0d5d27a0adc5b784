package cluster

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chartshim/chartshim/capabilities"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// clientOf returns a client with a certificate, for a server under a path as Rancher's are.
func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewUnstartedServer(http.StripPrefix("/clusters/one", handler))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	own := must(loopbackCertificate())
	return must(NewClient(&rest.Config{
		Host:        server.URL + "/clusters/one",
		Impersonate: rest.ImpersonationConfig{UserName: "deployer"},
		TLSClientConfig: rest.TLSClientConfig{
			CAData:   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			CertData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]}),
			KeyData:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))}),
		},
	}))
}

func TestProxy(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/version":
			fmt.Fprint(w, `{"gitVersion":"v1.27.3-eks-a5565ad","major":"1","minor":"27+","platform":"linux/arm64"}`)
		case "/watch":
			fmt.Fprintln(w, "first event")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		default:
			fmt.Fprintf(w, "%s as %s, authorization %q", r.TLS.PeerCertificates[0].Subject.CommonName, r.Header.Get("Impersonate-User"), r.Header.Get("Authorization"))
		}
	})
	proxy := must(client.Proxy(Interception{Version: client.VersionRewrite(must(capabilities.ForVersion("v1.27.3-eks-a5565ad")))}))
	defer proxy.Close()
	config := must(clientcmd.RESTConfigFromKubeConfig(must(proxy.Kubeconfig("prod"))))
	token := config.BearerToken

	for _, c := range []struct{ token, path, want string }{
		{token, "/version", `200 {"gitVersion":"v1.27.3+build-eks-a5565ad","major":"1","minor":"27","platform":"linux/arm64"}`},
		{token, "/api", `200 chartshim as deployer, authorization ""`},
		{token, "/watch", "200 first event"},
		{"", "/version", "401 "},
		{token + "x", "/api", "401 "},
	} {
		config.BearerToken = c.token
		response, err := must(rest.HTTPClientFor(config)).Get(config.Host + c.path)
		if err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		response.Body.Close()
		if got := fmt.Sprint(response.StatusCode, " ", line); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.path, got, c.want)
		}
	}
}

func TestVersionRewriteIsOnlyForWhatChartsMisread(t *testing.T) {
	for _, c := range []struct {
		version, minor string
		want           bool
	}{
		{"v1.34.3", "34", false},
		{"v1.30.2+k3s1", "30", false},
		{"v1.30.2", "30+", true},
		{"v1.30.2-gke.100", "30", true},
	} {
		client := &Client{version: version.Info{GitVersion: c.version, Major: "1", Minor: c.minor}}
		if got := client.VersionRewrite(must(capabilities.ForVersion(c.version))) != nil; got != c.want {
			t.Errorf("%s with minor %s: rewritten is %v", c.version, c.minor, got)
		}
	}
}

func TestARefusalQuotesNoValue(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":422,"reason":"Invalid","message":"Invalid value: hunter2","details":{"causes":[{"reason":"FieldValueInvalid","field":"spec.template","message":"hunter2"}]}}`)
	})
	_, err := client.Do(t.Context(), HTTPRequest{Method: http.MethodPatch, Path: "/job"})
	if want := "the server finds it invalid; spec.template: FieldValueInvalid"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAPolicyQuotesNoArgument(t *testing.T) {
	denial := &apierrors.StatusError{ErrStatus: metav1.Status{Message: "serve: hunter2secret in --password=hunter2secret is weak"}}
	if got := withoutValues(denial, []byte(`{"spec":{"containers":[{"args":["serve","--password=hunter2secret"]}]}}`)).Error(); got != "serve: (hidden) in (hidden) is weak" {
		t.Errorf("got %s", got)
	}
}

func TestARejectionIsKnownThoughAWordOfItIsHidden(t *testing.T) {
	denial := &apierrors.StatusError{ErrStatus: metav1.Status{Message: "error looking up service account a/b"}}
	rejection := RejectionOf(withoutValues(denial, []byte(`{"env":[{"name":"LOG_LEVEL","value":"error"}]}`)))
	if strings.Contains(rejection.Message, "error") || !rejection.Says("error looking up service account") || rejection.Says("error") {
		t.Errorf("it says %s", rejection)
	}
}

func TestAReasonIsKeptWithoutItsValue(t *testing.T) {
	for message, want := range map[string]string{
		`Invalid value: "hunter2": must be a number`:                "must be a number",
		`Invalid value: core.PodSpec{Name:"hunter2"}: is immutable`: "is immutable",
		`Invalid value: 7: must be even`:                            "must be even",
		`Invalid value: hunter2`:                                    "invalid value",
		// A CEL rule on an object, before 1.35 and from then on.
		`Invalid value: "object": min must not exceed max: lower it`: "min must not exceed max: lower it",
		`Invalid value: min must not exceed max: lower it`:           "min must not exceed max: lower it",
		`Invalid value: failed rule: self.min <= self.max`:           "failed rule: self.min <= self.max",
	} {
		if got := reasonOf(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestAListIsReadToItsLastPagePastA429(t *testing.T) {
	busy := true
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Query().Get("labelSelector") != "a=b":
		case r.URL.Query().Get("continue") == "":
			fmt.Fprint(w, `{"metadata":{"continue":"next"},"items":[{"n":1}]}`)
		case busy:
			busy = false
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			fmt.Fprint(w, `{"items":[{"n":2}]}`)
		}
	})
	if items, err := client.List(t.Context(), "/api/v1/secrets", "a=b"); err != nil || fmt.Sprintf("%s", items) != `[{"n":1} {"n":2}]` {
		t.Errorf("got %s, %v", items, err)
	}
}
