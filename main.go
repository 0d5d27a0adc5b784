// Chartshim makes a Helm chart install correctly on its cluster, without a fork.
package main

import (
	"os"

	"github.com/chartshim/chartshim/internal/cli"
)

func main() { os.Exit(cli.Main()) }
