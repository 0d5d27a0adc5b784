package cli

import "context"

func capabilitiesCommand() command {
	return command{
		name:    "capabilities",
		summary: "print what a chart would see; saved, it is the --capabilities file",
		examples: `chartshim capabilities --kube-version v1.27.3-eks-a5565ad

# Record a cluster once, for a pipeline that cannot reach it
chartshim capabilities --from-cluster > prod.yaml
chartshim check --capabilities prod.yaml deploy/`,
		shared: targetFlags,
		setup:  plain(runCapabilities),
	}
}

func runCapabilities(ctx context.Context, p *process, _ []string) error {
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	target, err := s.target(ctx)
	if err != nil {
		return err
	}
	return p.write(target.Marshal())
}
