// Package stories plays short stories of a release's life, on one server with controllers.
// Each holds `chartshim helm` to an invariant, which its file is named for.
package stories

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestMain(m *testing.M) { harness.MainWithControllers(m) }

// story has a Helm, a namespace and an API group to itself.
type story struct {
	t       *testing.T
	helm    *harness.Helm
	cluster *harness.Cluster
	// namespace also names the story's cluster-scoped objects.
	namespace, group string
	// env is for each later run of Helm, plain or wrapped.
	env []string
}

func eachHelm(t *testing.T, play func(*story))  { sideBySide(t, play, 3, 4) }
func onlyHelm3(t *testing.T, play func(*story)) { sideBySide(t, play, 3) }
func onlyHelm4(t *testing.T, play func(*story)) { sideBySide(t, play, 4) }

func sideBySide(t *testing.T, play func(*story), majors ...int) {
	t.Parallel()
	for _, major := range majors {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) {
			t.Parallel()
			play(newStory(t, major))
		})
	}
}

// eachHelmInTurn is for a story whose CRDs have fixed names, which no other story may use.
func eachHelmInTurn(t *testing.T, play func(*story)) {
	t.Parallel()
	eachHelmAlone(t, play)
}

// eachHelmAlone is for a story that breaks an API, which every other story would see.
func eachHelmAlone(t *testing.T, play func(*story)) {
	for _, major := range []int{3, 4} {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) { play(newStory(t, major)) })
	}
}

func newStory(t *testing.T, major int) *story {
	cluster := harness.SharedWithControllers(t, "1.34")
	helm := harness.NewHelm(t, major, cluster)
	return &story{t: t, helm: helm, cluster: cluster, namespace: helm.Namespace, group: helm.Namespace + ".example.com"}
}

func (s *story) setenv(variables ...string) { s.env = append(s.env, variables...) }

// forgetAPIs gives Helm an empty discovery cache, as on the day after an API went.
func (s *story) forgetAPIs() { s.setenv("KUBECACHEDIR=" + s.t.TempDir()) }

// helmThatChokesOnDashes cannot post-render a chart that holds a long run of dashes.
func (s *story) helmThatChokesOnDashes() string {
	return "HELM_BIN=" + harness.Tool(s.t, "helm4.1", "helm")
}

// plain runs Helm without chartshim, and it must succeed.
func (s *story) plain(args ...string) string {
	s.t.Helper()
	return s.helm.Command(args...).Env(s.env...).OK()
}

func (s *story) plainRefuses(reason string, args ...string) {
	s.t.Helper()
	s.helm.Command(args...).Env(s.env...).Fails(reason)
}

// installed has plain Helm install the release web, and returns its chart.
func (s *story) installed(parts ...part) string {
	s.t.Helper()
	chart := s.chart(parts...)
	s.plain("install", "web", chart)
	return chart
}

// installedAsByHelm3 applies client-side under either Helm.
func (s *story) installedAsByHelm3(parts ...part) {
	s.t.Helper()
	args := []string{"install", "web", s.chart(parts...)}
	if s.helm.Major == 4 {
		args = append(args, "--server-side=false")
	}
	s.plain(args...)
}

// editRecord replaces a text in the first revision of web, to make it one from an older cluster.
func (s *story) editRecord(old, replacement string) {
	s.t.Helper()
	const secret = "secret/sh.helm.release.v1.web.v1"
	encoding := base64.StdEncoding
	stored := strings.NewReader(s.get(secret, ".data.release"))
	reader, err := gzip.NewReader(base64.NewDecoder(encoding, base64.NewDecoder(encoding, stored)))
	harness.Check(s.t, err)
	record, err := io.ReadAll(reader)
	harness.Check(s.t, err)

	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(bytes.ReplaceAll(record, []byte(old), []byte(replacement)))
	harness.Check(s.t, err)
	harness.Check(s.t, writer.Close())
	s.patch(secret, fmt.Sprintf(`{"stringData":{"release":%q}}`, encoding.EncodeToString(packed.Bytes())))
}

func (s *story) kubectl(args ...string) string {
	s.t.Helper()
	return s.helm.Kubectl(args...).OK()
}

func (s *story) send(verb string, o object, flags ...string) harness.Result {
	s.t.Helper()
	namespace := s.namespace
	if o.namespace != "" {
		namespace = o.namespace
	}
	return s.cluster.Kubectl(s.t, verb, "--namespace="+namespace, "--validate=false", "--filename=-").With(flags...).Stdin(o.String()).Run()
}

// create makes objects as a user would. It retries, since a new CRD takes a moment to be served.
func (s *story) create(objects ...object) {
	s.t.Helper()
	for _, o := range objects {
		s.eventually(func() error { return failure(s.send("create", o)) })
	}
}

