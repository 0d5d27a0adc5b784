package cli

import (
	"context"
	"runtime/debug"
)

// version is set in a release, with
// -ldflags "-X github.com/chartshim/chartshim/internal/cli.version=v1.2.3".
var version string

func versionCommand() command {
	return command{
		name:    "version",
		summary: "print chartshim's version",
		setup: plain(func(_ context.Context, p *process, _ []string) error {
			return p.write([]byte("chartshim " + ownVersion() + "\n"))
		}),
	}
}

// ownVersion falls back on what the go command recorded: the tag, or a
// pseudo-version that names the commit.
func ownVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-unknown"
}
