package cli

import (
	"context"
	"errors"

	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/shell"
)

func pluginCommand() command {
	return command{
		name:    "install-plugin",
		summary: "make chartshim a post-renderer of Helm 4",
		args:    "[DIRECTORY]",
		doc: `Helm 4 takes as a post-renderer only a plugin. This writes one that runs this binary into
Helm's own directory of plugins. Helm 3 needs none, and fails to load any plugin beside one
of Helm 4's. So if a Helm 3 is on the PATH, or if you name a directory, the plugin goes
apart, and this prints the variable with which Helm 4 finds it.`,
		examples: `chartshim install-plugin
helm upgrade --install web ./chart --post-renderer chartshim`,
		setup: plain(func(ctx context.Context, p *process, args []string) error {
			if len(args) > 1 {
				return errors.New("install-plugin takes one directory at most")
			}
			helm, err := exec.Find(exec.Process{Environ: p.environ})
			if err != nil {
				return err
			}
			file, pluginPath, err := helm.InstallPlugin(ctx, append(args, "")[0])
			if err != nil {
				return err
			}
			told := "Wrote " + report.Escape(file) + ".\nHelm 4 now takes --post-renderer chartshim"
			if pluginPath != "" {
				told += ", if you run it with this variable. Helm 3 needs no plugin, and must not get it.\n  HELM_PLUGINS=" + report.Escape(shell.Quote(pluginPath))
			}
			return p.write([]byte(told + "\n"))
		}),
	}
}
