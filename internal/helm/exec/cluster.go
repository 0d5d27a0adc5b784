package exec

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // a kubeconfig's auth-provider, as in Helm
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

const insecureFlag = "kube-insecure-skip-tls-verify"

// ClusterOptions chooses the cluster as Helm does: flag over variable over kubeconfig.
func ClusterOptions(line Line, getenv func(string) string) cluster.Options {
	options := cluster.Options{
		Kubeconfig: line.Value("kubeconfig", ""),
		Context:    line.Value("kube-context", getenv("HELM_KUBECONTEXT")),
		Namespace:  line.Value("namespace", getenv("HELM_NAMESPACE")),
		Overrides:  &clientcmd.ConfigOverrides{},
	}
	server, user := &options.Overrides.ClusterInfo, &options.Overrides.AuthInfo
	server.Server = line.Value("kube-apiserver", getenv("HELM_KUBEAPISERVER"))
	server.CertificateAuthority = line.Value("kube-ca-file", getenv("HELM_KUBECAFILE"))
	server.TLSServerName = line.Value("kube-tls-server-name", getenv("HELM_KUBETLS_SERVER_NAME"))
	server.InsecureSkipTLSVerify, _ = strconv.ParseBool(line.Value(insecureFlag, getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY")))
	user.Token = line.Value("kube-token", getenv("HELM_KUBETOKEN"))
	user.Impersonate = line.Value("kube-as-user", getenv("HELM_KUBEASUSER"))
	user.ImpersonateGroups = line.Values("kube-as-group")
	if groups := strings.Trim(getenv("HELM_KUBEASGROUPS"), ", "); groups != "" && user.ImpersonateGroups == nil {
		user.ImpersonateGroups = strings.Split(groups, ",")
	}
	return options
}

// UseKubeconfig has Helm's later runs go by a kubeconfig alone, which must hold what
// the line's cluster flags said. It returns the line without those, and a way back.
func (h *Helm) UseKubeconfig(line Line, kubeconfig []byte) (changed Line, undo func(), err error) {
	file, err := h.TempFile("kubeconfig", kubeconfig)
	if err != nil {
		return line, nil, err
	}
	environ := h.Environ
	h.Environ = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return strings.HasPrefix(entry, "HELM_KUBE") })
	h.setenv("KUBECONFIG", file)
	h.setenv("KUBECACHEDIR", filepath.Dir(file)) // or each run's port leaves a folder in ~/.kube/cache
	return line.Without(clusterFlags + " " + insecureFlag), func() { h.Environ, _ = environ, os.Remove(file) }, nil
}
