package e2e

import (
	"net/http"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

// versioned is a workload whose selector cannot be kept from one version to the next.
func versioned(kind, v, spec string) string {
	return workloadOf(kind, "app: web, version: v"+v, "web:"+v, spec)
}

func claimsOf(size string) string {
	return "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}, volumeClaimTemplates: [" + claimTemplateOf("data", size) + "],"
}

var replaceStories = []upgradeStory{
	{name: "a Deployment is replaced and rolled back", play: func(r *releaseRig) {
		r.install(versioned("Deployment", "1", "replicas: 2,"), settingsOf("1"))
		r.await("deployment/web", "{.status.readyReplicas}", "2")
		pods := r.get("pods", "{.items[*].metadata.uid}")
		r.limit(editRights)
		r.refused(r.upgrade(versioned("Deployment", "2", "replicas: 2,"), settingsOf("2")))
		r.wantFinding("immutable-field unfixed", "spec.selector", "replace-immutable")

		r.env = append(r.env, replacing)
		wantText(r.t, r.readOnly(r.upgrade(versioned("Deployment", "2", "")).With("--dry-run=server")).Stderr, "would replace Deployment/web")
		r.upgrade(workloadOf("Deployment", "app: web, version: v2", harness.StuckImage, "replicas: 2,")).OK()
		r.await("deployment/web", "{.status.replicas}", "3")
		r.want("pods", `{.items[?(@.status.phase=="Running")].metadata.uid}`, pods) // which serve until new ones do
		r.upgrade(versioned("Deployment", "2", "replicas: 2,")).OK()
		r.await("pods", podsImages, "web:2 web:2")
		r.shim("rollback", "app", "1").OK()
		r.await("pods", podsImages, "web:1 web:1")
		r.wantNoCopies()
	}},
	{name: "a StatefulSet's claims grow", play: func(r *releaseRig) {
		r.install(versioned("StatefulSet", "1", claimsOf("1Gi")))
		r.await("statefulset/web", "{.status.readyReplicas}", "1")
		pod, claim := r.get("pod/web-0", uidPath), r.get("pvc/data-web-0", uidPath)
		r.refused(r.upgrade(versioned("StatefulSet", "1", claimsOf("2Gi"))))
		r.wantFinding("immutable-field unfixed", "spec.volumeClaimTemplates", "replace-immutable")
		r.upgrade(versioned("StatefulSet", "1", claimsOf("2Gi"))).Env(replacing).OK()
		r.wantFinding("replace-immutable lossy", "not resized")
		r.await("pod/web-0", uidPath+"{..ownerReferences[0].uid}", pod+r.get("statefulset/web", uidPath))
		r.want("pvc/data-web-0", uidPath+"{.metadata.deletionTimestamp}", claim)

		r.limit(editRights)
		r.upgrade(versioned("StatefulSet", "2", claimsOf("2Gi"))).Env(replacing).OK()
		r.await("pods", podsImages, "web:2")
	}},
	{name: "a StatefulSet gains a claim template", play: func(r *releaseRig) {
		// Web-10 comes before web-9 by name, and after it for the controller.
		const spec = "replicas: 2, ordinals: {start: 9},"
		r.install(versioned("StatefulSet", "1", spec))
		r.await("statefulset/web", "{.status.readyReplicas}", "2")
		r.upgrade(versioned("StatefulSet", "1", spec+claimsOf("1Gi"))).With("--timeout=1m").Env(replacing).OK()
		r.want("pods", "{..claimName} {.items[*].status.phase}", "data-web-10 data-web-9 Running Running")
		r.wantFinding("replace-immutable lossy", "empty")
	}},
	{name: "a scaled workload is replaced", play: func(r *releaseRig) {
		r.install(versioned("Deployment", "1", ""), workloadOf("StatefulSet", "app: db", "db", claimsOf("1Gi")))
		r.Kubectl("scale", "deployment/web", "statefulset/web", "--replicas=2").OK()
		r.env = append(r.env, replacing)
		r.refused(r.upgrade(versioned("Deployment", "1", ""), workloadOf("StatefulSet", "app: db", "db", claimsOf("2Gi"))))
		r.wantFinding("immutable-field unfixed", "StatefulSet", "PVCs")
		for _, image := range []string{"db", "db:2"} {
			r.upgrade(versioned("Deployment", "2", ""), workloadOf("StatefulSet", "app: db", image, claimsOf("1Gi"))).OK()
			r.want("deployment/web", "{.spec.replicas}", "2")
		}
	}},
	{name: "each other kind is replaced", play: func(r *releaseRig) {
		manifests := func(v, clusterIP string) []string {
			return []string{
				versioned("DaemonSet", v, ""), workloadOf("ReplicaSet", "app: set-"+v, "set", ""), jobOf("setup", "setup:"+v),
				manifestOf("v1", "Pod", "one", "spec: {containers: [{name: c, image: c, args: [v"+v+"]}]}"),
				serviceOf(clusterIP + "ports: [{port: 80}]"), bindingOf("role-"+v, "someone"),
				manifestOf("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", r.Namespace, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: role-"+v+"}"),
				manifestOf("storage.k8s.io/v1", "StorageClass", r.Namespace, "provisioner: example.com/none\nparameters: {v: v"+v+"}"),
				settingsOf(v) + "immutable: true\n", manifestOf("v1", "Secret", "fixed", "immutable: true\nstringData: {v: v"+v+"}"),
			}
		}
		r.install(manifests("1", "")...)
		r.await("job/setup", `{.status.conditions[?(@.type=="Complete")].status}`, "True")
		r.upgrade(manifests("2", "clusterIP: None, ")...).Env(replacing).OK()
		for kind, differs := range map[string]string{
			"DaemonSet": "rolled", "ReplicaSet": "rolls none", "Job": "runs again", "Pod": "starts anew", "Service": "new address",
			"RoleBinding": "permissions", "ClusterRoleBinding": "permissions", "StorageClass": "volumes", "ConfigMap": "old data", "Secret": "old data",
		} {
			r.wantFinding("replace-immutable lossy", " "+kind+":", differs)
		}
		r.want("services,rolebindings,configmaps,jobs", "{.items[*].spec.clusterIP} {..roleRef.name} {..data.v} {..containers[0].image}", "None role-2 2 setup:2")
		r.await("pods", `{.items[?(@.metadata.labels.app=="web")].spec.containers[0].image}`, "web:2")
		r.wantNoCopies()
	}},
	{name: "some things are never deleted", play: func(r *releaseRig) {
		manifests := func(v, scope string) []string {
			api := r.Namespace + ".example.com"
			return []string{
				manifestOf("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: class-"+v+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
				manifestOf("v1", "PersistentVolume", r.Namespace, "spec: {hostPath: {path: /v"+v+"}, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}"),
				manifestOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets."+api, "spec: {group: "+api+", scope: "+scope+
					", names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"),
				strings.Replace(jobOf("setup", harness.StuckImage), "image:", "args: [v"+v+"], image:", 1),
			}
		}
		r.install(manifests("1", "Namespaced")...)
		r.refused(r.upgrade(manifests("2", "Cluster")...).Env(replacing))
		for _, what := range []string{"PersistentVolumeClaim,", "PersistentVolume,", "CustomResourceDefinition,", "Job that has not finished"} {
			r.wantFinding("immutable-field unfixed", "never deletes a "+what)
		}
	}},
	{name: "the user's own binding is never deleted", play: func(r *releaseRig) {
		r.install(roleOf("a"), roleOf("b"), bindingOf("a", "tenant"))
		r.limit(allRights)
		r.refused(r.upgrade(roleOf("a"), roleOf("b"), bindingOf("b", "tenant")).Env(replacing))
		r.wantFinding("immutable-field unfixed", "this user")
	}},
	{name: "nothing is deleted that cannot be made", play: func(r *releaseRig) {
		r.install(versioned("Deployment", "1", ""))
		r.refused(r.upgrade(versioned("Deployment", "2", "minReadySeconds: -1,")).Env(replacing))
		r.limit("[{apiGroups: [''], resources: ['*'], verbs: ['*']}, {apiGroups: [apps], resources: ['*'], verbs: [get, list, patch, delete]}]")
		r.refused(r.upgrade(versioned("Deployment", "2", "")).Env(replacing))
	}},
	{name: "duplicates cannot be merged", play: func(r *releaseRig) {
		web := func(ports string) string {
			return strings.Replace(workloadOf("Deployment", "app: web", "web:1", ""), "image:", "ports: ["+ports+"], image:", 1)
		}
		const last = "{name: last, containerPort: 80, hostPort: 82}"
		r.Major3().Command("install", "app", r.chart(web("{name: first, containerPort: 80, hostPort: 81}, "+last))).OK()
		r.refused(r.upgrade(web(last)))
		r.upgrade(web(last)).Env(replacing).OK()
		r.await("pods", "{..ports[*].name}", "last")
	}},
	{name: "Helm fails after a replacement", play: func(r *releaseRig) { putsBack(r) }},
	{name: "Helm fails after a replacement and rolls back", play: func(r *releaseRig) {
		putsBack(r, map[int]string{3: "--atomic", 4: "--rollback-on-failure"}[r.Major], "--timeout=1m")
	}},
}

// putsBack fails Helm on an object that it sends after the replaced ones.
func putsBack(r *releaseRig, flags ...string) {
	r.install(versioned("Deployment", "1", ""), settingsOf("1")+"immutable: true\n")
	r.await("deployment/web", "{.status.readyReplicas}", "1")
	r.patchAs("operator", "deployment/web", `{"metadata":{"annotations":{"theirs":"kept"}}}`)
	pod := r.get("pods", "{.items[*].metadata.uid}")
	next := []string{workloadOf("Deployment", "app: web, version: v2", harness.StuckImage, ""), settingsOf("2") + "immutable: true\n", jobOf("late", "late")}
	r.upgrade(next...).With(flags...).Env(replacing, r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.Contains(request.URL.Path, "/jobs") && request.Method != http.MethodGet && request.Method != http.MethodDelete && !request.URL.Query().Has("dryRun") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, request)
	})).Fails("put back the old Deployment/web")
	r.wantFinding("replace-immutable lossy", "Deployment", "operator")
	r.want("deployment/web", "{.metadata.annotations.theirs} "+imagePath, "kept web:1")
	r.want("configmap/settings", "{.data.v}", "1")
	r.await("pods", "{.items[*].metadata.uid}", pod)
	r.wantNoCopies()
	r.upgrade(versioned("Deployment", "3", "")).Env(replacing).OK()
	r.await("pods", podsImages, "web:3")
}
