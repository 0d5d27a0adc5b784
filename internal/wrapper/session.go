package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/apply"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// session is one wrapped command.
type session struct {
	Settings
	program *exec.Helm
	// line and getenv are the user's.
	line   exec.Line
	getenv func(string) string
	// previews says that the command is to print what an upgrade would store, for the diff plugin.
	previews bool
	// previewsCRDs and validates are the plugin's wishes for that.
	previewsCRDs, validates bool

	// helm is set by start, and the next four by connect.
	helm      cli.Helm
	client    *cluster.Client
	target    *capabilities.Target
	namespace string
	// logsIn says that a credential plugin gives the user's permissions.
	logsIn bool

	proxy            *cluster.Proxy
	hasInstalledCRDs bool
	// told holds the findings so far, less their lines, since a second render finds them again.
	told map[engine.Finding]bool
}

func (s *session) close() {
	s.closeProxy()
	if err := s.program.Close(); err != nil {
		s.Note(fmt.Sprintf("a temporary directory is left: %v", err))
	}
}

// errOffline is for the one command that changes a release and needs no cluster, once that has run.
var errOffline = errors.New("it ran with no cluster")

// start asks Helm and the cluster what they are, at the same time. connected is further work on the cluster.
func (s *session) start(ctx context.Context, connected func() error) (err error) {
	var local errgroup.Group
	if s.helm == nil {
		local.Go(func() (err error) {
			s.helm, err = cli.New(ctx, s.program, s.line)
			return err
		})
	}
	unreachable := s.connect(ctx)
	if unreachable == nil {
		err = connected()
	}
	if err = cmp.Or(local.Wait(), err); err != nil || unreachable == nil || cli.NeedsCluster(s.line, s.program.Major) {
		return cmp.Or(unreachable, err)
	}
	s.Note("nothing is repaired in this dry run: " + unreachable.Error())
	return cmp.Or(s.program.Show(ctx, s.line.Words()), errOffline)
}

// connect makes Helm's cluster the target.
func (s *session) connect(ctx context.Context) error {
	connection, err := cluster.Load(exec.ClusterOptions(s.line, s.getenv))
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
	s.target, s.namespace, s.logsIn = target, connection.Namespace, connection.Config.ExecProvider != nil
	if s.line.Command != "get" {
		s.Concerns(s.namespace + "/" + append(s.line.Operands(), "")[0])
	}
	if given, err := capabilities.ForVersion(s.KubeVersion); err == nil && given.Minor() != target.Minor() {
		warnings = append(warnings, fmt.Sprintf("the kube version 1.%d that chartshim was given is not used: this command goes by the cluster, which is at 1.%d",
			given.Minor(), target.Minor()))
	}
	return s.report(&engine.Result{Warnings: slices.Concat(warnings, s.OnlyOffline, target.Warnings())})
}

// report tells what is new of a result.
func (s *session) report(result *engine.Result) error {
	fresh := &engine.Result{Warnings: result.Warnings}
	known := maps.Clone(s.told)
	for _, f := range result.Told() {
		key := f
		if key.Line = 0; !known[key] {
			s.told[key] = true
			fresh.Tell(f)
		}
	}
	return s.Report(s.target, fresh)
}

func (s *session) store() (*release.Store, error) {
	return release.NewStore(s.client, s.namespace, s.getenv("HELM_DRIVER"))
}

// located adds what a command line leaves to the kubeconfig and the variables.
func (s *session) located(command action.Action) action.Action {
	command.Release.Namespace, command.KubeContext = s.namespace, cmp.Or(command.KubeContext, s.getenv("HELM_KUBECONTEXT"))
	return command
}

// readRelease first ends any replacement that a killed run began, unless Helm may be at
// work. A rollback and an uninstall go ahead then too, as in Helm.
func (s *session) readRelease(ctx context.Context, command action.Action) (*run, error) {
	const helmsDefault = 5 * time.Minute
	timeout, _ := time.ParseDuration(s.line.Value("timeout", "")) // Helm refuses a bad one
	command = s.located(command)
	executor := &apply.Executor{
		Client: s.client, Release: command.Release, DryRun: command.DryRun != "" || s.PlanOnly, Note: s.Note, Timeout: cmp.Or(timeout, helmsDefault),
		AddsRevision: command.Operation == action.Upgrade || command.Operation == action.Rollback,
	}
	r := &run{Input: plan.Input{Action: command, Target: s.target, Options: s.Options}, executor: executor}
	switch store, err := s.store(); {
	case errors.Is(err, release.ErrDriver):
		if r.NoRecords = true; command.Operation != action.Install {
			s.Warn("the stored release is neither checked nor repaired, nor what Helm deletes of it: " + err.Error())
		}
	case command.Release.Name == "": // Helm will make one up
		executor.Stored = store.Unnamed()
	default:
		if executor.Stored, err = store.Read(ctx, command.Release.Name); err != nil {
			return nil, err
		}
		r.History, r.RecordKind = executor.Stored.History, store.Kind()
	}
	r.cluster = snapshot.New(ctx, snapshot.Of(s.client, executor.Stored))
	if len(r.History) == 0 || r.History.Pending() && command.Operation != action.Rollback && command.Operation != action.Uninstall {
		return r, nil
	}
	return r, executor.Recover(ctx)
}
