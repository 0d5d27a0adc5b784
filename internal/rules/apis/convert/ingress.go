package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	ingressPaths = "spec.rules[].http.paths[]"
	// placeholderMark starts what Flux, envsubst or kustomize may yet replace by valid text.
	placeholderMark = "$"
)

func ingressFromV1beta1(c *Changes, root *tree.Node) {
	switch spec := root.Get("spec"); {
	case isUnset(spec.Get("defaultBackend")):
		spec.Delete("defaultBackend")
	case spec.Get("backend") != nil || len(root.All(ingressPaths+".backend.serviceName")) > 0:
		c.dropIgnored(spec, "defaultBackend", "defaultBackend")
	default: // the whole body is v1's
		c.lost(spec.Key("defaultBackend"), "defaultBackend, which v1beta1 ignored, now takes effect")
	}
	staleIngress(c, root)
	// v1beta1 checked neither the rules of a wildcard host nor the names of Secrets.
	for _, rule := range root.All("spec.rules[]") {
		if http := rule.Get("http"); http.IsMap() && isUnset(http.Get("paths")) {
			rule.Delete("http")
			c.lost(rule, "dropped an http block with no paths, so its host's requests go to the default backend")
		}
	}
	for _, path := range root.All(ingressPaths) {
		makeAbsolute(c, path)
	}
	for _, tls := range root.All("spec.tls[]") {
		checkSecretName(c, tls)
	}
}

func staleIngress(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if at := spec.Key("backend"); at != nil {
		if spec.Get("backend") == nil || c.bumped && spec.Get("defaultBackend") != nil {
			c.overrule(asV1Backend(spec.Get("backend")), asV1Backend(spec.Get("defaultBackend")), "backend", "defaultBackend")
			c.drop(spec, "backend")
		} else {
			spec.Rename("backend", "defaultBackend")
			c.did(at, "renamed backend to defaultBackend")
		}
	}
	nestService(c, spec.Get("defaultBackend"))
	for _, path := range root.All(ingressPaths) {
		nestService(c, path.Get("backend"))
		if path.IsMap() && isUnset(path.Get("pathType")) {
			path.PutBefore("backend", tree.F("pathType", tree.String("ImplementationSpecific")))
			c.wroteDefault(path, "pathType")
		}
	}
}

// asV1Backend returns a copy of a backend in v1's form, to compare.
func asV1Backend(backend *tree.Node) *tree.Node {
	backend = backend.Clone()
	nestService(&Changes{bumped: true}, backend)
	return backend
}

// nestService turns serviceName and servicePort into service.name and service.port.
func nestService(c *Changes, backend *tree.Node) {
	at := firstKey(backend, "serviceName", "servicePort")
	if at != nil {
		name, port := takeSet(backend, "serviceName").As("name"), takeSet(backend, "servicePort").As("port")
		switch current := backend.Get("service", "name"); {
		case isUnset(name.Value()):
		case c.bumped && !isUnset(backend.Get("resource")):
			c.disagree(at, "serviceName", "resource")
		case c.bumped && !isUnset(current):
			c.overrule(name.Value(), current, "serviceName", "service.name")
		default:
			backend.Ensure("service").PutBefore("port", name)
		}
		if current := backend.Get("service", "port"); c.bumped && !isUnset(current) {
			c.overrule(port.Value(), cmp.Or(current.Get("number"), current.Get("name"), current), "servicePort", "service.port")
		} else {
			backend.Get("service").Put(port)
		}
		c.did(at, "replaced serviceName and servicePort by service")
	}
	splitPort(c, backend.Get("service"), at != nil)
}

// splitPort files a port under number or name. v1beta1 had one field for both,
// and a chart that was bumped by hand often picks the wrong one, or neither.
// moved says that the port has just come from servicePort, which is reported already.
func splitPort(c *Changes, service *tree.Node, moved bool) {
	port := service.Get("port")
	if port.IsScalar() {
		key, value := portField(port)
		if key == "" {
			c.fail("the backend's port %q is neither a number nor a port's name, and v1 has a field for each: correct it, or fill in its placeholder first", port.Text())
			return
		}
		service.Set("port", tree.Map(tree.F(key, value)))
		if !moved {
			c.did(port, "moved a backend's port under %s", "port."+key)
		}
		return
	}
	for _, given := range []string{"number", "name"} {
		old := port.Get(given)
		if port.Len() != 1 || !old.IsScalar() || isUnset(old) {
			continue
		}
		if key, value := portField(old); key != "" && (key != given || value != old) {
			port.Rename(given, key)
			port.Set(key, value)
			c.did(old, "moved a backend's port under %s", "port."+key)
			return
		}
	}
}

// portField takes digits for a number even in quotes: a port's name needs a letter.
// The key is empty for other text, such as ${PORT}, which may yet become either.
func portField(port *tree.Node) (key string, value *tree.Node) {
	if !port.IsString() {
		return "number", port
	}
	if number, err := strconv.ParseUint(port.Text(), 10, 16); err == nil {
		return "number", tree.Int(int64(number))
	}
	if name := port.Text(); name == "" || portNamePattern().MatchString(name) {
		return "name", port
	}
	return "", port
}

var portNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-a-z0-9]*[a-z][-a-z0-9]*$`)
})

func makeAbsolute(c *Changes, entry *tree.Node) {
	path := entry.Get("path").Text()
	switch {
	case strings.HasPrefix(path, "/") || strings.HasPrefix(path, placeholderMark) || !entry.IsMap():
	case path == "" && entry.Get("pathType").Text() == "ImplementationSpecific":
	case path == "" && entry.Get("pathType").Text() == "Prefix":
		entry.PutBefore("pathType", tree.F("path", tree.String("/")))
		c.did(entry, "wrote an empty Prefix path as /")
	case strings.ContainsAny(path, `^([\`) || strings.HasPrefix(path, "."):
		c.fail("the path %q does not start with /, which v1 demands: rewrite it", path)
	default:
		entry.PutBefore("pathType", tree.F("path", tree.String("/"+path)))
		c.lost(entry, "put a / before the path %s, which may now match requests that it did not", strconv.Quote(path))
	}
}

var subdomainPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
})

func checkSecretName(c *Changes, tls *tree.Node) {
	const maxNameLength = 253
	name := tls.Get("secretName").Text()
	switch {
	case name == "" || len(name) <= maxNameLength && subdomainPattern().MatchString(name):
	case strings.Contains(name, placeholderMark):
	case strings.Contains(name, "/"):
		// Some controllers read this as namespace/name.
		c.fail("v1 refuses the TLS secretName %q: copy that Secret into the Ingress's namespace and give its plain name", name)
	default:
		c.lost(tls.Key("secretName"), "dropped the TLS secretName %s, which no Secret can have, so the controller's default certificate is served", strconv.Quote(name))
		tls.Delete("secretName")
	}
}
