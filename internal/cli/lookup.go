package cli

import (
	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/helm/lookup"
)

const flagLookup = "lookup"

func declareLookup(flags *pflag.FlagSet, paths *[]string) {
	flags.StringSliceVar(paths, flagLookup, nil, "let charts look up the objects in the file or folder at `PATH`; repeat the flag, or use commas, for several")
	giveVariable(flags.Lookup(flagLookup))
}

// lookup finds objects in the files of --lookup, or else in the cluster that gave the target.
func (s *settings) lookup(paths []string) (lookup.Func, error) {
	if len(paths) > 0 || s.connection == nil {
		return lookup.InFiles(nil, paths, s.options.Limits)
	}
	client, err := s.connection.Client()
	return lookup.InCluster(client), err
}
