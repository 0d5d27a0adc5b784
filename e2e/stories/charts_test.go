package stories

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

// part is something that a chart holds.
type part interface{ file() file }

// file is a text to append to a file of a chart.
type file struct{ path, text string }

func (f file) file() file { return f }

func template(text string) file { return file{"templates/all.yaml", text} }

func inCRDs(o object) file { return file{"crds/all.yaml", o.String()} }

func inSubchart(p part) file { return file{"charts/sub/" + p.file().path, p.file().text} }

// ifServed renders an object only where the cluster serves its API.
func ifServed(o object) file {
	return template(fmt.Sprintf("{{ if .Capabilities.APIVersions.Has %q }}\n%s{{ end }}\n", o.apiVersion, o))
}

func (s *story) chart(parts ...part) string {
	files := map[string]string{"web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n"}
	for _, p := range parts {
		files["web/"+p.file().path] += p.file().text
	}
	return filepath.Join(harness.Files(s.t, files), "web")
}

func (s *story) script(text string) string {
	path := filepath.Join(harness.Files(s.t, map[string]string{"script": "#!/bin/sh\n" + text}), "script")
	harness.Check(s.t, os.Chmod(path, 0o700))
	return path
}

// object is one manifest. body is all that follows its metadata.
type object struct {
	apiVersion, kind, name, namespace, body string
	annotations                             []string
}

func manifest(apiVersion, kind, name, body string) object {
	return object{apiVersion: apiVersion, kind: kind, name: name, body: body}
}

func (o object) String() string {
	text := fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", o.apiVersion, o.kind, o.name)
	if o.namespace != "" {
		text += "  namespace: " + o.namespace + "\n"
	}
	if len(o.annotations) > 0 {
		text += "  annotations: {" + strings.Join(o.annotations, ", ") + "}\n"
	}
	return text + o.body + "\n"
}

func (o object) file() file { return template(o.String()) }

func (o object) named(name string) object {
	o.name = name
	return o
}

func (o object) in(namespace string) object {
	o.namespace = namespace
	return o
}

func (o object) annotated(key, value string) object {
	o.annotations = append(slices.Clone(o.annotations), fmt.Sprintf("%s: %q", key, value))
	return o
}

func (o object) kept() object { return o.annotated("helm.sh/resource-policy", "keep") }

func (o object) hook(events string) object { return o.annotated("helm.sh/hook", events) }

func (o object) immutable() object {
	o.body += "\nimmutable: true"
	return o
}

const (
	valuePath    = ".data.v"
	imagePath    = ".spec.template.spec.containers[0].image"
	envPath      = ".spec.template.spec.containers[0].env"
	replicasPath = ".spec.replicas"
)

// settings is the ConfigMap web.
func settings(value string) object {
	return manifest("v1", "ConfigMap", "web", fmt.Sprintf("data: {v: %q}", value))
}

// dashes holds what some versions of Helm 4 take for the end of a document.
func dashes() object { return manifest("v1", "ConfigMap", "board", "data:\n  v: |\n    "+dashedLine) }

const dashedLine = "a|---------|b\n"

func secret(name, value string) object {
	return manifest("v1", "Secret", name, "data: {v: '{{ "+value+" | b64enc }}'}")
}

func pvcSpec(size, more string) string {
	return "spec: {" + fields("accessModes: [ReadWriteOnce]", "resources: {requests: {storage: "+size+"}}", more) + "}"
}

func pvc(name string) object {
	return manifest("v1", "PersistentVolumeClaim", name, pvcSpec("1Gi", ""))
}

func namespace(name string) object { return manifest("v1", "Namespace", name, "") }

func service(spec ...string) object {
	return manifest("v1", "Service", "web", "spec: {ports: [{port: 80}], "+fields(spec...)+"}")
}

func cronJob(apiVersion string) object {
	return manifest(apiVersion, "CronJob", "backup", "spec: {schedule: '@yearly', "+
		"jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: backup}]}}}}}")
}

// fields joins those entries of a flow mapping that are not empty.
func fields(entries ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return entry == "" }), ", ")
}

// workload is named web. Its labels default to "app: web" and its image to web:1.
// spec and container are further fields.
type workload struct{ labels, image, spec, container string }

const envTwice = "env: [{name: A, value: x}, {name: A, value: x}]"

