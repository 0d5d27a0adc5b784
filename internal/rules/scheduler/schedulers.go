// Package scheduler holds the rules for a chart's own kube-scheduler.
package scheduler

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

// schedulers is what a stream has of kube-scheduler, with the links between it.
type schedulers struct {
	all   []*kubeScheduler
	files []*schedulerFile
	// given is the version that the user gave, or nil.
	given *semver.Version

	// byOwner finds the files of a ConfigMap or Secret, also under anyNamespace.
	byOwner map[ownerKey][]*schedulerFile
	// stray is a scheduler whose config was not found, and whose release is not the target's.
	stray *kubeScheduler
}

type ownerKey struct{ kind, namespace, name string }

const anyNamespace = "*"

// kubeScheduler is a container that runs one. Its Release is 0 where unknown.
type kubeScheduler struct {
	kubescheduler.Process
	workload *engine.Object
	podSpec  *tree.Node
	// files is the one that --config names, or else all that the pod mounts.
	files []*schedulerFile
	// named says that its program or image has kube-scheduler's name.
	named bool
	// unread says that its flags are somewhere else, such as in a script file.
	unread bool
}

// schedulerFile is a KubeSchedulerConfiguration.
type schedulerFile struct {
	*configFile
	readers []*kubeScheduler
	// mounters mount it, but show no scheduler.
	mounters []*engine.Object
	// spare says that a scheduler's pod has its object as a volume, read or not.
	spare bool
}

func pickScheduler(o *engine.Object) bool {
	return isSchedulerConfig(o) || holds(o, kubescheduler.Kind) || mentions(anyPodSpec(o), component.Scheduler, "hyperkube")
}

func isSchedulerConfig(o *engine.Object) bool {
	return o.Kind == kubescheduler.Kind && (o.Group() == "kubescheduler.config.k8s.io" || o.Group() == "componentconfig")
}

// anyPodSpec is podSpec, also for a custom resource that is shaped like a Deployment.
func anyPodSpec(o *engine.Object) *tree.Node {
	if pods.IsWorkload(o.GroupKind()) {
		return podspecs.OfWorkload(o)
	}
	return o.Root().Get("spec", "template", "spec")
}

// mentions reports whether one of words is in a container's image, command or args.
func mentions(podSpec *tree.Node, words ...string) bool {
	has := func(n *tree.Node) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(n.Text(), word) })
	}
	return podSpec != nil && slices.ContainsFunc(pods.Containers(podSpec), func(c *tree.Node) bool {
		return has(c.Get("image")) || slices.ContainsFunc(c.Get("command").Items(), has) || slices.ContainsFunc(c.Get("args").Items(), has)
	})
}

func findSchedulers(p *engine.Pass, picked []*engine.Object, given component.Versions) *schedulers {
	s := &schedulers{given: given.Of(component.Scheduler), byOwner: map[ownerKey][]*schedulerFile{}}
	for _, o := range picked {
		s.addFiles(o)
	}
	// A scheduler of another name shows only by the config that it mounts.
	var names []string
	for key := range s.byOwner {
		if key.namespace == anyNamespace {
			names = append(names, key.name)
		}
	}
	workloads := picked
	if len(names) > 0 {
		workloads = p.Objects()
	}
	const fewNames = 16 // searching for more would not be linear
	for _, o := range workloads {
		if len(names) == 0 || o.MayHold("volumes") && (len(names) > fewNames || slices.ContainsFunc(names, o.MayHold)) {
			s.addWorkload(p, o)
		}
	}
	return s
}

func (s *schedulers) addFiles(o *engine.Object) {
	if isSchedulerConfig(o) {
		s.files = append(s.files, &schedulerFile{configFile: &configFile{owner: o, root: o.Root()}})
	}
	for file := range filesHolding(o, kubescheduler.Kind) {
		if file.open(); file.err == nil && file.root.Get("kind").Text() != kubescheduler.Kind {
			continue
		}
		f := &schedulerFile{configFile: file}
		s.files = append(s.files, f)
		for _, namespace := range []string{o.Namespace, anyNamespace} {
			key := ownerKey{o.Kind, namespace, o.Name}
			s.byOwner[key] = append(s.byOwner[key], f)
		}
	}
}

// filesOf returns the files of a volume's source. Where either object leaves its
// namespace to the release, it may be the other's.
func (s *schedulers) filesOf(source volumeSource, namespace string) []*schedulerFile {
	if files := s.byOwner[ownerKey{source.kind, namespace, source.name}]; files != nil {
		return files
	}
	if namespace != "" {
		return s.byOwner[ownerKey{source.kind, "", source.name}]
	}
	files := s.byOwner[ownerKey{source.kind, anyNamespace, source.name}]
	if slices.ContainsFunc(files, func(f *schedulerFile) bool { return f.owner.Namespace != files[0].owner.Namespace }) {
		return nil
	}
	return files
}

