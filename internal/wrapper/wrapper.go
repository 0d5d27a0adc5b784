// Package wrapper is `chartshim helm`. It runs the user's own Helm, and does
// around it what a post-renderer cannot: it shows charts a version that they can
// read, repairs stored releases, and reaches crds/ and Helm 3's hooks.
package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/redact"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/rules"
)

// Settings are chartshim's own options, and its ways to tell the user.
type Settings struct {
	Options                            rules.Options
	KeepKubeVersion, IgnoreKubeVersion bool
	// KubeVersion and HelmVersion are those that the user gave, if any.
	KubeVersion string
	HelmVersion int
	// FromCluster and Offline give `helm template` a target. Offline takes Helm's own
	// --kube-version, which may be empty, and returns nil if no target is set.
	FromCluster bool
	Offline     func(ctx context.Context, kubeVersion string) (*capabilities.Target, error)
	// OnlyOffline has a warning for each flag that was given, and that only Offline reads.
	OnlyOffline []string

	// PlanOnly ends the command before its first write. Plan sets it.
	PlanOnly bool
	// FailsOnAdvice makes costly advice worth its time.
	FailsOnAdvice bool
	// Planned is given each plan before its findings are reported, and Starting is called before the first write.
	Planned  func(*plan.Plan)
	Starting func()
	// Progress says what the run is at.
	Progress func(string)

	// Fails reports whether a finding is to stop the run.
	Fails func(engine.Finding) bool
	// Report shows a result, and returns an error if a finding Fails.
	Report func(*capabilities.Target, *engine.Result) error
	// Concerns is told of the release that the command is about, as NAMESPACE/NAME. It is
	// told before anything can fail, and again once the namespace is certain.
	Concerns func(release string)
	// Note says what the wrapper itself has done.
	Note func(string)
	Warn func(...string)
}

// subcommand is one that needs the wrapper.
type subcommand struct {
	minOperands, maxOperands int
	run                      func(*session, context.Context) error
}

func subcommandOf(name string) (subcommand, bool) {
	const many = 1 << 30
	sub, ok := map[string]subcommand{
		"install":      {1, 2, (*session).deploy},
		"upgrade":      {2, 2, (*session).deploy},
		"template":     {1, 2, (*session).template},
		"rollback":     {1, 2, (*session).deploy},
		"uninstall":    {1, many, (*session).useStored},
		"test":         {1, 1, (*session).useStored},
		restoreCommand: {0, many, (*session).restore},
	}[name]
	return sub, ok
}

func isWrapped(name string) bool {
	_, ok := subcommandOf(name)
	return ok
}

// PrintsProse reports whether a line deploys or compares a release, with output that is meant for people.
func PrintsProse(args []string) bool {
	line := exec.ParseLine(args, isWrapped)
	hasFormat := slices.ContainsFunc(args, func(word string) bool { return strings.HasPrefix(word, "--output") || strings.HasPrefix(word, "-o") })
	return !hasFormat && (line.Command == "diff" || (line.Command == "install" || line.Command == "upgrade") && !line.IsDryRun())
}

func (s *session) warnOfHelmVersion(ctx context.Context) {
	// A Helm that cannot tell its version fails later, if that matters.
	if s.HelmVersion != 0 && s.program.ReadVersion(ctx) == nil && s.program.Major != s.HelmVersion {
		s.Warn(fmt.Sprintf("the Helm version %d that chartshim was given is not used: this command runs your own Helm %d; HELM_BIN can name another",
			s.HelmVersion, s.program.Major))
	}
}

func (s *session) givenNamespace() string {
	return s.line.Value("namespace", s.getenv("HELM_NAMESPACE"))
}

func (s *session) releaseName() string {
	operands := s.line.Operands()
	if s.line.Command == "template" && len(operands) == 1 {
		return "release-name" // as Helm calls it
	}
	return append(operands, "")[0]
}

