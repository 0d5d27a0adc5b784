//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/e2e/harness"
)

const (
	scanNamespaces = 50
	recordFormat   = `{"name":%[1]q,"namespace":%[2]q,"version":%[3]d,"info":{"status":%[4]q,"last_deployed":"2024-01-01T00:00:00Z"},"manifest":%[5]q,` +
		`"chart":{"metadata":{"apiVersion":"v2","name":"app","version":"1.0.0"},"templates":[{"name":"templates/all.yaml","data":%[6]q}]}}`
	secretFormat = `{"metadata":{"name":"sh.helm.release.v1.%[1]s.v%[2]d","labels":{"owner":"helm","name":%[1]q,"version":"%[2]d","status":%[3]q}},` +
		`"type":"helm.sh/release.v1","stringData":{"release":%[4]q}}`
)

// scan reads a thousand releases from a real server: first with one revision each, and then with ten.
func (b *bench) scan() []row {
	const releases, revisions = 1000, 10
	t := &outsideTest{}
	defer t.end()
	cluster := harness.Start(t, "1.34")
	// The harness makes a connection for each request, which takes too long for this many.
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(cluster.CertificateAuthority())))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: scanNamespaces}
	post := func(path, body string) {
		request := must(http.NewRequest(http.MethodPost, cluster.URL+path, strings.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+cluster.Token)
		response, err := transport.RoundTrip(request)
		harness.Check(t, err)
		answer := must(io.ReadAll(response.Body))
		if check(response.Body.Close()); response.StatusCode != http.StatusCreated {
			t.Fatalf("%s: %s", path, answer)
		}
	}
	for i := range scanNamespaces {
		post("/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":"team-%d"}}`, i))
	}
	manifests := generateStreams(releases)
	store := func(first, last int, status string) {
		var workers sync.WaitGroup
		for team := range scanNamespaces {
			workers.Go(func() {
				namespace := fmt.Sprint("team-", team)
				for i := team; i < releases; i += scanNamespaces {
					for revision := first; revision <= last; revision++ {
						post("/api/v1/namespaces/"+namespace+"/secrets", recordSecret(fmt.Sprint("app-", i), namespace, revision, status, manifests[i]))
					}
				}
			})
		}
		workers.Wait()
	}
	scan := command{args: []string{b.chartshim, "scan", "--kube-version", "1.35", "--fail-on", "never", "--kubeconfig", cluster.Kubeconfig}}
	list := command{args: []string{b.tool("helm3", "helm"), "list", "-A", "--max", "0", "--kubeconfig", cluster.Kubeconfig}}

	store(revisions, revisions, "deployed")
	few := b.compare(3, scan)
	store(1, revisions-1, "superseded")
	for _, c := range []command{scan, list} {
		if output := harness.Command(t, c.args[0], c.args[1:]...).OK(); strings.Count(output, "app-1.0.0") != releases {
			t.Fatalf("%s does not list every release:\n%.2000s", c.args[0], output)
		}
	}
	many := b.compare(3, scan, list)
	return []row{
		{"1,000 releases of ten revisions: share of helm list -A's time", many[0].wall / many[1].wall, 1, 0.5},
		{"ten times the revisions: times the peak memory", many[0].peak / few[0].peak, 1.2, 1.05},
		{measure: "1,000 releases of ten revisions: share of helm list -A's peak memory", value: many[0].peak / many[1].peak},
	}
}

// recordSecret is a revision as Helm stores it, of a chart whose templates are as long as its manifest.
func recordSecret(name, namespace string, revision int, status, manifest string) string {
	var packed bytes.Buffer
	zipper := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(fmt.Fprintf(zipper, recordFormat, name, namespace, revision, status, manifest, base64.StdEncoding.EncodeToString([]byte(manifest))))
	check(zipper.Close())
	return fmt.Sprintf(secretFormat, name, revision, status, base64.StdEncoding.EncodeToString(packed.Bytes()))
}
