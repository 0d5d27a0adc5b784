package postrender

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/shaped"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Run is one stream, with chartshim's own settings.
type Run struct {
	Host
	// File is the stream.
	File    engine.File
	Options rules.Options
	// KubeVersion is the one that chartshim was given, if any.
	KubeVersion string
	// Offline returns the target that chartshim was given, at Helm's --kube-version unless that is empty.
	// It asks no cluster, and returns nil if there is none.
	Offline func(ctx context.Context, kubeVersion string) (*capabilities.Target, error)
	// Fails reports whether a finding is to stop the run.
	Fails func(engine.Finding) bool
	// FailsOnAdvice makes the advice on values worth another render.
	FailsOnAdvice bool
}

// Result has no Target where none was known.
type Result struct {
	*engine.Result
	Target *capabilities.Target
}

// Cluster is one that has been asked what it is.
type Cluster struct {
	Client *cluster.Client
	Target *capabilities.Target
	// Namespace is the release's, which a pipe may not know, and Driver is HELM_DRIVER.
	Namespace, Driver string

	warnings []string
}

func discover(ctx context.Context, connection *cluster.Connection) (*Cluster, error) {
	target, warnings, err := connection.Discover(ctx)
	if err != nil {
		return nil, err
	}
	client, err := connection.Client()
	return &Cluster{client, target, connection.Namespace, os.Getenv("HELM_DRIVER"), append(warnings, target.Warnings()...)}, err
}

// UnderHelm repairs the stream of Helm's CLI. It asks a cluster if, and only if, that command does.
func (r Run) UnderHelm(ctx context.Context) (Result, error) {
	h := r.Helm
	if h.major == 0 {
		if h.major = 3; IsFromHelm4(r.File.Text) {
			h.major = 4
		}
	}
	command := h.action()
	r.Options.Release, r.Options.Chart = cmp.Or(command.Release.Name, r.Options.Release), chartOf(r.File.Text)
	if !cli.NeedsCluster(h.line, h.major) {
		return r.withNoCluster(ctx)
	}
	if h.line.Doubtful != "" && len(h.line.Operands()) > 2 {
		return r.Blind(ctx, "Helm's arguments cannot be told from its flags")
	}
	// The target's files are named from this directory.
	given, givenErr := r.Offline(ctx, "")
	r.Offline = func(context.Context, string) (*capabilities.Target, error) { return given, givenErr }
	var found *Cluster
	err := h.become(ctx, r.Direct)
	if err == nil {
		found, err = h.connect(ctx)
	}
	if err != nil {
		return r.Blind(ctx, err.Error())
	}
	if stale, err := capabilities.ForVersion(r.KubeVersion); err == nil && stale.Minor() != found.Target.Minor() {
		found.warnings = append(found.warnings, fmt.Sprintf("the kube version 1.%d that chartshim was given is not used: Helm's cluster is at 1.%d", stale.Minor(), found.Target.Minor()))
	}
	command.KubeContext = cmp.Or(command.KubeContext, os.Getenv("HELM_KUBECONTEXT"))
	return r.OnCluster(ctx, found, command)
}

func (r Run) withNoCluster(ctx context.Context) (Result, error) {
	line := r.Helm.line
	target, err := r.Offline(ctx, line.Value("kube-version", ""))
	if err != nil {
		return Result{}, err
	}
	if apis := line.Values("api-versions"); target != nil && len(apis) > 0 {
		target = target.WithAPIVersions(strings.Split(strings.Join(apis, ","), ",")...)
	}
	result, err := r.RepairFor(target)
	if err == nil && r.Helm.major >= 4 && r.mayBeDamaged(result.Result) && r.Helm.become(ctx, r.Direct) == nil {
		original, _ := object.Parser{Limits: r.Options.Limits}.Parse(engine.File{Text: r.Helm.original(ctx)}) // what cannot be restored stops the run
		r.Options.Unharmed = plan.Unharmed(original.All(), "")
		result, err = r.RepairFor(target)
	}
	if err == nil { // helm-diff compares it with a stored manifest
		result.Stream = shaped.Of(result.Result).Stamp(result.Stream, r.Options.Limits)
		plan.StopAtDamage(result.Result)
	}
	return result, err
}

func (r Run) mayBeDamaged(repaired *engine.Result) bool {
	objects, _ := object.Parser{Limits: r.Options.Limits}.Parse(r.File) // the repair has read it
	return plan.MayBeDamaged(string(r.File.Text), objects.All(), repaired)
}

// RepairFor makes the repairs of the stream alone, and for a nil target those that need none.
func (r Run) RepairFor(target *capabilities.Target) (Result, error) {
	e := r.Options.Engine(target)
	if target == nil {
		e = r.Options.EngineWithNoTarget()
	}
	result, err := e.Repair(engine.Policy{}, r.File)
	if err == nil && target == nil {
		result.Warnings = append(result.Warnings, "no kube version is known, so only the repairs that need none were made; give Helm --kube-version, or set CHARTSHIM_KUBE_VERSION")
	}
	return Result{result, target}, err
}