func (s *schedulers) addWorkload(p *engine.Pass, o *engine.Object) {
	podSpec := anyPodSpec(o)
	var referred, mounted []*schedulerFile
	for _, volume := range podSpec.All("volumes[]") {
		for _, source := range volumeSources(volume) {
			for _, f := range s.filesOf(source, o.Namespace) {
				referred = append(referred, f)
				shown := slices.ContainsFunc(source.items, func(item *tree.Node) bool { return item.Get("key").Text() == f.key })
				if f.err == nil && (shown || len(source.items) == 0) {
					mounted = append(mounted, f)
				}
			}
		}
	}
	var found []*kubeScheduler
	for _, container := range pods.Containers(podSpec) {
		if k := s.recognize(o, podSpec, container, len(mounted) > 0); k != nil {
			found = append(found, k)
		}
	}
	// Beside a scheduler that is beyond doubt, what else reads its config is a sidecar.
	if slices.ContainsFunc(found, func(k *kubeScheduler) bool { return k.named }) {
		found = slices.DeleteFunc(found, func(k *kubeScheduler) bool { return !k.named })
	}
	for _, k := range found {
		s.add(p, k, mounted)
	}
	for _, f := range referred {
		f.spare = f.spare || len(found) > 0
	}
	if len(found) == 0 {
		for _, f := range mounted {
			f.mounters = append(f.mounters, o)
		}
	}
}

func (s *schedulers) add(p *engine.Pass, k *kubeScheduler, mounted []*schedulerFile) {
	k.Release = s.release(k.Container.Get("image").Text(), k.Line.Program)
	if k.files == nil {
		k.files = mounted // an init container may copy or fill in the config
	}
	takesConfig := k.Line.Flag("config") != nil || k.Line.Open
	if len(k.files) == 1 && (takesConfig || k.Line.Program == "") {
		k.Config = k.files[0].root
	} else if len(k.files) == 0 && takesConfig && int(k.Release) != p.Target.Minor() {
		s.stray = k
	}
	for _, f := range k.files {
		f.readers = append(f.readers, k)
	}
	s.all = append(s.all, k)
}

// recognize knows a scheduler by its program's name, by the config that it is
// given, or by its image.
func (s *schedulers) recognize(o *engine.Object, podSpec, container *tree.Node, mountsConfig bool) *kubeScheduler {
	isImage := isSchedulerImage(container.Get("image").Text())
	var found []*kubeScheduler
	lines := argv.Lines(container)
	for _, line := range schedulerLines(lines, isImage, mountsConfig) {
		k := &kubeScheduler{Process: kubescheduler.Process{Container: container, Line: line}, workload: o, podSpec: podSpec}
		if config := line.Flag("config").Value(); config.Known() {
			volume, inVolume := mountedAt(podSpec, container, config.Text)
			for _, source := range volumeSources(volume) {
				key := source.keyAt(inVolume)
				k.files = append(k.files, slices.DeleteFunc(slices.Clone(s.filesOf(source, o.Namespace)), func(f *schedulerFile) bool { return f.key != key })...)
			}
		}
		// In another image's script, the bare name is likelier an item of a list.
		isWord := !isImage && len(lines) > 1 && len(line.Flags) == 0 && !line.Open
		k.named = isSchedulerName(line.Program) && !isWord || line.Program == "" && isImage
		if k.named || len(k.files) > 0 && k.files[0].err == nil {
			found = append(found, k)
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	if len(found) == 0 && (!isImage || !mountsConfig) {
		return nil
	}
	line := &argv.Line{Open: true}
	if len(found) > 0 {
		line.Program = found[0].Line.Program
	}
	return &kubeScheduler{Process: kubescheduler.Process{Container: container, Line: line}, workload: o, podSpec: podSpec, unread: true}
}

// schedulerLines leaves out what only asks for a version. Where no line runs a
// scheduler itself, it looks for one behind a wrapper that argv does not know.
func schedulerLines(lines []*argv.Line, isImage, mountsConfig bool) []*argv.Line {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line *argv.Line) bool { return line.Flag("version").Value().Text == "true" })
	if slices.ContainsFunc(lines, func(line *argv.Line) bool { return line.Program == "" || isSchedulerName(line.Program) }) {
		return lines
	}
	isLong := func(f *argv.Flag) bool { return len(f.Name) > 1 }
	for i, line := range lines {
		inner := line.Wrapped(isSchedulerName)
		if inner != nil && (isImage && slices.ContainsFunc(inner.Flags, isLong) || mountsConfig && inner.Flag("config") != nil) {
			lines[i] = inner
		}
	}
	return lines
}
