// Package postrender is chartshim as a filter of a release's stream. It finds the Helm that runs it, builds
// the plan that the wrapper would, and writes nothing.
package postrender

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/chartshim/chartshim/internal/helm/exec"
)

// Host is what runs the filter. The zero value is a plain pipe.
type Host struct {
	Helm *Helm
	// Provider names a program that holds Helm as a library, with credentials of its own.
	Provider string
	// Wrapped says that `chartshim helm` runs it as the user's own post-renderer, and checks what comes out.
	Wrapped bool
	// IgnoresFailure says that the output is deployed whatever the exit code.
	IgnoresFailure bool
	// Direct says that nothing stands between.
	Direct bool
}

// Helm is the process of Helm's CLI whose post-renderer this is.
type Helm struct {
	// line can hold secrets, so it is never printed or stored.
	line       exec.Line
	process    *process.Process
	executable string
	// major is 0 for a program that does not tell how it was built.
	major int
}

// FindHost looks among the nearest ancestors, since a script, a shell and kustomize may stand between.
func FindHost(ctx context.Context) (host Host) {
	const nearest = 8
	pid := int32(os.Getppid())
	for depth := 0; depth < nearest && pid > 0; depth++ {
		ancestor := &process.Process{Pid: pid}
		words, _ := ancestor.CmdlineSliceWithContext(ctx) // one that cannot be read is no host
		name := ""
		if len(words) > 0 {
			name = strings.TrimSuffix(strings.ToLower(filepath.Base(words[0])), ".exe")
		}
		host.Direct = depth == 0
		switch {
		case name == "skaffold":
			host.IgnoresFailure = true
		case strings.HasPrefix(name, "terraform-provider-helm"):
			host.Provider = "Terraform"
		case name == "pulumi-resource-kubernetes":
			host.Provider = "Pulumi"
		case slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--post-renderer") }):
			host.identify(ctx, ancestor, name, words[1:])
		}
		if host.Helm != nil || host.Provider != "" || host.Wrapped {
			return host
		}
		pid, _ = ancestor.PpidWithContext(ctx) // 0 ends the search
	}
	return Host{IgnoresFailure: host.IgnoresFailure}
}

// identify goes by how a program was built, since Helm may have any name.
func (h *Host) identify(ctx context.Context, ancestor *process.Process, name string, words []string) {
	executable, _ := ancestor.ExeWithContext(ctx) // then the name has to do
	helm := &Helm{process: ancestor, executable: executable, major: exec.MajorOf(executable), line: exec.ParseLine(words, rendersChart)}
	h.Wrapped = exec.IsSelf(executable)
	if !h.Wrapped && (helm.major != 0 || name == "helm") && rendersChart(helm.line.Command) && helm.line.Value("post-renderer", "") != "" {
		h.Helm = helm
	}
}

func rendersChart(subcommand string) bool {
	return subcommand == "install" || subcommand == "upgrade" || subcommand == "template"
}
