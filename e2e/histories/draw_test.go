package histories

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A history follows from its seed alone. Nothing in it depends on how a step ends.
type history struct {
	scope
	charts []chart
	steps  []step
}

type chart map[key]manifest

// runner is what runs a step, as a user would type it.
type runner string

const (
	plain   runner = "helm"
	wrapper runner = "chartshim helm"
	posted  runner = "helm --post-renderer chartshim"
)

type step struct {
	meddles []meddle
	runner  runner
	major   int
	verb    string
	// chart is an index, for an install or upgrade. revision is a rollback's, or 0 for the previous one.
	chart, revision int
	flags           []string
	enable, accept  string
	fault           fault
}

// A fault kills chartshim at a point of harness.Killed, or fails requests for a resource.
type fault struct {
	kind     faultKind
	point    int
	resource string
}

type faultKind string

const (
	killed     faultKind = "chartshim is killed at a write"
	readFails  faultKind = "one read of chartshim's fails"
	readsFail  faultKind = "all reads of chartshim's fail"
	writeFails faultKind = "one write fails"
)

func (s step) rendersChart() bool { return s.verb == "install" || s.verb == "upgrade" }

func (s step) args() []string {
	args := []string{s.verb, "web"}
	if s.rendersChart() {
		args = append(args, fmt.Sprint("./v", s.chart))
	} else if s.revision > 0 {
		args = append(args, strconv.Itoa(s.revision))
	}
	return append(append(args, s.flags...), "--timeout=10s")
}

func (s step) env() []string {
	return strings.Fields(when(s.enable != "", "CHARTSHIM_ENABLE="+s.enable) + when(s.accept != "", " CHARTSHIM_ACCEPT="+s.accept))
}

func (s step) String() string {
	return fmt.Sprintf("%s  # Helm %d%s%s%s", strings.Join(slices.Concat(s.env(), []string{string(s.runner)}, s.args()), " "), s.major,
		when(s.fault.kind != "", "; "+string(s.fault.kind)), when(s.fault.kind == killed, fmt.Sprint(": point ", s.fault.point)), when(s.fault.resource != "", ": "+s.fault.resource))
}

type drawer struct {
	*rand.Rand
	history
	parts    []*part
	settings []settings
}

func (d *drawer) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d *drawer, from ...T) T { return from[d.IntN(len(from))] }

// draw gives the same history with and without post, but for who runs some steps.
func draw(seed uint64, post bool) history {
	d := &drawer{Rand: rand.New(rand.NewPCG(seed, 0)), history: history{scope: scope(fmt.Sprint("h", seed))}}
	for count := pick(d, 1, 2, 2, 3); len(d.parts) < count; {
		if p := pick(d, pool...); !slices.Contains(d.parts, p) {
			d.parts = append(d.parts, p)
		}
	}
	major := pick(d, 3, 4)
	for count := pick(d, 4, 4, 5, 6); len(d.steps) < count; {
		s := d.step(major, len(d.steps) == count-1)
		if d.chance(35) && post && s.runner == wrapper && s.rendersChart() && s.fault.kind != killed {
			s.runner, s.enable = posted, ""
		}
		d.steps = append(d.steps, s)
	}
	return d.history
}

func (d *drawer) step(major int, isLast bool) step {
	s := step{runner: wrapper, major: major, verb: "install"}
	if len(d.steps) == 0 {
		s.chart = d.chart(false)
		// Plain Helm cannot install a removed API, nor Helm 4 a duplicate.
		if v := d.settings[0]; d.chance(65) && v["budget"] != "v1beta1" {
			s.runner = plain
			if d.chance(30) || strings.Count(v["env"], "A") > 1 {
				s.major = 3
			}
		} else if d.chance(25) {
			s.flags = []string{atomicFlag(major)}
		}
		return s
	}
	previous := d.steps[len(d.steps)-1]
	if previous.fault.kind == killed && d.chance(70) {
		previous.fault, previous.meddles = fault{}, nil
		return previous
	}
	for _, p := range d.parts {
		if len(p.meddles) > 0 && d.chance(30+30/len(d.steps)) {
			s.meddles = append(s.meddles, pick(d, p.meddles...))
		}
	}
	switch roll := d.IntN(100); {
	case previous.verb == "uninstall":
		s.verb = pick(d, "install", "upgrade")
	case roll < 8 || isLast && roll < 30:
		s.verb = "uninstall"
	case roll < 45 && roll >= 30 && len(d.steps) > 1:
		s.verb, s.revision = "rollback", pick(d, 0, 1, 1)
	case roll < 98:
		s.verb = "upgrade"
	}
	if s.verb == "upgrade" && (previous.verb == "uninstall" || d.chance(30)) {
		s.flags = []string{"--install"}
	}
	d.flags(&s)
	if s.rendersChart() {
		cleansUp := slices.Contains(s.flags, atomicFlag(major)) || slices.Contains(s.flags, "--cleanup-on-fail")
		s.chart = d.chart(d.chance(5) || cleansUp && d.chance(50))
	}
	if !isLast && d.chance(15) {
		s.runner = plain
	} else {
		d.options(&s)
	}
	return s
}

