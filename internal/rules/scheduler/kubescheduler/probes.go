package kubescheduler

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

// repairProbes aims probes of the plain HTTP port, which is gone, at the secure one.
func (p Process) repairProbes() Notes {
	if p.Release < plainHTTPGone {
		return nil
	}
	secure := p.flag("secure-port")
	if secure.Origin == argv.Absent {
		secure = argv.Value{Text: securePort, Origin: argv.Literal}
	}
	number, _ := strconv.ParseInt(secure.Text, 10, 32)
	plain := p.plainPorts()

	var notes Notes
	var moving []*tree.Node
	var kinds []string
	for _, kind := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		probe := p.Container.Get(kind)
		get, action := probe.Get("httpGet"), probe.Get("httpGet")
		if action == nil {
			action = probe.Get("tcpSocket")
		}
		port := p.resolve(action.Get("port"))
		script := strings.Join(probe.Get("exec", "command").Texts(), " ")
		switch {
		case slices.ContainsFunc(plain, func(port string) bool { return port != secure.Text && strings.Contains(script, ":"+port) }):
			notes.add(Blocked, probe, "%s runs a command against the plain HTTP port, which %s does not serve: use HTTPS on the secure port", kind, p.Release)
		case port == "", port == secure.Text && (get == nil || get.Get("scheme").Text() == "HTTPS"):
		case port != secure.Text && !slices.Contains(plain, port):
		case number <= 0 || !p.reachable(action) || get != nil && !isHealthPath(get.Get("path").Text()):
			notes.add(Blocked, action, "%s asks for plain HTTP, which %s does not serve: aim it at /healthz over HTTPS, on a --secure-port and --bind-address that the kubelet can reach", kind, p.Release)
		default:
			moving, kinds = append(moving, action), append(kinds, kind)
			get.Set("scheme", tree.String("HTTPS"))
		}
	}
	for _, action := range moving {
		p.movePort(action, number)
	}
	if len(moving) > 0 {
		notes.add(Exact, moving[0], "moved %s to the secure port, as %s serves no plain HTTP; metrics are there too, and need a token", strings.Join(kinds, ", "), p.Release)
	}
	return notes
}

// plainPorts are those on which older releases would have served plain HTTP.
func (p Process) plainPorts() []string {
	ports := []string{plainPort, p.flag("port").Text}
	for _, key := range bindAddresses {
		_, port, _ := net.SplitHostPort(p.Config.Get(key).Text())
		ports = append(ports, port)
	}
	return slices.DeleteFunc(ports, func(port string) bool { return port == "" || port == "0" })
}

// declared returns the entry of the container's ports with a name or number, or nil.
func (p Process) declared(port string) *tree.Node {
	for _, entry := range p.Container.All("ports[]") {
		if port != "" && (nameOf(entry) == port || entry.Get("containerPort").Text() == port) {
			return entry
		}
	}
	return nil
}

func (p Process) resolve(port *tree.Node) string {
	if entry := p.declared(port.Text()); entry != nil {
		return entry.Get("containerPort").Text()
	}
	return port.Text()
}

// movePort aims a probe at another port. A declared port moves along, so its
// name stays good, unless a host port pins it or the new one is declared already.
func (p Process) movePort(action *tree.Node, number int64) {
	to := strconv.FormatInt(number, 10)
	if entry := p.declared(action.Get("port").Text()); entry != nil && entry.Get("hostPort") == nil && p.declared(to) == nil {
		entry.Set("containerPort", tree.Int(number))
	}
	if p.resolve(action.Get("port")) != to {
		action.Set("port", tree.Int(number))
	}
}

// reachable reports whether the secure port listens where a probe connects.
func (p Process) reachable(action *tree.Node) bool {
	return action.Get("host") != nil || !net.ParseIP(p.flag("bind-address").Text).IsLoopback()
}

// isHealthPath reports whether the secure port serves a path without a token.
func isHealthPath(path string) bool {
	path, _, _ = strings.Cut(strings.TrimPrefix(path, "/"), "?")
	return path == "healthz" || path == "livez" || path == "readyz"
}
