package wrapper

import (
	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// routeHelm sends Helm through a proxy if there is anything to intercept, and else lets it go its own way.
func (s *session) routeHelm(interception cluster.Interception) error {
	kubeconfig, err := s.startProxy(interception)
	if err != nil {
		return err
	}
	return s.helm.Via(kubeconfig)
}

// startProxy returns the kubeconfig of a proxy, or nil if none is needed. The proxy also rewrites the version, and it
// lends Helm our login, which would else be asked for in each run, and out of sight in a dry run.
func (s *session) startProxy(interception cluster.Interception) (kubeconfig []byte, err error) {
	s.closeProxy()
	if !s.KeepKubeVersion {
		interception.Version = s.client.VersionRewrite(s.target)
	}
	if interception.Version == nil && interception.Rewrite == nil && interception.Resend == nil && interception.Coming == nil && !s.logsIn {
		return nil, nil
	}
	if s.proxy, err = s.client.Proxy(interception); err != nil {
		return nil, err
	}
	return s.proxy.Kubeconfig(s.namespace)
}

func (s *session) closeProxy() {
	if s.proxy != nil {
		_ = s.proxy.Close() // it only closes a listener
		s.proxy = nil
	}
}
