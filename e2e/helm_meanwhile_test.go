package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// meanwhile returns a KUBECONFIG variable under which another party acts
// just before the wrapper's nth dry run or write of an object, counted from 1.
func meanwhile(t *testing.T, cluster *harness.Cluster, object string, nth int32, act *harness.Cmd) string {
	t.Helper()
	var sent atomic.Int32
	var acted atomic.Bool
	t.Cleanup(func() {
		if !acted.Load() {
			t.Errorf("nobody acted on %s before request %d", object, nth)
		}
	})
	return cluster.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		// A CRD is created through its collection.
		isAbout := strings.HasSuffix(r.URL.Path, object) || strings.HasSuffix(r.URL.Path, "/customresourcedefinitions")
		if r.UserAgent() == "chartshim" && r.Method != http.MethodGet && isAbout && sent.Add(1) == nth {
			acted.Store(act.Run().Code == 0)
		}
		next.ServeHTTP(w, r)
	})
}

func TestWhatOthersDoMeanwhileIsNoGroundForARefusal(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := func(image string) string {
			return appChart(t, map[string]string{"templates/web.yaml": workloadOf("Deployment", "app: web", image, "replicas: 1,")})
		}
		const state = "{.spec.replicas} " + imagePath
		helm.Command("install", "app", chart("web:1")).OK()
		helm.Wrapped("upgrade", "app", chart("web:2")).Env(meanwhile(t, harness.Shared(t, "1.34"), "/deployments/web", 1, helm.Kubectl("delete", "deployment/web"))).OK()
		wantField(t, helm, "deployment/web", state, "1 web:2")
		if helm.Major == 4 {
			helm.Wrapped("upgrade", "app", chart("web:3")).Env(meanwhile(t, harness.Shared(t, "1.34"), "/deployments/web", 1, helm.Kubectl("scale", "deployment/web", "--replicas=5"))).OK()
			wantField(t, helm, "deployment/web", state, "5 web:3")
		}
	})
}

func TestACRDThatChangesMeanwhileIsNotOverwritten(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	// The requests are those of the two plans, of the trial and of the write.
	for nth := int32(1); nth <= 4; nth++ {
		for _, verb := range []string{"create", "update"} {
			t.Run(fmt.Sprint(verb, nth), func(t *testing.T) {
				t.Parallel()
				helm := harness.NewHelm(t, 3, cluster)
				api, files := ownWidgets(helm), map[string]string{}
				if verb == "update" {
					files["crds/widget.yaml"] = api.crd(sizeOnly)
				}
				helm.Command("install", "app", emptyChart(t, files)).OK()
				theirs := helm.Kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=argocd-controller", "-f-").Stdin(api.crd("shape: {type: string}"))
				upgrade := func() *harness.Cmd {
					return helm.Wrapped("upgrade", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeAndColour)})).Env(updateCRDs)
				}
				if raced := upgrade().Env(meanwhile(t, cluster, "/widgets."+api.group, nth, theirs)); nth == 1 {
					raced.OK()
				} else {
					raced.Fails("cannot "+verb, "someone else has changed it", "run the command again")
				}
				wantText(t, upgrade().Succeeds().Stderr, "update-crds: unfixed", "argocd-controller")
				wantField(t, helm, api.crdName(), "{..shape.type}", "string")
			})
		}
	}
}

func TestOnlyANewOwnerOrSpecHoldsUpACRDsUpdate(t *testing.T) {
	helm := harness.NewHelm(t, 3, harness.Shared(t, "1.34"))
	api := ownWidgets(helm)
	chart := func(properties string) string {
		return emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(properties) +
			"  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: none, namespace: none}}}}\n"})
	}
	upgrade := func(properties string, act ...string) *harness.Cmd {
		return helm.Wrapped("upgrade", "app", chart(properties)).Env(updateCRDs, meanwhile(t, harness.Shared(t, "1.34"), "/widgets."+api.group, 3, helm.Kubectl(act...)))
	}
	helm.Command("install", "app", chart(sizeOnly)).OK()
	certificate, err := os.ReadFile(harness.Shared(t, "1.34").CertificateAuthority())
	harness.Check(t, err)
	bundle := base64.StdEncoding.EncodeToString(certificate)
	upgrade(sizeAndColour, "patch", api.crdName(), "--type=merge", "--field-manager=injector",
		`--patch={"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"`+bundle+`"}}}}}`).OK()
	wantField(t, helm, api.crdName(), "{..colour.type} {..caBundle}", "string "+bundle)

	upgrade(sizeAndColour+", shape: {type: string}", "annotate", api.crdName(), "meta.helm.sh/release-name=other").Fails("someone else has changed it")
	wantField(t, helm, api.crdName(), "{..shape.type}", "")
}

func TestAFieldThatComesIntoUseMeanwhileIsNotDropped(t *testing.T) {
	cluster := harness.Shared(t, "1.34")
	helm := harness.NewHelm(t, 3, cluster)
	api := ownWidgets(helm)
	helm.Command("install", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeAndColour)})).OK()
	use := helm.Kubectl("create", "-f-").Stdin(api.object("v1", "colour: red"))
	helm.Wrapped("upgrade", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly)})).
		Env(updateCRDs, meanwhile(t, cluster, "/widgets."+api.group, 3, use)).Fails("has changed its objects", "run the command again")
	wantField(t, helm, api.objectName(), "{.spec.colour}", "red")
}

func TestACRDThatIsAppliedMeanwhileIsNotStale(t *testing.T) {
	helm := harness.NewHelm(t, 3, harness.Shared(t, "1.34"))
	api := ownWidgets(helm)
	helm.Command("install", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeOnly)})).OK()
	apply := helm.Kubectl("apply", "--server-side", "--force-conflicts", "-f-").Stdin(api.crd(sizeAndColour))
	var once sync.Once
	afterFirstRead := harness.Shared(t, "1.34").Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/widgets."+api.group) {
			next.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		once.Do(func() { apply.Run() })
		maps.Copy(w.Header(), answer.Header())
		_, _ = answer.Body.WriteTo(w) // the wrapper tells of one that is cut short
	})
	helm.Wrapped("upgrade", "app", emptyChart(t, map[string]string{"crds/widget.yaml": api.crd(sizeAndColour)})).Env(afterFirstRead, "CHARTSHIM_FAIL_ON=unfixed").OK()
}

func TestTwoReleasesMayCreateOneCRDAtOnce(t *testing.T) {
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.34"))
	api := ownWidgets(helm)
	helm.Command("install", "app", emptyChart(t, map[string]string{})).OK()
	crd := api.crd(sizeOnly) + "  preserveUnknownFields: false\n" // which the server does not store
	other := helm.Command("install", "other", emptyChart(t, map[string]string{"templates/widget.yaml": crd}))
	helm.Wrapped("upgrade", "app", appChart(t, map[string]string{"crds/widget.yaml": crd, "templates/widget.yaml": api.object("v1", "size: 1")})).Env(meanwhile(t, harness.Shared(t, "1.34"), "/widgets."+api.group, 4, other)).OK()
	wantField(t, helm, api.crdName(), `{.metadata.annotations.meta\.helm\.sh/release-name}`, "other")
	wantField(t, helm, api.objectName(), "{.spec.size}", "1")
}
