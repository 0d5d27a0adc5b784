package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

func capabilitiesCommand() command {
	return command{
		name:    "capabilities",
		summary: "print the target's version and APIs",
		doc: `Print the Kubernetes version and the APIs that a chart would see on the target.
Save the output to a file, and other commands can read it with --capabilities.`,
		examples: `chartshim capabilities --kube-version v1.27.3-eks-a5565ad

# Record a cluster once, for a pipeline that cannot reach it.
chartshim capabilities --from-cluster --schemas > prod.yaml
chartshim check --capabilities prod.yaml deploy/`,
		shared: targetFlags,
		shows:  []string{"kube-version", "from-cluster", "kubeconfig", "kube-context", "api-versions", "crds"},
		setup: func(flags *pflag.FlagSet) action {
			schemas := flags.Bool("schemas", false, "also record the CRDs' schemas, so that custom resources can be checked")
			flags.VisitAll(giveVariable)
			return func(ctx context.Context, p *process, _ []string) error {
				if err := p.readVariables(flags, func(name string) bool { return flags.Changed(name) || p.flags.declares(name) }); err != nil {
					return err
				}
				return runCapabilities(ctx, p, *schemas)
			}
		},
	}
}

func runCapabilities(ctx context.Context, p *process, schemas bool) error {
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	target, err := s.target(ctx)
	if err != nil {
		return err
	}
	var crds string
	if schemas {
		if crds, err = s.allCRDs(ctx, target); err != nil {
			return err
		}
	}
	return p.write(targetcrds.With(target, crds).Marshal())
}

// allCRDs returns the cluster's CRDs, and then those from files, which count in their place.
func (s *settings) allCRDs(ctx context.Context, target *capabilities.Target) (string, error) {
	if s.connection == nil {
		if targetcrds.Of(target) == "" {
			return "", errors.New("--schemas has no CRD to record: give --from-cluster or --crds PATH")
		}
		return targetcrds.Of(target), nil
	}
	client, err := s.connection.Client()
	if err != nil {
		return "", err
	}
	all, err := client.CRDs(ctx)
	return string(crd.Record(all...)) + targetcrds.Of(target), err
}
