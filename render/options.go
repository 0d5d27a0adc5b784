package render

import (
	"io"

	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/render"
)

// Options are those of `helm template`. The zero value renders a chart with its
// own values as the release "release-name" in the namespace "default".
type Options struct {
	ReleaseName, Namespace string
	Values                 Values
	Source                 Source
	// Dependencies says what to do where the chart lacks one in charts/.
	Dependencies Dependencies
	// HelmVersion is the Helm to render as: 3 or 4. Zero means 3.
	HelmVersion int

	// IncludeCRDs puts the files of crds/ first. NoHooks leaves out all hooks,
	// and SkipTests those that are tests.
	IncludeCRDs, NoHooks, SkipTests bool
	// IsUpgrade sets .Release.IsUpgrade instead of .Release.IsInstall.
	IsUpgrade bool
	// KeepKubeVersion shows charts the vendor's version as it is, though semver
	// may read it as a pre-release.
	KeepKubeVersion bool
	// IgnoreKubeVersion renders a chart whose kubeVersion the target does not
	// meet. Result.UnmetKubeVersion then tells of it.
	IgnoreKubeVersion bool
	// SkipSchemaValidation passes over values.schema.json.
	SkipSchemaValidation bool
	// FetchSchemas has no effect. As in Helm, a schema's $ref to a URL or a file is an error.
	FetchSchemas bool
	// EnableDNS lets templates call getHostByName.
	EnableDNS bool

	// Root, if set, is a folder that no chart, dependency or values file
	// may lead out of, by a path or a symlink. Values cannot then come from a URL.
	Root string
}

func (o Options) internal() render.Options {
	return render.Options{
		ReleaseName: o.ReleaseName, Namespace: o.Namespace, Values: render.Values(o.Values), Source: chartsource.Options(o.Source),
		Dependencies: render.Dependencies(o.Dependencies), HelmVersion: o.HelmVersion,
		IncludeCRDs: o.IncludeCRDs, NoHooks: o.NoHooks, SkipTests: o.SkipTests, IsUpgrade: o.IsUpgrade,
		KeepKubeVersion: o.KeepKubeVersion, IgnoreKubeVersion: o.IgnoreKubeVersion,
		SkipSchemaValidation: o.SkipSchemaValidation, EnableDNS: o.EnableDNS, Root: o.Root,
	}
}

// Values override the chart's own. Later fields beat earlier ones, and within a
// field, later items do.
type Values struct {
	// Files are paths or URLs of YAML files. "-" reads Stdin.
	Files []string
	// YAML is the content of one more such file.
	YAML []byte
	// These hold arguments of Helm's --set-json, --set, --set-string, --set-file
	// and --set-literal, such as "image.tag=1.2,replicas=3". Under Helm 4, one of
	// SetJSON may also be a JSON object.
	SetJSON, Set, SetString, SetFile, SetLiteral []string

	// Stdin is what the file "-" reads.
	Stdin io.Reader
}

// Source says where a remote chart is and how to be let in.
type Source struct {
	// Version is a version or a range, by default the newest release. Repository
	// is the URL of the repository that holds a chart given by its bare name.
	Version, Repository string

	Username, Password string
	// PassCredentials also sends them to other hosts that the repository names,
	// and to the registries of dependencies.
	PassCredentials bool

	// CertFile and KeyFile identify the client, and CAFile the server.
	CertFile, KeyFile, CAFile string
	InsecureSkipTLSVerify     bool
	// PlainHTTP reaches an OCI registry without TLS. One on loopback does not need it.
	PlainHTTP bool

	// Keyring, if set, is a file of public keys, one of which must have signed the chart.
	Keyring string

	// These are the paths of Helm's own settings. They default as in Helm: to the
	// HELM_ variables, else to its folders.
	RepositoryConfig, RepositoryCache, RegistryConfig string
}

// Dependencies is a way to treat a chart that lacks a dependency.
type Dependencies int

const (
	// RequireDependencies makes it an error.
	RequireDependencies Dependencies = iota
	// BuildDependencies fetches what is missing, at the versions in Chart.lock if
	// there is one, and then also what charts/ holds at another version. It
	// writes no file.
	BuildDependencies
	// UpdateDependencies saves the newest allowed version of each in charts/ and
	// writes Chart.lock, as `helm dependency update` does.
	UpdateDependencies
)
