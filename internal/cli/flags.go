package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/suggest"
)

// flagGroups is a set of the groups that the shared flags come in.
type flagGroups int

const (
	targetFlags flagGroups = 1 << iota
	repairFlags
	allFlags = targetFlags | repairFlags
)

const (
	flagReport            = "report"
	flagHelmRelease       = "helm-release"
	flagKeepKubeVersion   = "keep-kube-version"
	flagIgnoreKubeVersion = "ignore-kube-version"
	// variableAnnotation marks a flag that has a CHARTSHIM_ variable.
	variableAnnotation = "variable"
	variablePrefix     = "CHARTSHIM_"
)

// sharedFlags holds the flags that several commands take, as one source gave
// them: the command line, or the variables.
type sharedFlags struct {
	// Config has the settings that a config file can give too.
	config.Config
	configFile, report, release        string
	fromCluster                        bool
	crds                               []string
	kubeconfig, kubeContext, namespace string
	limits                             manifest.Limits

	target, repair *pflag.FlagSet
}

func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("chartshim", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return flags
}

func newSharedFlags() *sharedFlags {
	s := &sharedFlags{target: newFlagSet(), repair: newFlagSet()}
	f := s.target
	f.StringVar(&s.KubeVersion, "kube-version", "", "target this Kubernetes `VERSION`, such as 1.34 or v1.34.3-eks-a5565ad; with --from-cluster or --capabilities, target that cluster as it will be at this version")
	f.StringVar(&s.Capabilities, "capabilities", "", "read the target from a `FILE` that 'chartshim capabilities' wrote")
	f.BoolVar(&s.fromCluster, "from-cluster", false, "ask the cluster for its version and its APIs")
	f.StringVar(&s.kubeconfig, "kubeconfig", "", "reach the cluster through this kubeconfig `FILE`, for scan and --from-cluster")
	f.StringVar(&s.kubeContext, "kube-context", "", "use the kubeconfig context of this `NAME`, for scan and --from-cluster")
	f.StringVarP(&s.namespace, "namespace", "n", "", "work in the namespace of this `NAME`")
	f.VarP((*listValue)(&s.APIVersions), "api-versions", "a", "add an `API` that the target serves, written as group/version or group/version/Kind")
	f.StringSliceVar(&s.crds, "crds", nil, "add the CRDs in the file or folder at `PATH` to the target; repeat the flag, or use commas, for several")
	f.BoolVar(&s.KeepKubeVersion, flagKeepKubeVersion, false, "show charts the version exactly as the vendor spells it")
	f.Var((*helmVersionValue)(&s.HelmVersion), "helm-version", "render charts as this `MAJOR` version of Helm does: 3 (the default) or 4")
	f.StringVar(&s.configFile, "config", "", "read settings from this `FILE` (by default "+config.FileName+", if the working folder has one)")

	f = s.repair
	f.Var((*listValue)(&s.Enable), "enable", "turn on this `RULE`; repeat the flag, or use commas, for several")
	f.Var((*listValue)(&s.Disable), "disable", "turn off this `RULE`; 'all' turns off every rule that --enable does not name")
	f.Var((*componentsValue)(&s.Components), "component", "give the version of kube-scheduler, spark-operator or dask-operator, as `NAME=VERSION`")
	f.BoolVar(&s.IgnoreKubeVersion, flagIgnoreKubeVersion, false, "render a chart even if its kubeVersion does not allow the target")
	f.Var((*levelValue)(&s.PodSecurity), "pod-security", "report pods that do not meet this Pod Security `LEVEL`: privileged, baseline or restricted")
	f.Var((*thresholdValue)(&s.FailOn), "fail-on", "exit with 1 on this `OUTCOME` or a worse one; from best to worst they are advice, fixed, lossy and unfixed, and 'never' lets them all pass")
	f.Var((*acceptValue)(&s.Accept), "accept", "do not fail on the findings of this `RULE`, or with RULE:KIND/NAME on those of one object; they are still repaired and shown")
	f.StringVar(&s.release, flagHelmRelease, "", "give the release's `NAME`, for patches that apply to only one release; a chart is rendered under it, unless something else names its release")
	f.StringVar(&s.report, flagReport, "", "also write the findings to this `FILE`, as JSON")
	f.Var((*sizeValue)(&s.limits.StreamBytes), "max-stream-size", "allow a stream up to this `SIZE` (default 256MiB)")
	f.Var((*sizeValue)(&s.limits.DocumentBytes), "max-document-size", "allow a YAML document up to this `SIZE` (default 16MiB)")
	f.Var((*countValue)(&s.limits.Depth), "max-depth", "allow a document to nest `N` levels deep (default 1000)")
	f.Var((*countValue)(&s.limits.AliasNodes), "max-alias-nodes", "allow YAML aliases to expand to `N` nodes (default 250000); a stream as a whole may have one more for each of its bytes")

	s.target.VisitAll(giveVariable)
	s.repair.VisitAll(giveVariable)
	return s
}

// addTo adds groups of flags to a command's. One that it has already stays its own.
func (s *sharedFlags) addTo(flags *pflag.FlagSet, groups flagGroups) {
	if groups&targetFlags != 0 {
		flags.AddFlagSet(s.target)
	}
	if groups&repairFlags != 0 {
		flags.AddFlagSet(s.repair)
	}
}

// has reports whether this source gave a flag.
func (s *sharedFlags) has(name string) bool { return s.target.Changed(name) || s.repair.Changed(name) }

// declares reports whether a flag is a shared one.
func (s *sharedFlags) declares(name string) bool {
	return s.target.Lookup(name) != nil || s.repair.Lookup(name) != nil
}

func giveVariable(flag *pflag.Flag) {
	flag.Annotations = map[string][]string{variableAnnotation: nil}
}

func variableOf(flag string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// warnOfMisspeltVariables speaks only of near misses: a script may well have a
// CHARTSHIM_VERSION of its own.
func (p *process) warnOfMisspeltVariables() {
	const shortest = 5 // a shorter name is near to anything
	var known []string
	for _, group := range []*pflag.FlagSet{p.flags.target, p.flags.repair} {
		group.VisitAll(func(flag *pflag.Flag) {
			known = append(known, strings.TrimPrefix(variableOf(flag.Name), variablePrefix))
		})
	}
	for _, entry := range p.environ {
		variable, value, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || value == "" || len(name) < shortest {
			continue
		}
		if meant := suggest.Nearest(name, known); meant != "" && meant != name {
			p.warn(fmt.Sprintf("%s is not read; did you mean %q?", variable, variablePrefix+meant))
		}
	}
}

// readVariables sets each flag that has a variable from it, unless overridden
// picks the flag's name. An empty variable counts as unset.
func (p *process) readVariables(flags *pflag.FlagSet, overridden func(name string) bool) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		value := p.getenv(variableOf(flag.Name))
		if _, ok := flag.Annotations[variableAnnotation]; !ok || value == "" || overridden(flag.Name) {
			return
		}
		if err := flag.Value.Set(value); err != nil {
			if flag.Value.Type() == "bool" {
				err = fmt.Errorf("%q is neither true nor false", value)
			}
			failures = append(failures, fmt.Errorf("%s: %w", variableOf(flag.Name), err))
		}
		flag.Changed = true
	})
	return errors.Join(failures...)
}
