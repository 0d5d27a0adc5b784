package cli

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	helmaction "github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/postrender"
)

// joinHost finds what runs the filter, and sees to it that a failure is heard there.
func (p *process) joinHost(ctx context.Context) postrender.Host {
	if p.host == nil {
		return postrender.Host{}
	}
	host := p.host(ctx)
	var told bytes.Buffer
	if host.Helm != nil {
		p.stderr = &told
		// The filter may move to Helm's directory.
		if path := p.reportPath(); path != "" && !strings.HasPrefix(path, "-") {
			p.reportFile, _ = filepath.Abs(path) // then it stays as it is
		}
	}
	p.atExit = func(code int) {
		if host.Helm != nil {
			host.Helm.Tell(told.Bytes(), code != 0)
		}
		if host.IgnoresFailure && code != 0 { // no output would delete the release's objects
			_ = p.write([]byte("@chartshim has failed, and prints this in place of YAML so that nothing is deployed\n"))
		}
	}
	return host
}

// repairHosted repairs the stream of a Helm, as a CLI or as a library. It returns no result for a plain pipe.
func (s *settings) repairHosted(ctx context.Context, host postrender.Host, stream []byte) (postrender.Result, error) {
	run := postrender.Run{Host: host, File: engine.File{Name: stdinName, Text: stream}, KubeVersion: s.source.kubeVersion, Offline: s.offlineTarget, Fails: s.gate.Fails}
	run.FailsOnAdvice = s.gate.FailOn.Reached(engine.Advised)
	if host.Helm != nil || host.Provider != "" {
		if err := s.offerCRDFiles(); err != nil {
			return postrender.Result{}, err
		}
	}
	run.Options = s.options
	switch fromCluster := s.source.fromCluster; {
	case host.Helm != nil:
		s.gate.Previews, s.source.fromCluster = host.Helm.Previews(), false
		return run.UnderHelm(ctx)
	case host.Wrapped && !fromCluster:
		target, err := s.offlineTarget(ctx, "")
		if err != nil {
			return postrender.Result{}, err
		}
		return run.RepairFor(target)
	case host.Provider != "" && !fromCluster:
		return run.Blind(ctx, host.Provider+" holds credentials of its own")
	case host.Provider != "":
		if s.source.kubeconfig+s.source.kubeContext == "" || s.namespace == "" || s.options.Release == "" {
			return postrender.Result{}, errors.New(host.Provider + "'s cluster may not be that of your kubeconfig, so --from-cluster needs --kubeconfig or --kube-context, with --namespace and --helm-release")
		}
		cluster, err := s.namedCluster(ctx)
		if err != nil {
			return postrender.Result{}, err
		}
		return run.OnCluster(ctx, cluster, helmaction.Action{Operation: helmaction.Upgrade, Install: true, CreateNamespace: true, Release: object.Release{Name: s.options.Release}})
	case !fromCluster && postrender.IsFromHelm4(stream):
		return run.Blind(ctx, "the stream is Helm 4's, but that Helm is out of sight")
	}
	return postrender.Result{}, nil
}

// namedCluster is that of --from-cluster, as it is now.
func (s *settings) namedCluster(ctx context.Context) (*postrender.Cluster, error) {
	if s.connection == nil {
		if _, err := s.target(ctx); err != nil {
			return nil, err
		}
	}
	client, err := s.connection.Client()
	return &postrender.Cluster{Client: client, Target: s.present, Namespace: s.namespace, Driver: s.process.getenv("HELM_DRIVER")}, err
}
