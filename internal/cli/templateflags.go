package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/render"
)

// declareFlags gives the flags of `helm template` their names and types there.
func (t *templateRun) declareFlags() {
	f, o := t.flags, &t.options
	f.StringSliceVarP(&o.Values.Files, "values", "f", nil, "values from a YAML `FILE` or a URL; - is stdin")
	f.StringArrayVar(&o.Values.Set, "set", nil, "set `KEY=VALUE`; several with commas")
	f.StringArrayVar(&o.Values.SetString, "set-string", nil, "set `KEY=TEXT`")
	f.StringArrayVar(&o.Values.SetJSON, "set-json", nil, "set `KEY=JSON`")
	f.StringArrayVar(&o.Values.SetFile, "set-file", nil, "set `KEY=PATH` to the file's content")
	f.StringArrayVar(&o.Values.SetLiteral, "set-literal", nil, "set `KEY=TEXT`, with no escapes or commas")

	f.BoolVar(&o.IncludeCRDs, "include-crds", false, "include the files of crds/")
	f.BoolVar(&o.NoHooks, "no-hooks", false, "leave out hooks")
	f.BoolVar(&o.SkipTests, "skip-tests", false, "leave out test hooks")
	f.StringArrayVarP(&t.showOnly, "show-only", "s", nil, "show only the templates that match a `PATTERN`")
	f.StringVar(&t.outputDir, "output-dir", "", "write a file for each template into `FOLDER`")
	f.BoolVar(&t.releaseFolder, "release-name", false, "put those files in a folder named after the release")
	f.StringVar(&t.nameTemplate, "name-template", "", "name the release by a `TEMPLATE`")
	f.BoolVar(&o.IsUpgrade, "is-upgrade", false, "set .Release.IsUpgrade instead of .Release.IsInstall")
	f.BoolVar(&o.SkipSchemaValidation, "skip-schema-validation", false, "do not check values against values.schema.json")
	f.BoolVar(&o.EnableDNS, "enable-dns", false, "let templates look up host names")
	f.BoolVar(&t.dependencyUpdate, "dependency-update", false, "where a dependency is missing, update charts/ and Chart.lock")

	source := &o.Source
	f.StringVar(&source.Repository, "repo", "", "the `URL` of the chart's repository")
	f.StringVar(&source.Version, "version", "", "the chart's `VERSION`, or a range (default the newest release)")
	f.BoolVar(&t.devel, "devel", false, "without --version, take pre-releases too")
	f.StringVar(&source.Username, "username", "", "the `NAME` to log in to the repository with")
	f.StringVar(&source.Password, "password", "", "the `PASSWORD` for it")
	f.BoolVar(&source.PassCredentials, "pass-credentials", false, "send them to every host that the repository names")
	f.StringVar(&source.CAFile, "ca-file", "", "trust the certificates in `FILE`")
	f.StringVar(&source.CertFile, "cert-file", "", "the client certificate's `FILE`")
	f.StringVar(&source.KeyFile, "key-file", "", "the `FILE` of its key")
	f.BoolVar(&source.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "do not check the repository's certificate")
	f.BoolVar(&source.PlainHTTP, "plain-http", false, "reach an OCI registry without TLS")
	f.BoolVar(&t.verify, "verify", false, "check the chart's signature")
	f.StringVar(&t.keyring, "keyring", "", "the `FILE` of keys for --verify (default ~/.gnupg/pubring.gpg)")
	f.StringVar(&source.RepositoryConfig, "repository-config", "", "Helm's `FILE` of repositories")
	f.StringVar(&source.RepositoryCache, "repository-cache", "", "Helm's `FOLDER` of repository indexes")
	f.StringVar(&source.RegistryConfig, "registry-config", "", "Helm's `FILE` of registry logins")

	t.declareIgnoredFlags()
}

// connectionFlags are those with which Helm overrides a kubeconfig.
var connectionFlags = []string{
	"kube-apiserver", "kube-as-group", "kube-as-user", "kube-ca-file", "kube-insecure-skip-tls-verify", "kube-tls-server-name", "kube-token",
}

// declareIgnoredFlags accepts what `helm template` takes only because it shares
// its flags with `helm install`, and what applyFlags refuses with a reason.
func (t *templateRun) declareIgnoredFlags() {
	ignored := newFlagSet()
	for _, name := range []string{
		"atomic", "create-namespace", "debug", "disable-openapi-validation", "force", "force-conflicts", "force-replace",
		"hide-notes", "render-subchart-notes", "replace", "rollback-on-failure", "server-side", "skip-crds",
		"take-ownership", "validate", "wait-for-jobs",
	} {
		ignored.Bool(name, false, "")
	}
	for _, name := range []string{
		"burst-limit", "color", "colour", "content-cache", "description", "dry-run", "post-renderer", "post-renderer-args",
		"qps", "timeout", "wait",
	} {
		ignored.String(name, "", "")
	}
	for _, name := range connectionFlags {
		ignored.String(name, "", "")
	}
	ignored.Lookup("kube-insecure-skip-tls-verify").NoOptDefVal = "true"
	ignored.Lookup("dry-run").NoOptDefVal = "client"
	ignored.Lookup("wait").NoOptDefVal = "true"
	ignored.BoolP("generate-name", "g", false, "")
	ignored.StringP("labels", "l", "", "")
	ignored.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	t.flags.AddFlagSet(ignored)
}

// applyFlags turns the flags that are no option themselves into options.
func (t *templateRun) applyFlags(p *process) error {
	given := func(name string) string { return t.flags.Lookup(name).Value.String() }
	if given("validate") == "true" || given("dry-run") == "server" {
		return errors.New("template sends nothing to a cluster: use --from-cluster for its capabilities, or `chartshim helm template` for --validate and lookup")
	}
	if given("post-renderer") != "" {
		return errors.New("template takes no --post-renderer: pipe its output into the program")
	}
	o := &t.options
	o.Values.Stdin = p.stdin
	o.FetchSchemas = true
	if t.dependencyUpdate {
		o.Dependencies = render.UpdateDependencies
	}
	if t.devel {
		o.Source.Version = cmp.Or(o.Source.Version, ">0.0.0-0")
	}
	if t.verify {
		home, _ := os.UserHomeDir() // without one, the error is that the keyring is missing
		o.Source.Keyring = cmp.Or(t.keyring, filepath.Join(cmp.Or(p.getenv("GNUPGHOME"), filepath.Join(home, ".gnupg")), "pubring.gpg"))
	}
	return nil
}
