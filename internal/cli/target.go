package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

var errNoTarget = errors.New("no target: say which cluster this is for, with --kube-version 1.34, --capabilities FILE or --from-cluster" +
	" (or CHARTSHIM_KUBE_VERSION, CHARTSHIM_CAPABILITIES or CHARTSHIM_FROM_CLUSTER, or kubeVersion in " + config.FileName + ")")

// targetSource is the one way to the target that won. At most one of its first
// four fields is set, but that kubeVersion may be the coming version of a cluster or its file.
type targetSource struct {
	kubeVersion  string
	capabilities string
	fromCluster  bool
	ready        *capabilities.Target

	readFile                func(path string) ([]byte, error)
	kubeconfig, kubeContext string
	apiVersions, crds       []string
}

func chooseTarget(flags, variables *sharedFlags, around surroundings, file config.Config) (targetSource, error) {
	source := targetSource{
		readFile:    readCapabilities,
		kubeconfig:  cmp.Or(flags.kubeconfig, variables.kubeconfig),
		kubeContext: cmp.Or(flags.kubeContext, variables.kubeContext),
		apiVersions: slices.Concat(variables.APIVersions, flags.APIVersions),
	}
	if source.crds = flags.crds; len(flags.crds) == 0 {
		source.crds = variables.crds
	}
	winner, spell := flags, func(flag string) string { return "--" + flag }
	if len(flags.targetWays(spell)) == 0 {
		winner, spell = variables, variableOf
	}
	switch ways := winner.targetWays(spell); {
	case winner.Capabilities != "" && winner.fromCluster:
		return source, fmt.Errorf("%s and %s each give a target: keep one", spell("capabilities"), spell("from-cluster"))
	case len(ways) > 0:
		source.kubeVersion, source.capabilities, source.fromCluster = winner.KubeVersion, winner.Capabilities, winner.fromCluster
		if source.capabilities != "" || source.fromCluster {
			return source, nil // a cluster's own list beats what the file says of its APIs
		}
	case around.target != nil:
		source.ready = around.target
		return source, nil
	default:
		source.kubeVersion, source.capabilities, source.readFile = file.KubeVersion, file.Capabilities, around.readFile
	}
	source.apiVersions = append(source.apiVersions, file.APIVersions...)
	return source, nil
}

// readCapabilities reads a file that the user named, which may hold a cluster's schemas.
func readCapabilities(path string) ([]byte, error) { return safefile.Read(path, crd.MaxFile) }

// targetWays names the flags with which this source gave a target.
func (s *sharedFlags) targetWays(spell func(flag string) string) []string {
	var ways []string
	if s.KubeVersion != "" {
		ways = append(ways, spell("kube-version"))
	}
	if s.Capabilities != "" {
		ways = append(ways, spell("capabilities"))
	}
	if s.fromCluster {
		ways = append(ways, spell("from-cluster"))
	}
	return ways
}

// target loads the target and the sources of its schemas, and prints its warnings.
// With none given, the error is errNoTarget.
func (s *settings) target(ctx context.Context) (*capabilities.Target, error) {
	target, err := s.loadTarget(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.source.apiVersions) > 0 {
		target = target.WithAPIVersions(s.source.apiVersions...)
	}
	if target, err = withCRDFiles(target, s.source.crds); err != nil {
		return nil, err
	}
	s.options.Schemas.Unchecked = cmp.Or(s.options.Schemas.Unchecked, &custom.Unchecked{})
	s.process.report.KubeVersion = target.KubeVersion()
	s.process.warn(target.Warnings()...)
	return target, nil
}

// offlineTarget is the target at Helm's own --kube-version, unless that is empty. It is nil if there is none.
func (s *settings) offlineTarget(ctx context.Context, kubeVersion string) (*capabilities.Target, error) {
	if kubeVersion != "" {
		s.process.warn(s.process.unused("Helm's own --kube-version gives the target", "capabilities")...)
		s.source.kubeVersion, s.source.capabilities, s.source.fromCluster = kubeVersion, "", false
	}
	target, err := s.target(ctx)
	if errors.Is(err, errNoTarget) {
		return nil, nil
	}
	return target, err
}

func (s *settings) loadTarget(ctx context.Context) (*capabilities.Target, error) {
	if s.source.kubeVersion == "" {
		return s.loadCluster(ctx)
	}
	if s.source.capabilities == "" && !s.source.fromCluster {
		return capabilities.ForVersion(s.source.kubeVersion)
	}
	present, err := s.loadCluster(ctx)
	if err != nil {
		return nil, err
	}
	coming, err := present.At(s.source.kubeVersion)
	s.ahead = err == nil && coming.Minor() > present.Minor()
	return coming, err
}

// loadCluster returns the cluster as it is, or as it was recorded.
func (s *settings) loadCluster(ctx context.Context) (*capabilities.Target, error) {
	switch source := s.source; {
	case source.ready != nil:
		return source.ready, nil
	case source.capabilities != "":
		data, err := source.readFile(source.capabilities)
		if err != nil {
			return nil, fmt.Errorf("cannot read the capabilities file %s: %w", source.capabilities, safefile.Cause(err))
		}
		return capabilities.Parse(source.capabilities, data)
	case source.fromCluster:
		return s.askCluster(ctx)
	}
	return nil, errNoTarget
}

func (s *settings) askCluster(ctx context.Context) (*capabilities.Target, error) {
	connection, err := cluster.Load(cluster.Options{Kubeconfig: s.source.kubeconfig, Context: s.source.kubeContext, Namespace: s.namespace})
	if err != nil {
		return nil, err
	}
	s.connection = connection
	target, warnings, err := connection.Discover(ctx)
	s.process.warn(warnings...)
	if err != nil {
		return nil, err
	}
	client, err := connection.Client()
	if err != nil {
		return nil, err
	}
	s.options.Schemas.Cluster = client.CRDFinder(ctx)
	s.options.Admission.RefusedIDs = plan.RefusedIDs(snapshot.New(ctx, snapshot.Of(client, nil)), target, connection.Namespace)
	s.present = target
	return s.present, nil
}

// offerCRDFiles is --crds for a run on a cluster, whose own CRDs come first: the files give the schemas that it lacks.
func (s *settings) offerCRDFiles() error {
	s.options.Schemas.Unchecked = &custom.Unchecked{}
	for _, path := range s.source.crds {
		definitions, err := crd.Load(path)
		if err != nil {
			return fmt.Errorf("--crds: %w", err)
		}
		s.options.Schemas = s.options.Schemas.Offering(crd.File{Name: path, Text: crd.Record(definitions...)})
	}
	return nil
}

// withCRDFiles returns a target that has the CRDs in the files and folders of --crds.
func withCRDFiles(target *capabilities.Target, paths []string) (*capabilities.Target, error) {
	for _, path := range paths {
		definitions, err := crd.Load(path)
		if err != nil {
			return nil, fmt.Errorf("--crds: %w", err)
		}
		var served []string
		for _, d := range definitions {
			served = append(served, d.APIVersions()...)
		}
		target = targetcrds.With(target.WithAPIVersions(served...), targetcrds.Of(target)+string(crd.Record(definitions...)))
	}
	return target, nil
}
