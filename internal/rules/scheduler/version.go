package scheduler

import (
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

const nameTheScheduler = "give its Kubernetes release with --component kube-scheduler=VERSION"

// isSchedulerName knows the names of the upstream binary, and of its images and their mirrors.
func isSchedulerName(name string) bool {
	prefix, variant, found := strings.Cut(name, component.Scheduler)
	return found && (prefix == "" || strings.HasSuffix(prefix, "-")) &&
		slices.Contains([]string{"", "-amd64", "-arm", "-arm64", "-ppc64le", "-s390x", "-fips"}, variant)
}

func isSchedulerImage(image string) bool {
	repository, _ := component.SplitImage(image)
	return isSchedulerName(path.Base(repository))
}

// release returns the release of a container's binary, or 0. Another
// project's image counts only where its numbers are known to follow Kubernetes'.
func (s *schedulers) release(image, program string) kubescheduler.Release {
	if given := s.given; given != nil {
		return releaseOf(given)
	}
	repository, tag := component.SplitImage(image)
	version, ok := component.ParseVersion(tag)
	if !ok {
		return 0
	}
	const firstOwnScheduler = 6 // the release that let a cluster have several
	release, name := releaseOf(version), path.Base(repository)
	upstream := isSchedulerName(name) && strings.HasPrefix(name, component.Scheduler) || strings.HasPrefix(name, "hyperkube")
	named := isSchedulerName(name) || isSchedulerName(program)
	switch {
	case version.Major() == 0 && strings.Contains(repository, "scheduler-plugins"),
		version.Major() == 1 && upstream && release >= firstOwnScheduler,
		version.Major() == 1 && named && release >= lifecycle.Oldest && release <= lifecycle.Newest:
		return release
	}
	return 0
}

// releaseOf takes 0.N for 1.N, as Kubernetes' libraries and scheduler-plugins do.
func releaseOf(version *semver.Version) kubescheduler.Release {
	if version.Major() > 1 || version.Major() == 0 && version.Minor() < lifecycle.Oldest {
		return 0
	}
	return kubescheduler.Release(version.Minor())
}

// span returns the releases of those readers that a file must suit. Where one is
// unknown, the target's stands in, and doubt says why nothing may be edited.
func (s *schedulers) span(p *engine.Pass, f *schedulerFile, readers []*kubeScheduler) (span kubescheduler.Span, doubt string) {
	target := kubescheduler.Release(p.Target.Minor())
	for _, reader := range readers {
		if reader.Release == 0 {
			span, doubt = span.With(target), "the image of "+reader.workload.String()+" does not tell its scheduler's version"
		} else {
			span = span.With(reader.Release)
		}
	}
	switch given := s.given; {
	case len(readers) > 0:
		return span, doubt
	case given != nil && releaseOf(given) != 0:
		return kubescheduler.Only(releaseOf(given)), ""
	case given != nil:
		doubt = "the given version is no Kubernetes release"
	case len(f.mounters) > 0:
		doubt = f.mounters[0].String() + " mounts it, and does not tell its scheduler's version"
	case p.Partial():
		doubt = "its workload is not in this file"
	case s.stray != nil:
		doubt = "it may be the config of " + s.stray.workload.String() + ", which does not run the target's release"
	}
	return kubescheduler.Only(target), doubt
}
