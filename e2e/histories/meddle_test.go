package histories

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

// usersOwn marks what no release made.
const usersOwn = "example.com/users-own"

// A meddle is what someone else does between two steps. It says what it did, or nothing if its object is missing.
type meddle func(r *run, now state) string

func (r *run) did(what, method, path, body string) string {
	code, _ := r.send(method, path, body)
	return when(code < http.StatusMultipleChoices, what)
}

func keepLive(kind, name string) meddle {
	return func(r *run, _ state) string {
		k := key{kind, name}
		return r.did(fmt.Sprint("kubectl annotate ", k, " helm.sh/resource-policy=keep"), http.MethodPatch, r.path(k), `{"metadata":{"annotations":{`+keep+`}}}`)
	}
}

func scale(replicas int) meddle {
	return func(r *run, _ state) string {
		return r.did(fmt.Sprint("kubectl scale deployment/web --replicas=", replicas),
			http.MethodPatch, r.path(key{"Deployment", "web"})+"/scale", fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	}
}

func (r *run) create(m manifest, text string) string {
	return r.did("kubectl create -f - <<<'"+text+"'", http.MethodPost, r.collection(m.Kind, m.apiVersion, m.namespace), text)
}

func userMakes(object func(scope) manifest) meddle {
	return func(r *run, _ state) string {
		m := object(r.scope)
		m.annotations = fmt.Sprintf(`%q:"yes"`, usersOwn)
		return r.create(m, m.json())
	}
}

func ownedBy(parent key, m manifest) meddle {
	return func(r *run, now state) string {
		if now[parent] == nil {
			return ""
		}
		return r.create(m, strings.Replace(m.json(), `"metadata":{`, fmt.Sprintf(`"metadata":{"ownerReferences":[{"apiVersion":"%sv1","kind":%q,"name":%q,"uid":%q}],`,
			when(parent.Kind == "Deployment", "apps/"), parent.Kind, parent.Name, now[parent].Metadata.UID), 1))
	}
}

func anotherRelease(r *run, _ state) string {
	extra := configMap("extra", "other", "")
	r.write("other", 0, chart{extra.key: extra})
	result := r.helms[3].Command("upgrade", "--install", "other", "./other", "--take-ownership").Dir(r.folder).Run()
	return when(result.Code == 0, "helm upgrade --install other ./other --take-ownership  # it has ConfigMap/extra")
}

// ageRecords makes the release one from before the cluster lost policy/v1beta1.
func ageRecords(r *run, now state) (did string) {
	for _, record := range now.records() {
		if strings.Contains(record.Manifest, "policy/v1") && !strings.Contains(record.Manifest, "policy/v1beta1") {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, _ = writer.Write(bytes.ReplaceAll(unpack(now[record.key()].Data["release"], 2), []byte("policy/v1"), []byte("policy/v1beta1")))
			_ = writer.Close() // a buffer takes every write
			encode := base64.StdEncoding.EncodeToString
			did = r.did("# the release's records now name policy/v1beta1", http.MethodPatch, r.path(record.key()),
				fmt.Sprintf(`{"data":{"release":%q}}`, encode([]byte(encode(packed.Bytes())))))
		}
	}
	return did
}
