package convert

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const legacySigner = "kubernetes.io/legacy-unknown"

// completeSigningRequest writes out what v1 demands and v1beta1 defaulted.
func completeSigningRequest(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if spec.Get("request") == nil {
		return // a patch, or refused by every version
	}
	signer := spec.Get("signerName").Text()
	if signer == "" {
		signer = kubeletSigner(spec)
	}
	if signer == "" || signer == legacySigner {
		c.fail("v1 has no signer like %s, which it relies on: set signerName to one that the cluster runs", legacySigner)
		return
	}
	c.keepDefault(spec, "signerName", tree.String(signer))
	c.keepDefault(spec, "usages", tree.Strings("digital signature", "key encipherment"))

	seen := map[string]bool{}
	if spec.Get("usages").DeleteItems(func(usage *tree.Node) bool {
		repeated := seen[usage.Text()]
		seen[usage.Text()] = true
		return repeated
	}) {
		c.did(spec.Key("usages"), "dropped repeated usages")
	}
}

// kubeletSigner returns the signer that v1beta1 chose for a kubelet's client or
// serving certificate, and "" for any other request.
func kubeletSigner(spec *tree.Node) string {
	request := parseRequest(spec.Get("request").Text())
	if request == nil || !slices.Equal(request.Subject.Organization, []string{"system:nodes"}) ||
		!strings.HasPrefix(request.Subject.CommonName, "system:node:") || len(request.EmailAddresses)+len(request.URIs) > 0 {
		return ""
	}
	usages := slices.Compact(slices.Sorted(slices.Values(spec.Get("usages").Texts())))
	hasAddress := len(request.DNSNames)+len(request.IPAddresses) > 0
	switch {
	case !hasAddress && slices.Equal(usages, []string{"client auth", "digital signature", "key encipherment"}):
		return "kubernetes.io/kube-apiserver-client-kubelet"
	case hasAddress && slices.Equal(usages, []string{"digital signature", "key encipherment", "server auth"}):
		return "kubernetes.io/kubelet-serving"
	}
	return ""
}

func parseRequest(encoded string) *x509.CertificateRequest {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil
	}
	return request
}
