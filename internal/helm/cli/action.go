package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// ActionOf reads a command line as a release of Helm does. It leaves the namespace for the kubeconfig to settle.
func ActionOf(line exec.Line, major, minor int) action.Action {
	operands := line.Operands()
	a := action.Action{
		Operation: action.Operation(line.Command), DryRun: DryRunOf(line),
		Install: line.On("install"), Replace: line.On("replace"), CreateNamespace: line.On("create-namespace"),
		Force: line.On("force", "force-replace"), ForceConflicts: line.On("force-conflicts"), TakeOwnership: line.On("take-ownership"),
		NoHooks: line.On("no-hooks"), SkipCRDs: line.On("skip-crds"),
		Atomic: line.On("atomic", "rollback-on-failure"), CleanupOnFail: line.On("cleanup-on-fail"),
		Orphan:      line.Value("cascade", "") == "orphan",
		KubeContext: line.Value("kube-context", ""), Kubeconfig: line.Value("kubeconfig", ""),
	}
	a.Waits = a.Atomic || line.On("wait") || slices.Contains([]string{"watcher", "legacy"}, line.Value("wait", ""))
	if len(operands) > 1 || len(operands) == 1 && line.Command != "install" && line.Command != "template" {
		a.Release.Name = operands[0]
	}
	switch {
	case line.Command == "uninstall":
		a.Operation, a.ChecksOwnership = action.Uninstall, major > 4 || major == 4 && minor >= 3
	case line.Command == "rollback" && len(operands) > 1:
		var err error
		if a.Revision, err = strconv.Atoi(operands[1]); err != nil {
			a.Revision = -1 // Helm tells of that
		}
	}
	if major >= 4 {
		a.ServerSide = action.ServerSideAuto
		if on, err := strconv.ParseBool(line.Value("server-side", "")); err == nil {
			a.ServerSide = action.ServerSide(strconv.FormatBool(on))
		}
	}
	return a
}

// AsUpgrade returns the upgrade that helm-diff's `template` stands for. The plugin has put all values on the line.
func AsUpgrade(template exec.Line) exec.Line {
	template.Command = "upgrade"
	return template.Without("validate is-upgrade include-crds api-versions kube-version dry-run show-only skip-tests").
		With(exec.Flag("install", "true"), exec.Flag("reset-values", "true"), exec.Flag("create-namespace", "true"))
}

// DryRunOf reads --dry-run.
func DryRunOf(line exec.Line) action.DryRun {
	switch {
	case !line.IsDryRun():
		return ""
	case line.Value("dry-run", "") == "server":
		return action.ServerDryRun
	}
	return action.ClientDryRun
}

// NeedsCluster is false for the commands that a release of Helm carries out offline.
func NeedsCluster(line exec.Line, major int) bool {
	if line.Command == "template" {
		return line.On("validate") || DryRunOf(line) == action.ServerDryRun
	}
	return major < 4 || line.Command != "install" || DryRunOf(line) != action.ClientDryRun
}

func (c *command) Action() action.Action { return ActionOf(c.direct, c.program.Major, c.program.Minor) }

// CapabilityFlags show a target to a Helm that asks no cluster.
func CapabilityFlags(target *capabilities.Target, keepKubeVersion bool) []exec.Argument {
	version := target.KubeVersion()
	if keepKubeVersion {
		version = target.ServerVersion()
	}
	flags := []exec.Argument{exec.Flag("kube-version", version)}
	// Linux takes no argument above 128 KiB.
	const apisInAFlag = 200
	for apis := range slices.Chunk(target.APIVersions(), apisInAFlag) {
		flags = append(flags, exec.Flag("api-versions", strings.Join(apis, ",")))
	}
	return flags
}
