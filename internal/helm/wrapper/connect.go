package wrapper

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // a kubeconfig's auth-provider, as in Helm
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/transforms"
)

const insecureFlag = "kube-insecure-skip-tls-verify"

// clusterOptions chooses the cluster as Helm does: flag over variable over kubeconfig.
func clusterOptions(line commandLine, getenv func(string) string) cluster.Options {
	options := cluster.Options{
		Kubeconfig: line.value("kubeconfig", ""),
		Context:    line.value("kube-context", getenv("HELM_KUBECONTEXT")),
		Namespace:  line.value("namespace", getenv("HELM_NAMESPACE")),
		Overrides:  &clientcmd.ConfigOverrides{},
	}
	server, user := &options.Overrides.ClusterInfo, &options.Overrides.AuthInfo
	server.Server = line.value("kube-apiserver", getenv("HELM_KUBEAPISERVER"))
	server.CertificateAuthority = line.value("kube-ca-file", getenv("HELM_KUBECAFILE"))
	server.TLSServerName = line.value("kube-tls-server-name", getenv("HELM_KUBETLS_SERVER_NAME"))
	server.InsecureSkipTLSVerify, _ = strconv.ParseBool(line.value(insecureFlag, getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY")))
	user.Token = line.value("kube-token", getenv("HELM_KUBETOKEN"))
	user.Impersonate = line.value("kube-as-user", getenv("HELM_KUBEASUSER"))
	user.ImpersonateGroups = line.values("kube-as-group")
	if groups := strings.Trim(getenv("HELM_KUBEASGROUPS"), ", "); groups != "" && user.ImpersonateGroups == nil {
		user.ImpersonateGroups = strings.Split(groups, ",")
	}
	return options
}

// connect makes Helm's cluster the target.
func (s *session) connect(ctx context.Context) error {
	connection, err := cluster.Load(clusterOptions(s.line, s.helm.getenv))
	if err != nil {
		return err
	}
	if s.client, err = cluster.NewClient(connection.Config); err != nil {
		return err
	}
	target, warnings, err := connection.Discover(ctx)
	if err != nil {
		return err
	}
	s.target, s.namespace = target, connection.Namespace
	return s.report(&transforms.Result{Warnings: append(warnings, target.Warnings()...)})
}

func (s *session) report(result *transforms.Result) error { return s.Report(s.target, result) }

// detour sends Helm through a proxy, if the version needs rewriting or there
// is a preview of records to show. undo gives Helm its own way back.
func (s *session) detour(ctx context.Context, preview func(path string) cluster.Rewrite) (undo func(), err error) {
	line, environ := s.line, s.helm.Environ
	undo = func() { s.line, s.helm.Environ = line, environ }

	var version cluster.Rewrite
	if !s.KeepKubeVersion {
		if version, err = s.client.VersionRewrite(ctx, s.target); err != nil {
			return nil, err
		}
	}
	if version == nil && preview == nil {
		return undo, nil
	}
	proxy, err := s.client.Proxy(func(path string) cluster.Rewrite {
		if strings.TrimSuffix(path, "/") == cluster.VersionPath {
			return version
		}
		if preview != nil {
			return preview(path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.cleanups = append(s.cleanups, proxy.Close)
	kubeconfig, err := proxy.Kubeconfig(s.namespace)
	if err != nil {
		return nil, err
	}
	file, err := s.tempFile("kubeconfig", kubeconfig)
	if err != nil {
		return nil, err
	}
	// The proxy applies these flags and variables now.
	s.line = line.without(clusterFlags + " " + insecureFlag)
	s.helm.Environ = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return strings.HasPrefix(entry, "HELM_KUBE") })
	s.helm.setenv("KUBECONFIG", file)
	s.helm.setenv("KUBECACHEDIR", filepath.Dir(file)) // or each run's port leaves a folder in ~/.kube/cache
	return undo, nil
}