// IsDryRun reports whether a line only tries a change to a release.
func IsDryRun(args []string) bool {
	line := exec.ParseLine(args, isWrapped)
	return line.IsDryRun() && slices.Contains([]string{"install", "upgrade", "rollback"}, line.Command)
}

// Plannable returns the subcommands that Plan takes.
func Plannable() []string { return []string{"install", "upgrade", "rollback", "uninstall"} }

// Plan is Run up to the first write.
func Plan(ctx context.Context, args []string, process exec.Process, load func() (Settings, error)) error {
	line := exec.ParseLine(args, isWrapped).Without("dry-run")
	sub, _ := subcommandOf(line.Command)
	if operands := len(line.Operands()); !slices.Contains(Plannable(), line.Command) || line.On("help") || exec.IsCallback(args) ||
		operands < sub.minOperands || operands > sub.maxOperands && line.Doubtful == "" {
		return errors.New("plan takes a whole Helm command, which is one of " + strings.Join(Plannable(), ", ") + ", as in `chartshim plan upgrade web ./chart`")
	}
	return Run(ctx, line.Words(), process, func() (Settings, error) {
		settings, err := load()
		settings.PlanOnly = true
		return settings, err
	})
}

// Run runs a Helm command line. It calls load only for a subcommand that needs
// the wrapper. Where Helm fails, the error is an *exec.ExitError.
func Run(ctx context.Context, args []string, process exec.Process, load func() (Settings, error)) error {
	if exec.IsCallback(args) {
		return exec.CallBack(args, process)
	}
	helm, err := exec.Find(process)
	if err != nil {
		return err
	}
	ctx, stop := helm.ForwardSignals(ctx)
	defer stop()

	line := exec.ParseLine(args, isWrapped)
	if line.Command == "diff" && slices.Contains(args, "upgrade") && !helm.StandsIn() {
		return diff(ctx, helm, line, args)
	}
	sub, wrapped := subcommandOf(line.Command)
	if what := append(line.Operands(), "")[0]; line.Command == "get" && helm.StandsIn() && (what == "manifest" || what == "hooks") {
		sub, wrapped = subcommand{2, 2, (*session).showStored}, true
	}
	operands := len(line.Operands())
	if line.Doubtful != "" && (wrapped && operands > sub.maxOperands || !wrapped && operands > 0 && isWrapped(line.Operands()[0])) {
		// A later Helm may take this line, which must not run unrepaired.
		return fmt.Errorf("cannot tell Helm's arguments from its flags: if %s takes a value, write %[1]s=VALUE", line.Doubtful)
	}
	if !wrapped || line.On("help") && line.Command != restoreCommand || operands < sub.minOperands || operands > sub.maxOperands {
		return helm.Show(ctx, args)
	}

	s := &session{program: helm, line: line, getenv: process.Getenv, told: map[engine.Finding]bool{}}
	if s.Settings, err = load(); err != nil {
		return err
	}
	defer s.close()
	if line.Command != "get" {
		s.Concerns(s.givenNamespace() + "/" + s.releaseName())
	}
	helm.Limits = s.Options.Limits
	if s.line, err = helm.SpoolInputs(ctx, line); err == nil {
		s.warnOfHelmVersion(ctx)
		if err = sub.run(s, ctx); errors.Is(err, errOffline) {
			err = nil
		}
	}
	if deploys := line.Command == "install" || line.Command == "upgrade"; err == nil && deploys && !helm.StandsIn() && cli.DryRunOf(line) == action.ClientDryRun {
		s.Note("this dry run did not ask the server what it would refuse; --dry-run=server does")
	}
	if failure, ok := errors.AsType[*exec.QuietError](err); ok {
		_, _ = io.WriteString(process.Stderr, redact.Message(string(failure.Stderr), nil)) // there is nowhere else to tell
		s.noteCause(ctx, failure.Stderr)
		return failure.ExitError
	}
	if _, fromHelm := errors.AsType[*exec.ExitError](err); err != nil && !fromHelm && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.withCause(ctx, err)
}
