package wrapper

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/report"
)

// session is one wrapped command.
type session struct {
	Settings
	helm *exec.Helm
	// line is the user's, as adjusted so far.
	line exec.Line
	// previews says that the command is to print what an upgrade would store, for the diff plugin.
	previews bool
	// previewsCRDs and validates are the plugin's wishes for that.
	previewsCRDs, validates bool

	// These are set by connect.
	client *cluster.Client
	// logsIn says that a credential plugin gives the user's rights.
	logsIn   bool
	repairer upgrade.Repairer
	proxies  []*cluster.Proxy
}

func (s *session) close() {
	for _, proxy := range s.proxies {
		_ = proxy.Close() // it only closes a listener
	}
	if err := s.helm.Close(); err != nil {
		s.Note(fmt.Sprintf("a temporary folder is left: %v", err))
	}
}

// connect makes Helm's cluster the target.
func (s *session) connect(ctx context.Context) error {
	connection, err := cluster.Load(exec.ClusterOptions(s.line, s.helm.Getenv))
	if err != nil {
		return err
	}
	if s.client, err = connection.Client(); err != nil {
		return err
	}
	target, warnings, err := connection.Discover(ctx)
	if err != nil {
		return err
	}
	s.repairer.Target, s.repairer.Namespace = target, connection.Namespace
	s.repairer.Options.Schemas.Cluster = s.client.CRDFinder(ctx)
	s.repairer.Options.Admission.Namespace = connection.Namespace
	if s.line.Command != "get" {
		s.Concerns(connection.Namespace + "/" + append(s.line.Operands(), "")[0])
	}
	s.logsIn = connection.Config.ExecProvider != nil
	if given, err := capabilities.ForVersion(s.KubeVersion); err == nil && given.Minor() != target.Minor() {
		warnings = append(warnings, fmt.Sprintf("the kube version 1.%d that chartshim was given is not used: this command goes by the cluster, which is at 1.%d",
			given.Minor(), target.Minor()))
	}
	return s.report(&engine.Result{Warnings: slices.Concat(warnings, s.OnlyOffline, target.Warnings())})
}

func (s *session) report(result *engine.Result) error { return s.Report(s.repairer.Target, result) }

// startProxy sends Helm through a proxy, if the version needs rewriting or there
// is a preview of records to show. It also lends Helm our login, which would else be
// asked for in each run, and out of sight in a dry run. undo gives Helm its own way back.
func (s *session) startProxy(ctx context.Context, preview func(path string) cluster.Rewrite) (undo func(), err error) {
	var version cluster.Rewrite
	if !s.KeepKubeVersion {
		if version, err = s.client.VersionRewrite(ctx, s.repairer.Target); err != nil {
			return nil, err
		}
	}
	if version == nil && preview == nil && !s.logsIn {
		return func() {}, nil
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
	s.proxies = append(s.proxies, proxy)
	kubeconfig, err := proxy.Kubeconfig(s.repairer.Namespace)
	if err != nil {
		return nil, err
	}
	direct := s.line
	var restore func()
	s.line, restore, err = s.helm.UseKubeconfig(direct, kubeconfig)
	return func() { s.line = direct; restore() }, err
}

func (s *session) store() (*release.Store, error) {
	return release.NewStore(s.client, s.repairer.Namespace, s.helm.Getenv("HELM_DRIVER"))
}

// readRelease first ends any replacement that a killed run began, unless Helm may be at
// work. A rollback and an uninstall go ahead then too, as in Helm.
func (s *session) readRelease(ctx context.Context, name string) (*release.Release, error) {
	store, err := s.store()
	if err != nil {
		return nil, err
	}
	rel, err := store.Read(ctx, name)
	if err != nil || rel.Pending() && s.line.Command != "rollback" && s.line.Command != "uninstall" {
		return rel, err
	}
	return rel, s.writer(name, rel).Recover(ctx)
}

// writer writes to a release. rel is nil for an install.
func (s *session) writer(name string, rel *release.Release) *upgrade.Writer {
	const helmsDefault = 5 * time.Minute
	timeout, _ := time.ParseDuration(s.line.Value("timeout", "")) // Helm has refused a bad one
	return &upgrade.Writer{
		Client: s.client, Name: name, Namespace: s.repairer.Namespace, Release: rel, DryRun: s.line.IsDryRun(), Note: s.Note,
		AddsRevision: s.line.Command == "upgrade" || s.line.Command == "rollback", Timeout: cmp.Or(timeout, helmsDefault),
	}
}

// step returns a step with what Helm's flags say of it.
func (s *session) step(operation upgrade.Operation, name string) *upgrade.Step {
	return &upgrade.Step{
		Repairer: s.repairer, Operation: operation, Release: name, HelmMajor: s.helm.Major,
		TakeOwnership: s.line.On("take-ownership"), ForceConflicts: s.line.On("force-conflicts"),
		CreateNamespace: s.line.On("create-namespace") && operation == upgrade.Install,
		Offline:         s.line.IsDryRun() && s.line.Value("dry-run", "") != "server",
	}
}

// reportPlan shows what was found, and fails if Helm would.
func (s *session) reportPlan(plan *upgrade.Plan, found *engine.Result) error {
	found.Findings, found.Warnings = append(found.Findings, plan.Live.Findings...), append(found.Warnings, plan.Live.Warnings...)
	err := s.report(found)
	if plan.Refused == 0 || s.previews {
		return err
	}
	s.Note(fmt.Sprintf("nothing was written, since Helm would fail on %s", report.Plural(plan.Refused, "object")))
	return &exec.ExitError{Code: 1}
}

// readable returns the write, needed or not, after which Helm can read a record for an operation.
func (s *session) readable(record *release.Record, operation upgrade.Operation) (*upgrade.Rewrite, error) {
	revision, err := upgrade.ReadRevision(record)
	if err != nil {
		return nil, err
	}
	rewrite, err := s.repairer.Readable(revision, operation)
	if err != nil {
		return nil, err
	}
	for _, note := range s.repairer.Blockers(rewrite) {
		s.Note(note)
	}
	return rewrite, nil
}

// method is how Helm will change objects. serverSide is what it does unless a flag says otherwise.
func (s *session) method(serverSide bool) upgrade.Method {
	if given, err := strconv.ParseBool(s.line.Value("server-side", "auto")); err == nil {
		serverSide = given
	}
	switch {
	case s.line.On("force", "force-replace"):
		return upgrade.Put
	case serverSide && s.helm.Major >= 4:
		return upgrade.Apply
	}
	return upgrade.Patch
}
