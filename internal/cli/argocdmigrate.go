package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/migrate"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/shell"
)

// migrateFlags are the flags that only argocd migrate has.
type migrateFlags struct {
	fix          bool
	destinations []string
}

func (f *migrateFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.destinations, "destination-context", nil,
		"reach the Application's destination, if that is another cluster, by this `CONTEXT`; for the others of an ApplicationSet, repeat it as DESTINATION=CONTEXT")
	flags.VisitAll(giveVariable) // no inherited variable may cause a write
	flags.BoolVar(&f.fix, "fix", false, "repair the Application's live objects")
}

func (f *migrateFlags) run(ctx context.Context, p *process, flags *pflag.FlagSet, name string) error {
	if err := p.readVariables(flags, func(name string) bool { return flags.Changed(name) || p.flags.declares(name) }); err != nil {
		return err
	}
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	namespace := s.namespace
	if before, after, qualified := strings.Cut(name, "/"); qualified { // as Argo CD's own CLI takes it
		namespace, name = before, after
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%q is not the name of an Application", strings.TrimPrefix(namespace+"/"+name, "/"))
	}
	connection, err := cluster.Load(cluster.Options{Kubeconfig: s.source.kubeconfig, Context: s.source.kubeContext})
	if err != nil {
		return err
	}
	home, err := destinationOf(ctx, connection)
	if err != nil {
		return err
	}
	options := migrate.Options{
		Name: name, Namespaces: []string{namespace}, Home: home.Snapshot, Rules: s.options, Fix: f.fix,
		Reach: f.reach(ctx, s.source.kubeconfig, map[string]*migrate.Destination{"": home, strings.TrimSuffix(connection.Config.Host, "/"): home}),
		Note:  p.note, Warn: func(warning string) { p.warn(warning) },
	}
	if namespace == "" {
		options.Namespaces = slices.Compact([]string{connection.Namespace, "argocd"})
	}
	result, err := migrate.Run(ctx, options)
	if err != nil {
		return err
	}
	if err := errors.Join(p.write(result.Source), p.saveReport()); err != nil || !result.Unfinished {
		return err
	}
	return &exitError{code: exitFindings}
}

// reach connects to each destination once.
func (f *migrateFlags) reach(ctx context.Context, kubeconfig string, reached map[string]*migrate.Destination) func(string, bool) (*migrate.Destination, error) {
	return func(destination string, isOwn bool) (*migrate.Destination, error) {
		kubeContext := f.contextOf(destination, isOwn)
		switch {
		case reached[destination] != nil && (kubeContext == "" || !isOwn):
			return reached[destination], nil
		case kubeContext == "" && isOwn:
			return nil, fmt.Errorf("it deploys to another cluster, %s; name that one's context with --destination-context", destination)
		case kubeContext == "":
			return nil, fmt.Errorf("it deploys to another cluster; add --destination-context %s=CONTEXT", shell.Quote(destination))
		}
		connection, err := cluster.Load(cluster.Options{Kubeconfig: kubeconfig, Context: kubeContext})
		if err == nil {
			reached[destination], err = destinationOf(ctx, connection)
		}
		return reached[destination], err
	}
}

func (f *migrateFlags) contextOf(destination string, isOwn bool) (kubeContext string) {
	for _, entry := range config.SplitList(strings.Join(f.destinations, ",")) {
		named, its, isPair := strings.Cut(entry, "=")
		if isPair && strings.TrimSuffix(named, "/") == destination {
			return its
		}
		if !isPair && isOwn && destination != "" {
			kubeContext = entry
		}
	}
	return kubeContext
}

func destinationOf(ctx context.Context, connection *cluster.Connection) (*migrate.Destination, error) {
	target, _, err := connection.Discover(ctx) // its warnings are of aggregated APIs, whose objects need no repair
	if err != nil {
		return nil, err
	}
	client, err := connection.Client()
	return &migrate.Destination{Client: client, Snapshot: snapshot.New(ctx, snapshot.Of(client, nil)), Target: target}, err
}