// Blind repairs a stream whose release cannot be read. If that holds a duplicate too, Helm's patch would delete every copy.
func (r Run) Blind(ctx context.Context, why string) (Result, error) {
	target, err := r.Offline(ctx, "")
	if err != nil {
		return Result{}, err
	}
	result, err := r.RepairFor(target)
	if err != nil {
		return result, err
	}
	fix := "`chartshim helm` can read it"
	if r.Helm == nil {
		fix = "let chartshim read it with --from-cluster, --kube-context, --namespace and --helm-release (CHARTSHIM_FROM_CLUSTER, CHARTSHIM_KUBE_CONTEXT, CHARTSHIM_NAMESPACE, CHARTSHIM_HELM_RELEASE)"
	}
	for i, f := range result.Findings {
		if duplicates.OfList(f) && f.Repaired() && object.IDOf(f.Ref, "").Group == "" {
			result.Findings[i].Stops = true
			result.Findings[i].Message += "; if the release was deployed with this duplicate, Helm's patch now deletes every copy, and the release cannot be read here; " +
				fix + "; for a release that has none, pass --accept " + f.Rule + " (CHARTSHIM_ACCEPT)"
		}
	}
	plan.StopAtDamage(result.Result)
	result.Warnings = append(result.Warnings, "the release was not checked: "+why)
	return result, nil
}

// OnCluster builds the plan of a Helm command, as far as a post-renderer can carry that out.
func (r Run) OnCluster(ctx context.Context, on *Cluster, command action.Action) (Result, error) {
	command.Release.Namespace = on.Namespace
	showsHooks := r.Helm != nil && r.Helm.major >= 4
	in := plan.Input{
		Action: command, Sight: checks.Sight{ReadOnly: true, Indirect: !r.Direct, UnseenHooks: r.Helm == nil}, Target: on.Target, Options: r.Options,
		Chart: &action.Rendered{Chart: chartOf(r.File.Text), Stream: string(r.File.Text), Reencodes: showsHooks, PostRendered: true},
	}
	var stored *release.Release
	switch store, err := release.NewStore(on.Client, on.Namespace, on.Driver); {
	case errors.Is(err, release.ErrDriver):
		r.Offline = func(context.Context, string) (*capabilities.Target, error) { return on.Target, nil }
		if command.Operation != action.Install {
			return r.Blind(ctx, err.Error())
		}
	case command.Release.Name != "":
		if stored, err = store.Read(ctx, command.Release.Name); err != nil {
			r.Offline = func(context.Context, string) (*capabilities.Target, error) { return on.Target, nil }
			return r.Blind(ctx, err.Error())
		}
		in.History, in.RecordKind = stored.History, store.Kind()
	}
	known := snapshot.New(ctx, snapshot.Of(on.Client, stored))
	p, err := r.build(ctx, &in, known)
	if err != nil {
		return Result{}, err
	}
	plan.Observe(in, known)
	if r.Helm != nil && (r.Options.AdvisesIf(r.FailsOnAdvice, advice.UnusedValueName) || r.Options.AdvisesIf(r.FailsOnAdvice, advice.UnstableValueName)) {
		r.Helm.advise(ctx, &in, p)
	}
	// `template --include-crds` puts these in the stream, but Helm never applies them with it.
	if r.Helm != nil && r.Helm.line.On("include-crds") {
		p.Findings = slices.DeleteFunc(p.Findings, func(f engine.Finding) bool {
			return f.Stops && !strings.Contains(f.Source, "/templates/") && strings.Contains(f.Source, "/crds/")
		})
	}
	p.Warnings = slices.Concat(on.warnings, p.Notes, p.Warnings)
	if in.Indirect && len(in.History) > 0 {
		p.Warnings = append(p.Warnings, "what Helm deletes was not checked, since a script may change the stream after chartshim; one that ends with `exec chartshim` has it checked")
	}
	if !showsHooks && !command.NoHooks && len(in.Chart.Hooks) == 0 {
		p.Warnings = append(p.Warnings, "any hooks were not checked, since Helm 3 shows a post-renderer none")
	}
	return Result{&p.Result, on.Target}, nil
}

// build goes by the stream alone where that is enough, since it takes as long again to learn the rest.
func (r Run) build(ctx context.Context, in *plan.Input, cluster *snapshot.Snapshot) (*plan.Plan, error) {
	p, err := plan.Build(*in, cluster)
	if err != nil || r.Helm == nil {
		return p, err
	}
	mayBeLifted := !in.Chart.Reencodes && !in.NoHooks && slices.ContainsFunc(p.Findings, r.Fails)
	// The cluster's CRD may be older than the one in crds/.
	mayBeOutdated := slices.ContainsFunc(p.Findings, func(f engine.Finding) bool { return f.Rule == custom.VersionName && !f.Repaired() })
	if !mayBeLifted && !mayBeOutdated && len(p.Repairs.StoredAPIs) == 0 {
		if !p.MayBeDamaged {
			return p, nil
		}
		if in.Chart.Original = string(r.Helm.original(ctx)); in.Chart.Original != "" {
			return plan.Build(*in, cluster)
		}
	}
	if r.Helm.learn(ctx, in, p) {
		return plan.Build(*in, cluster)
	}
	in.UnseenHooks = mayBeLifted
	if p, err = plan.Build(*in, cluster); err == nil && len(p.Repairs.StoredAPIs) > 0 {
		p.Warnings = append(p.Warnings, "it was not checked whether the chart only hides what Helm deletes, since Helm could not render it again")
	}
	return p, err
}

// IsFromHelm4 reports whether Helm 4 has prepared a stream for its post-renderer.
func IsFromHelm4(stream []byte) bool {
	return bytes.Contains(stream, []byte(engine.Helm4SourceAnnotation))
}

var templatePath = regexp.MustCompile(`(?m)(?:^# Source: |` + regexp.QuoteMeta(engine.Helm4SourceAnnotation) + `["']?: ["']?)([^/\s]+)/`)

// chartOf finds the chart's name in the path of a template.
func chartOf(stream []byte) string {
	if match := templatePath.FindSubmatch(stream); match != nil {
		return string(match[1])
	}
	return ""
}