func (s *story) replace(o object) {
	s.t.Helper()
	s.eventually(func() error { return failure(s.send("replace", o)) })
}

// awaitAdmitted waits until the server would create such an object, so its schema is effective.
func (s *story) awaitAdmitted(o object) {
	s.t.Helper()
	s.eventually(func() error { return failure(s.send("create", o.named("probe"), "--dry-run=server")) })
}

// enforce has an admission policy refuse writes in the namespace unless an expression holds.
// It returns once the policy refuses the offender.
func (s *story) enforce(group, resource, expression string, offender object) {
	s.t.Helper()
	const api, reason = "admissionregistration.k8s.io/v1", "against the house rules"
	s.deleteAtEnd("/apis/" + api + "/validatingadmissionpolicies/" + s.namespace)
	s.deleteAtEnd("/apis/" + api + "/validatingadmissionpolicybindings/" + s.namespace)
	s.create(
		manifest(api, "ValidatingAdmissionPolicy", s.namespace, fmt.Sprintf("spec: {validations: [{expression: %q, message: %s}], "+
			"matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}}",
			expression, reason, group, resource)),
		manifest(api, "ValidatingAdmissionPolicyBinding", s.namespace, fmt.Sprintf("spec: {policyName: %s, validationActions: [Deny], "+
			"matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}", s.namespace)))
	s.eventually(func() error {
		if said := s.send("create", offender.named("probe"), "--dry-run=server").Stderr; !strings.Contains(said, reason) {
			return fmt.Errorf("the policy is not effective: %q", said)
		}
		return nil
	})
}

func (s *story) patch(object, patch string, flags ...string) {
	s.t.Helper()
	s.helm.Kubectl("patch", object, "--type=merge", "--patch="+patch).With(flags...).OK()
}

// bind stands in for a provisioner.
func (s *story) bind(name string) {
	s.t.Helper()
	s.eventually(func() error { return s.answers(s.pvcPath(name), http.StatusOK) })
	s.patch("pvc/"+name, `{"status":{"phase":"Bound","capacity":{"storage":"1Gi"}}}`, "--subresource=status")
}

func (s *story) pvcPath(name string) string {
	return "/api/v1/namespaces/" + s.namespace + "/persistentvolumeclaims/" + name
}

// get is empty where the object or the field is absent.
func (s *story) get(object, path string) string {
	s.t.Helper()
	return s.kubectl("get", object, "--ignore-not-found", "--output=jsonpath={"+path+"}")
}

func (s *story) compare(object, path, want string) error {
	s.t.Helper()
	if got := s.get(object, path); got != want {
		return fmt.Errorf("%s has %s = %q, want %q", object, path, got, want)
	}
	return nil
}

func (s *story) want(object, path, want string) {
	s.t.Helper()
	harness.Check(s.t, s.compare(object, path, want))
}

func (s *story) await(object, path, want string) {
	s.t.Helper()
	s.eventually(func() error { return s.compare(object, path, want) })
}

func (s *story) awaitGone(object string) {
	s.t.Helper()
	s.await(object, ".metadata.name", "")
}

// wantAlive fails for an object that is gone, or on its way.
func (s *story) wantAlive(object string) {
	s.t.Helper()
	if s.get(object, ".metadata['uid','deletionTimestamp']") != s.uid(object) {
		s.t.Fatalf("%s is being deleted", object)
	}
}

func (s *story) uid(object string) string {
	s.t.Helper()
	uid := s.get(object, ".metadata.uid")
	if uid == "" {
		s.t.Fatalf("%s does not exist", object)
	}
	return uid
}

func (s *story) eventually(check func() error) {
	s.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(pollInterval)
	}
}

const pollInterval = 100 * time.Millisecond

func failure(result harness.Result) error {
	if result.Code != 0 {
		return fmt.Errorf("exit %d: %s", result.Code, result.Stderr)
	}
	return nil
}

// request costs far less than kubectl, so polls use it.
func (s *story) request(method, path string) int {
	s.t.Helper()
	request, err := http.NewRequestWithContext(context.WithoutCancel(s.t.Context()), method, s.cluster.URL+path, nil)
	harness.Check(s.t, err)
	response, err := s.cluster.Do(request)
	harness.Check(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (s *story) answers(path string, want int) error {
	s.t.Helper()
	if got := s.request(http.MethodGet, path); got != want {
		return fmt.Errorf("%s answers %d, want %d", path, got, want)
	}
	return nil
}

func (s *story) deleteAtEnd(path string) {
	s.t.Cleanup(func() {
		s.request(http.MethodDelete, path)
		s.eventually(func() error { return s.answers(path, http.StatusNotFound) })
	})
}
