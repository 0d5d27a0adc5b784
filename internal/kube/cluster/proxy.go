package cluster

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Rewrite changes the JSON that a successful GET returns.
type Rewrite func(body []byte) ([]byte, error)

// Proxy lends a client's credentials to one program on this machine, and changes
// some of the answers. It listens on loopback, with TLS and a token of its own.
type Proxy struct {
	url, token  string
	certificate []byte // PEM
	server      *http.Server
}

// Interception is what a proxy changes. Each part may be nil.
type Interception struct {
	Version Rewrite
	// Rewrite returns what to do for any other path, or nil to leave it.
	Rewrite func(path string) Rewrite
	Resend  Resend
	Coming  Coming
}

func (i Interception) rewriteOf(request *http.Request) Rewrite {
	switch {
	case request.Method != http.MethodGet || request.URL.Query().Has("watch"):
	case strings.TrimSuffix(request.URL.Path, "/") == "/version":
		return i.Version
	case i.Rewrite != nil:
		return i.Rewrite(request.URL.Path)
	default:
		return i.Coming.rewriteOf(request.URL.Path)
	}
	return nil
}

// Proxy starts a proxy.
func (c *Client) Proxy(interception Interception) (*Proxy, error) {
	certificate, err := loopbackCertificate()
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	p := &Proxy{
		url:         "https://" + listener.Addr().String(),
		token:       rand.Text(),
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
	}
	p.server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+p.token)) != 1 {
				writeStatus(w, http.StatusUnauthorized, "Unauthorized")
				return
			}
			c.forwarder(interception, request).ServeHTTP(w, request)
		}),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // ends at Close
	return p, nil
}

func (c *Client) forwarder(interception Interception, request *http.Request) *httputil.ReverseProxy {
	rewrite := interception.rewriteOf(request)
	return &httputil.ReverseProxy{
		Transport:     resending{c.transport, interception.Resend},
		FlushInterval: -1, // for watches
		ErrorLog:      log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(c.server)
			r.Out.Header.Del("Authorization")
			if rewrite != nil {
				r.Out.Header.Set("Accept", "application/json")
				r.Out.Header.Del("Accept-Encoding")
				r.Out.Header.Del("If-None-Match")
			}
		},
		ModifyResponse: func(response *http.Response) error {
			isComing := response.StatusCode == http.StatusNotFound && len(interception.Coming.at(request.URL.Path)) > 0
			if rewrite == nil || response.StatusCode != http.StatusOK && !isComing {
				return nil
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if isComing {
				body, response.StatusCode = nil, http.StatusOK
				response.Header.Set("Content-Type", "application/json")
			}
			if err == nil {
				body, err = rewrite(body)
			}
			response.Body = io.NopCloser(bytes.NewReader(body))
			response.Header.Set("Content-Length", strconv.Itoa(len(body)))
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeStatus(w, http.StatusBadGateway, err.Error())
		},
	}
}

func writeStatus(w http.ResponseWriter, code int32, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(metav1.Status{ // fails only if the client has gone
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Message: message,
	})
}

// loopbackCertificate makes a certificate whose key never leaves this process.
func loopbackCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	template.Subject.CommonName = "chartshim"
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// Kubeconfig returns a kubeconfig that leads to the proxy. It holds the token.
func (p *Proxy) Kubeconfig(namespace string) ([]byte, error) {
	const name = "chartshim"
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.url, CertificateAuthorityData: p.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token}},
	})
}

// Close stops the proxy, and drops its connections.
func (p *Proxy) Close() error { return p.server.Close() }