func atomicFlag(major int) string {
	return map[int]string{3: "--atomic", 4: "--rollback-on-failure"}[major]
}

func (d *drawer) flags(s *step) {
	add := func(percent int, applies bool, flags ...string) {
		if applies && d.chance(percent) {
			s.flags = append(s.flags, flags...)
		}
	}
	changes := s.verb == "upgrade" || s.verb == "rollback"
	add(12, s.rendersChart(), atomicFlag(s.major))
	add(15, s.rendersChart(), "--take-ownership")
	add(15, changes, "--cleanup-on-fail")
	add(10, changes, "--history-max=2")
	add(8, changes && s.major == 3, "--force")
	add(35, s.verb != "uninstall" && s.major == 4, strings.Fields(pick(d, "--server-side=true", "--server-side=false", "--server-side=true --force-conflicts",
		pick(d, "--force-conflicts", "--force-replace"), "--server-side=false --force-replace", "--server-side="+pick(d, "true", "auto")))...)
	if s.verb == "install" { // its flag is a boolean
		s.flags = slices.DeleteFunc(s.flags, func(flag string) bool { return flag == "--server-side=auto" })
	}
}

// options draws what only a run of chartshim has.
func (d *drawer) options(s *step) {
	var rules []string
	for _, p := range d.parts {
		if p.rule != "" && d.chance(55) && !slices.Contains(rules, p.rule) {
			rules = append(rules, p.rule)
		}
	}
	s.enable = strings.Join(rules, ",")
	if p := pick(d, d.parts...); d.chance(12) {
		s.accept = "data-loss"
	} else if p.accept != nil && d.chance(18) {
		s.accept = "data-loss:" + pick(d, p.accept(d.scope), p.accept(d.scope), key{kindPVC, "unrelated"}).String()
	}
	kinds := []string{}
	for k := range d.charts[len(d.charts)-1] {
		kinds = append(kinds, k.Kind)
	}
	slices.Sort(kinds)
	switch roll := d.IntN(100); {
	case roll < 7:
		s.fault = fault{kind: readFails, resource: plural(pick(d, kinds...))}
	case roll < 14:
		s.fault = fault{kind: writeFails, resource: plural(pick(d, kinds...))}
	case roll < 18 && s.verb == "upgrade":
		s.fault = fault{kind: readsFail, resource: plural(pick(d, kindPVC, kindCRD, "Widget"))}
	case roll >= 75 && s.enable != "" && s.verb != "uninstall":
		s.fault = fault{kind: killed, point: pick(d, 0, 1, 1, 2, 3, 3, 4, 5)}
	}
}

// chart adds a version. It often starts from the first, since a stop may have refused the latest.
func (d *drawer) chart(fails bool) int {
	version, v := len(d.charts), settings{}
	if version == 0 {
		for _, p := range d.parts {
			for _, dial := range p.dials {
				v[dial.name] = pick(d, strings.Fields(dial.values)[:dial.first]...)
			}
		}
	} else {
		v = maps.Clone(d.settings[pick(d, 0, version-1)])
		for range pick(d, 1, 2, 2, 3) {
			dial := pick(d, pick(d, d.parts...).dials...)
			v[dial.name] = pick(d, slices.DeleteFunc(strings.Fields(dial.values), func(value string) bool { return value == v[dial.name] })...)
		}
	}
	v["version"] = strconv.Itoa(version)
	all := []manifest{configMap("web", v["version"], "")}
	for _, p := range d.parts {
		all = append(all, p.render(d.scope, v)...)
	}
	if fails {
		all = append(all, failingHook)
	}
	c := chart{}
	for _, m := range all {
		c[m.key] = m
	}
	d.charts, d.settings = append(d.charts, c), append(d.settings, v)
	return version
}

// since lists the objects that differ from an older chart, as a diff does.
func (c chart) since(old chart) (lines []string) {
	show := func(sign string, m manifest) {
		lines = append(lines, fmt.Sprintf("    %s %s%s%s {%s} %s", sign, when(m.inCRDs, "(crds/) "), when(m.hidden, "(if served) "),
			m.apiVersion+" "+m.String(), m.annotations, m.body))
	}
	for _, k := range keysOf(old, c) {
		if m, found := old[k]; found && m != c[k] {
			show("-", m)
		}
		if m, found := c[k]; found && m != old[k] {
			show("+", m)
		}
	}
	return lines
}

// keysOf returns the keys of all the sets, in order.
func keysOf[S ~map[key]V, V any](sets ...S) (keys []key) {
	for _, set := range sets {
		keys = slices.AppendSeq(keys, maps.Keys(set))
	}
	slices.SortFunc(keys, func(a, b key) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(keys)
}
