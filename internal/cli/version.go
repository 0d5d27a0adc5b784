package cli

import (
	"context"
	"runtime/debug"
)

// version is set in a release, with
// -ldflags "-X github.com/chartshim/chartshim/internal/cli.version=v1.2.3".
var version string

// nextRelease is what this source will be released as. It names a build that
// has no record of its commit, as from an archive or under -buildvcs=false.
const nextRelease = "v0.1.0"

func versionCommand() command {
	return command{
		name:    "version",
		summary: "print chartshim's version",
		setup:   plain(runVersion),
	}
}

func runVersion(_ context.Context, p *process, _ []string) error {
	return p.write([]byte("chartshim " + ownVersion() + "\n"))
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
	return nextRelease + "-dev"
}
