package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/helm/render"
)

// declareFlags gives the flags of `helm template` their names and types there.
func (t *templateRun) declareFlags() {
	f, o := t.flags, &t.options
	f.StringSliceVarP(&o.Values.Files, "values", "f", nil, "read values from a YAML `FILE`, from a URL, or from stdin with -")
	f.StringArrayVar(&o.Values.Set, "set", nil, "set a value, as `KEY=VALUE`; separate several with commas")
	f.StringArrayVar(&o.Values.SetString, "set-string", nil, "set a value that is always a string, as `KEY=TEXT`")
	f.StringArrayVar(&o.Values.SetJSON, "set-json", nil, "set a value from JSON, as `KEY=JSON`")
	f.StringArrayVar(&o.Values.SetFile, "set-file", nil, "set a value to the content of a file, as `KEY=PATH`")
	f.StringArrayVar(&o.Values.SetLiteral, "set-literal", nil, "set a string, as `KEY=TEXT`, in which commas and backslashes have no special meaning")

	f.BoolVar(&o.IncludeCRDs, "include-crds", false, "include the files in the chart's crds/ folder")
	f.BoolVar(&o.NoHooks, "no-hooks", false, "leave out hooks")
	f.BoolVar(&o.SkipTests, "skip-tests", false, "leave out test hooks")
	f.StringArrayVarP(&t.showOnly, "show-only", "s", nil, "show only the templates that match a `PATTERN`")
	f.StringVar(&t.outputDir, "output-dir", "", "write a file for each template into this `FOLDER`")
	f.BoolVar(&t.releaseFolder, "release-name", false, "with --output-dir, put the files in a folder that is named after the release")
	f.StringVar(&t.nameTemplate, "name-template", "", "make the release's name from this `TEMPLATE`")
	f.BoolVar(&o.IsUpgrade, "is-upgrade", false, "set .Release.IsUpgrade instead of .Release.IsInstall")
	f.BoolVar(&o.SkipSchemaValidation, "skip-schema-validation", false, "do not check values against values.schema.json")
	declareLookup(f, &t.lookup)
	f.BoolVar(&o.EnableDNS, "enable-dns", false, "let templates look up host names")
	f.BoolVar(&t.dependencyUpdate, "dependency-update", false, "update charts/ and Chart.lock if a dependency is missing")

	source := &o.Source
	f.StringVar(&source.Repository, "repo", "", "fetch the chart from the repository at this `URL`")
	f.StringVar(&source.Version, "version", "", "fetch this `VERSION` of the chart, which may be a range (by default the newest release)")
	f.BoolVar(&t.devel, "devel", false, "also consider pre-releases, unless --version is given")
	f.StringVar(&source.Username, "username", "", "log in to the repository with this user `NAME`")
	f.StringVar(&source.Password, "password", "", "log in to the repository with this `PASSWORD`")
	f.BoolVar(&source.PassCredentials, "pass-credentials-all", false, "send the user name and the password to every host that the repository names, and to the registries of dependencies")
	f.BoolVar(&source.PassCredentials, "pass-credentials", false, "the older name of --pass-credentials-all")
	f.StringVar(&source.CAFile, "ca-file", "", "trust the certificates in this `FILE`")
	f.StringVar(&source.CertFile, "cert-file", "", "present the client certificate in this `FILE`")
	f.StringVar(&source.KeyFile, "key-file", "", "read the client certificate's key from this `FILE`")
	f.BoolVar(&source.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "do not check the repository's certificate")
	f.BoolVar(&source.PlainHTTP, "plain-http", false, "reach an OCI registry without TLS")
	f.BoolVar(&t.verify, "verify", false, "check the chart's signature")
	f.StringVar(&t.keyring, "keyring", "", "read the keys for --verify from this `FILE` (default ~/.gnupg/pubring.gpg)")
	f.StringVar(&source.RepositoryConfig, "repository-config", "", "read Helm's list of repositories from this `FILE`")
	f.StringVar(&source.RepositoryCache, "repository-cache", "", "read Helm's cached repository indexes from this `FOLDER`")
	f.StringVar(&source.RegistryConfig, "registry-config", "", "read Helm's registry logins from this `FILE`")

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
		return errors.New("template sends nothing to a cluster: use --from-cluster for its capabilities and lookup, or `chartshim helm template` for --validate")
	}
	if err := p.readVariables(t.flags, func(name string) bool { return t.flags.Changed(name) || p.flags.declares(name) }); err != nil {
		return err
	}
	if given("post-renderer") != "" {
		return errors.New("template takes no --post-renderer: pipe its output into the program")
	}
	o := &t.options
	o.Values.Stdin = p.stdin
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
