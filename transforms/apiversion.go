package transforms

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
	"github.com/chartshim/chartshim/internal/suggest"
)

var apiVersion = Rule{
	Name:    "api-version",
	Summary: "Converts an API that the target does not serve, body and all",
	Doc: "Each object moves to the newest stable version that the target serves, or else its newest beta. Fields are " +
		"renamed as the API server renamed them, and old defaults are written out where the new ones differ, so the " +
		"object means what the old server would have stored. What the target still serves is left alone. An API that is " +
		"too new, switched off, or gone with no successor is `unfixed`.\n\n" +
		"An autoscaler's `scaleTargetRef` follows its workload. A grant is never changed: a Role that names a moved " +
		"resource only under its old group is `unfixed`, and so is a webhook whose rules name only versions that are gone.\n\n" +
		"Custom resources are left alone, unless the configuration lists their apiVersion as renamed.",
	Link: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: extensions/v1beta1
kind: DaemonSet
metadata:
  name: agent
  labels:
    app: agent
spec:
  template:
    metadata:
      labels:
        app: agent
    spec:
      containers:
        - name: agent
          image: example.com/agent:1.0
`},
	each: func(p *pass, o *object) {
		if !p.target.Serves(o.apiVersion, o.kind) {
			applyRenames(p, o)
			upgrade(p, o)
		}
		followMovedAPIs(p, o)
	},
}

func applyRenames(p *pass, o *object) {
	if to, err := p.renamed(o.kind, o.apiVersion); err != nil {
		p.unfixed(o, o.root().Key("apiVersion"), "%v", err)
	} else if to != o.apiVersion {
		p.fixed(o, o.root().Key("apiVersion"), "renamed %s to %s, as configured", o.apiVersion, to)
		o.root().Get("apiVersion").SetText(to)
		o.apiVersion = to
	}
}

// renamed follows the user's renames until they end or the target serves the version.
// A conversion comes before a rename, which would lose the old defaults.
func (p *pass) renamed(kind, from string) (string, error) {
	renames, version := p.options.Renames, from
	for range len(renames) + 1 {
		i := slices.IndexFunc(renames, func(r Rename) bool { return r.Kind == kind && r.From == version && r.To != version })
		if i < 0 || p.target.Serves(version, kind) || convert.Successor(kind, version, p.target) != "" {
			return version, nil
		}
		version = renames[i].To
	}
	return from, fmt.Errorf("the configured renames of %s go round in a circle: remove one", from)
}

func upgrade(p *pass, o *object) {
	from := o.apiVersion
	if p.target.Serves(from, o.kind) {
		return
	}
	if !isBuiltIn(from, o.kind) {
		checkUnknownKind(p, o)
		return
	}
	to, changes, err := convert.Upgrade(o.root(), o.kind, from, p.target)
	at := o.root().Key("apiVersion")
	switch {
	case errors.Is(err, convert.ErrNoRoute):
		p.unfixed(o, at, "%s; %s", whyUnserved(p, o), whatIsServed(p, o))
	case err != nil:
		p.unfixed(o, at, "%s cannot be converted to %s: %v", from, to, err)
	default:
		message := "converted " + from + " to " + to
		if changes.Any() {
			message += ": " + changes.String()
		}
		p.report(outcomeOf(changes), o, at, message)
		o.apiVersion = to
	}
}

// checkUnknownKind reports a kind under a built-in apiVersion that is gone. Under
// one that is served it may be a custom resource, or a vendor's.
func checkUnknownKind(p *pass, o *object) {
	kinds := lifecycle.Kinds(o.apiVersion)
	remains := func(kind string) bool {
		return lifecycle.StatusIn(p.target.Minor(), o.apiVersion, kind) != lifecycle.Removed
	}
	if len(kinds) > 0 && !slices.ContainsFunc(kinds, remains) {
		p.unfixed(o, o.root().Key("kind"), "%s is gone from 1.%d, and never had this kind%s", o.apiVersion, p.target.Minor(), suggest.Hint(o.kind, kinds))
	}
}

func outcomeOf(changes *convert.Changes) Outcome {
	if changes.Lossy() {
		return Lossy
	}
	return Fixed
}

// isBuiltIn reports whether a kind of Kubernetes's own is given under one of its
// own groups, though perhaps under a version that never held it.
func isBuiltIn(apiVersion, kind string) bool {
	versions := lifecycle.Versions(kind)
	return len(versions) > 0 && (len(lifecycle.Kinds(apiVersion)) > 0 ||
		slices.ContainsFunc(versions, func(version string) bool { return sameGroup(version, apiVersion) }))
}

// sameGroup reports whether two apiVersions are of one named group.
func sameGroup(a, b string) bool {
	group, _, named := strings.Cut(a, "/")
	return named && strings.HasPrefix(b, group+"/")
}

func whyUnserved(p *pass, o *object) string {
	served, _ := lifecycle.Served(o.apiVersion, o.kind)
	exists, _ := lifecycle.Exists(o.apiVersion, o.kind)
	releases := "served by " + served.String()
	if served == (lifecycle.Span{}) {
		releases = "served by " + exists.String() + " where it is switched on"
	}
	minor := p.target.Minor()
	switch lifecycle.StatusIn(minor, o.apiVersion, o.kind) {
	case lifecycle.Unknown:
		return fmt.Sprintf("no release serves %s under %s", o.kind, o.apiVersion)
	case lifecycle.TooNew:
		return fmt.Sprintf("%s is too new for 1.%d: it is %s", o.apiVersion, minor, releases)
	case lifecycle.Removed:
		return fmt.Sprintf("%s is gone from 1.%d: it was %s", o.apiVersion, minor, releases)
	case lifecycle.OffByDefault:
		return fmt.Sprintf("%s is off by default in 1.%d: it is %s (if your cluster has it on, record its capabilities)", o.apiVersion, minor, releases)
	default:
		return fmt.Sprintf("%s is switched off on the target, though it is %s", o.apiVersion, releases)
	}
}

func whatIsServed(p *pass, o *object) string {
	for _, version := range lifecycle.Versions(o.kind) {
		if p.target.Serves(version, o.kind) {
			return "write the object for " + version
		}
	}
	return "the target has no version of " + o.kind + ", so leave the object out"
}
