// Package apis holds the rules that follow Kubernetes' own APIs from release to release.
package apis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
	"github.com/chartshim/chartshim/internal/suggest"
)

// VersionName is the name of Version's rule.
const VersionName = "api-version"

// Version converts what the target does not serve.
func Version(renames Renames) engine.Rule {
	return engine.Rule{
		Name:          VersionName,
		RefusedAlways: true,
		Summary:       "Converts an object whose API the target cluster does not serve, including its fields",
		Doc: "The object moves to the newest stable version that is served, or else to the newest beta, and still means what the old server " +
			"would have stored. [Conversions](conversions.md) lists the changes. An API that is too new, is switched off or has no " +
			"successor is `unfixed`. The rule also makes the config file's `renames`.",
		Link: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: extensions/v1beta1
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
		Each: func(p *engine.Pass, o *engine.Object) {
			if !p.Target.Serves(o.APIVersion, o.Kind) || o.MustMove() != "" {
				applyRenames(p, o, renames)
				upgrade(p, o)
			}
			followMovedAPIs(p, o, renames)
		},
	}
}

func applyRenames(p *engine.Pass, o *engine.Object, renames Renames) {
	if to, err := renames.Follow(o.Kind, o.APIVersion, p.Target); err != nil {
		p.Unfixed(o, o.Root().Key("apiVersion"), "%v", err)
	} else if to != o.APIVersion {
		p.Fixed(o, o.Root().Key("apiVersion"), "renamed %s to %s, as configured", o.APIVersion, to)
		o.Root().Get("apiVersion").SetText(to)
		o.APIVersion = to
	}
}

func upgrade(p *engine.Pass, o *engine.Object) {
	from := o.APIVersion
	var why string
	if p.Target.Serves(from, o.Kind) {
		if o.MustMove() == "" || from != o.Given().APIVersion {
			return
		}
		why = o.MustMove() + "; so: "
	}
	if !lifecycle.BuiltIn(from, o.Kind) {
		checkUnknownKind(p, o)
		return
	}
	var (
		to      string
		changes *convert.Changes
	)
	err := p.Attempt(o, func() (err error) {
		to, changes, err = convert.Upgrade(o.Root(), o.Kind, from, p.Target)
		return err
	})
	at := o.Root().Key("apiVersion")
	switch {
	case errors.Is(err, convert.ErrNoRoute):
		p.Unfixed(o, at, "%s; %s", whyUnserved(p, o), whatIsServed(p, o))
	case err != nil:
		p.Unfixed(o, at, "%s cannot be converted to %s: %v", from, to, err)
	default:
		message := why + "converted " + from + " to " + to
		if changes.Any() {
			message += ": " + changes.String()
		}
		p.Report(outcomeOf(changes), o, at, message)
		o.APIVersion = to
	}
}

// checkUnknownKind reports a kind under a built-in apiVersion that is gone. Under
// one that is served it may be a custom resource, or a vendor's.
func checkUnknownKind(p *engine.Pass, o *engine.Object) {
	kinds := lifecycle.Kinds(o.APIVersion)
	remains := func(kind string) bool {
		return lifecycle.StatusIn(p.Target.Minor(), o.APIVersion, kind) != lifecycle.Removed
	}
	if len(kinds) > 0 && !slices.ContainsFunc(kinds, remains) {
		p.Unfixed(o, o.Root().Key("kind"), "%s is gone from 1.%d, and never had this kind%s", o.APIVersion, p.Target.Minor(), suggest.Hint(o.Kind, kinds))
	}
}

func outcomeOf(changes *convert.Changes) engine.Outcome {
	if changes.Lossy() {
		return engine.Lossy
	}
	return engine.Fixed
}

func whyUnserved(p *engine.Pass, o *engine.Object) string {
	served, _ := lifecycle.Served(o.APIVersion, o.Kind)
	exists, _ := lifecycle.Exists(o.APIVersion, o.Kind)
	releases := "served by " + served.String()
	if served == (lifecycle.Span{}) {
		releases = "served by " + exists.String() + " where it is switched on"
	}
	minor := p.Target.Minor()
	switch lifecycle.StatusIn(minor, o.APIVersion, o.Kind) {
	case lifecycle.Unknown:
		return fmt.Sprintf("no release serves %s under %s", o.Kind, o.APIVersion)
	case lifecycle.TooNew:
		return fmt.Sprintf("%s is too new for 1.%d: it is %s", o.APIVersion, minor, releases)
	case lifecycle.Removed:
		return fmt.Sprintf("%s is gone from 1.%d: it was %s", o.APIVersion, minor, releases)
	case lifecycle.OffByDefault:
		return fmt.Sprintf("%s is off by default in 1.%d: it is %s (if your cluster has it on, record its capabilities)", o.APIVersion, minor, releases)
	default:
		return fmt.Sprintf("%s is switched off on the target, though it is %s", o.APIVersion, releases)
	}
}

func whatIsServed(p *engine.Pass, o *engine.Object) string {
	for _, version := range lifecycle.Versions(o.Kind) {
		if p.Target.Serves(version, o.Kind) {
			return "write the object for " + version
		}
	}
	return "the target has no version of " + o.Kind + ", so leave the object out"
}