func (w workload) as(kind, spec string) object {
	labels := cmp.Or(w.labels, "app: web")
	container := fields("name: web", "image: '"+cmp.Or(w.image, "web:1")+"'", w.container)
	return manifest("apps/v1", kind, "web", "spec: {"+fields(spec, w.spec, "selector: {matchLabels: {"+labels+"}}",
		"template: {metadata: {labels: {"+labels+"}}, spec: {containers: [{"+container+"}]}}")+"}")
}

func deployment(w workload) object { return w.as("Deployment", "") }

func statefulSet(w workload) object { return w.as("StatefulSet", "serviceName: web") }

// database is a StatefulSet whose pods each have a PVC, such as data-web-0.
type database struct {
	replicas        int
	size, retention string
}

func (d database) object() object {
	return statefulSet(workload{spec: fmt.Sprintf("replicas: %d, persistentVolumeClaimRetentionPolicy: {%s}, "+
		"volumeClaimTemplates: [{metadata: {name: data}, %s}]", cmp.Or(d.replicas, 1), d.retention, pvcSpec(cmp.Or(d.size, "1Gi"), ""))})
}

func (d database) file() file { return d.object().file() }

// version is one of a CRD. properties are those of its spec.
type version struct {
	name, properties string
	unserved         bool
}

const (
	sizeField  = "size: {type: integer}"
	shadeField = "shade: {type: string}"
)

func v1(properties ...string) version { return version{name: "v1", properties: fields(properties...)} }

// definition is a namespaced CRD, which stores its last version. spec is further fields.
type definition struct {
	group, kind, spec string
	versions          []version
}

// define also has the CRD deleted when the story ends, since each one slows all discovery.
func (s *story) define(d definition) object {
	var versions []string
	for i, v := range d.versions {
		versions = append(versions, fmt.Sprintf("{name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: "+
			"{type: object, properties: {spec: {type: object, properties: {%s}}}}}}", v.name, !v.unserved, i == len(d.versions)-1, v.properties))
	}
	plural := strings.ToLower(d.kind) + "s"
	name := plural + "." + d.group
	s.deleteAtEnd("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + name)
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "spec: {"+fields("group: "+d.group, "scope: Namespaced",
		"names: {kind: "+d.kind+", plural: "+plural+"}", d.spec, "versions: ["+fields(versions...)+"]")+"}")
}

// crd defines Widget in the story's group.
func (s *story) crd(versions ...version) object {
	return s.define(definition{group: s.group, kind: "Widget", versions: versions})
}

func (s *story) widget(version, spec string) object {
	return manifest(s.group+"/"+version, "Widget", "web", "spec: {"+spec+"}")
}

// theCRD and theWidget are as kubectl names them.
func (s *story) theCRD() string    { return "crd/widgets." + s.group }
func (s *story) theWidget() string { return "widgets." + s.group + "/web" }

// hookJob waits until run.asHook has done its work, since no pod runs here. It may write nothing.
func hookJob(event, args string) object { return hookJobAs("default", event, args) }

func hookJobAs(account, event, args string) object {
	return manifest("batch/v1", "Job", "hook", "spec: {suspend: true, template: {spec: {serviceAccountName: "+account+
		", restartPolicy: Never, containers: [{name: c, image: kubectl, args: ["+args+"]}]}}}").
		hook(event).annotated("helm.sh/hook-delete-policy", "hook-succeeded")
}

// hookJobThatMayWrite comes with an account that has RBAC permissions for one resource.
func (s *story) hookJobThatMayWrite(group, resource, event, args string) file {
	const rbac = "rbac.authorization.k8s.io"
	text := hookJobAs("hook", event, args).String()
	for _, o := range []object{
		manifest("v1", "ServiceAccount", "hook", ""),
		manifest(rbac+"/v1", "ClusterRole", s.namespace, "rules: [{apiGroups: ["+group+"], resources: ["+resource+"], verbs: [get, create, patch, delete]}]"),
		manifest(rbac+"/v1", "ClusterRoleBinding", s.namespace, "roleRef: {apiGroup: "+rbac+", kind: ClusterRole, name: "+s.namespace+"}\n"+
			"subjects: [{kind: ServiceAccount, name: hook, namespace: "+s.namespace+"}]"),
	} {
		text += o.hook(event).annotated("helm.sh/hook-weight", "-1").String()
	}
	return template(text)
}
