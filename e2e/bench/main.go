//go:build unix

// Bench runs chartshim beside other tools, and prints each cost as a ratio
// against the project's goal for it. It fails where a goal is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
)

const (
	megabyte = 1_000_000
	mebibyte = 1 << 20
)

// row is one figure, with the value that it must reach and the one to aim for.
type row struct {
	measure          string
	value, must, aim float64
}

func (r row) reaches(goal float64) bool {
	if r.aim > r.must {
		return r.value >= goal
	}
	return r.must == 0 || r.value <= goal
}

func (r row) String() string {
	verdict := "MISSED"
	switch {
	case r.must == 0:
		return fmt.Sprintf("%s\t%.2f\t\t\t\n", r.measure, r.value)
	case r.reaches(r.aim):
		verdict = "aim met"
	case r.reaches(r.must):
		verdict = "met"
	}
	return fmt.Sprintf("%s\t%.2f\t%.4g\t%.4g\t%s\n", r.measure, r.value, r.must, r.aim, verdict)
}

func main() {
	b := new(bench)
	flag.StringVar(&b.root, "root", "..", "the repository")
	flag.StringVar(&b.streamFolder, "streams", "", "a folder of rendered streams, in place of generated ones")
	flag.StringVar(&b.chart, "chart", "", "a large chart, in place of a generated one")
	flag.StringVar(&b.baseline, "baseline", "", "the commit whose filter this one must beat")
	only := flag.String("only", "", "measure only one part: streams, list, flow, crds, converters, template, upgrade, cluster, scan or size")
	flag.Parse()
	log.SetFlags(0)
	b.work = filepath.Join(b.root, "bin", "bench")
	b.chartshim = filepath.Join(b.work, "chartshim")

	var rows []row
	for _, part := range []struct {
		name    string
		measure func() []row
	}{
		{"streams", b.largeStream}, {"list", b.largeList}, {"flow", b.flowList}, {"crds", b.crds}, {"converters", b.converters}, {"template", b.template},
		{"upgrade", b.upgrades}, {"cluster", b.manyCRDs}, {"scan", b.scan}, {"size", b.size},
	} {
		if *only == "" || *only == part.name {
			rows = append(rows, part.measure()...)
		}
	}
	if rows == nil {
		log.Fatalf("there is no part %q", *only)
	}
	tabulate(rows)
}

// tabulate prints the rows, and exits if one misses its goal.
func tabulate(rows []row) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	text, failed := "measure\tvalue\tmust\taim\t\n", false
	for _, r := range rows {
		text += r.String()
		failed = failed || !r.reaches(r.must)
	}
	must(table.Write([]byte(text)))
	check(table.Flush())
	if failed {
		os.Exit(1)
	}
}

func (b *bench) filter(input string) command {
	return command{args: []string{b.chartshim, "--kube-version", "1.34"}, stdin: input}
}

func (b *bench) yq(input string) command {
	return command{args: []string{b.tool("yq", "yq"), "."}, stdin: input}
}

func (b *bench) largeStream() []row {
	texts := b.streams()
	large, tenth := b.repeat("large.yaml", 20*megabyte, texts), b.repeat("tenth.yaml", 2*megabyte, texts)
	costs := b.compare(3, b.filter(large), b.yq(large), b.filter(tenth))
	rows := []row{
		{"20 MB of streams: times less CPU than yq", costs[1].cpu / costs[0].cpu, 4.5, 10},
		{"20 MB of streams, from a pipe: peak memory, MiB", costs[0].peak / mebibyte, 90, costs[1].peak / mebibyte},
		{"ten times the input: times the CPU", costs[0].cpu / costs[2].cpu, 12, 10},
	}
	if program := b.buildBaseline(); program != "" {
		old := b.filter(large)
		old.args[0] = program
		ratio := b.ratio(9, b.filter(large), old, func(c cost) float64 { return c.cpu })
		rows = append(rows, row{"20 MB of streams: times less CPU than " + b.baseline, ratio, 1.5, 2})
	}
	return rows
}

// buildBaseline returns "" where the clone lacks that commit.
func (b *bench) buildBaseline() string {
	source := filepath.Join(b.work, "baseline")
	check(os.RemoveAll(source))
	check(os.MkdirAll(source, 0o750))
	archive := filepath.Join(source, "source.tar")
	if exec.Command("git", "-C", b.root, "archive", "-o", archive, b.baseline).Run() != nil {
		log.Printf("the clone has no commit %q, so nothing is compared with it", b.baseline)
		return ""
	}
	check(exec.Command("tar", "-xf", archive, "-C", source).Run())
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", "chartshim", ".")
	build.Dir, build.Env, build.Stderr = source, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
	return filepath.Join(source, "chartshim")
}

// flowList has one document of 14 MB with as many items as that holds, and one with nearly as many as are allowed.
func (b *bench) flowList() []row {
	withArguments := func(name, item string, count int) command {
		text := fmt.Sprintf(deployment, "web", "extensions/v1beta1")
		return b.filter(b.write(name, strings.Replace(text, "args: [", "args: ["+strings.Repeat(item, count)+"8080, ", 1)))
	}
	dense := withArguments("dense.yaml", "a,", 7*megabyte)
	dense.exitCode = 2
	costs := b.compare(1, dense, withArguments("long.yaml", "--fifteen-bytes, ", 14*megabyte/17))
	return []row{
		{"a flow list of 14 MB past the limit on nodes, refused: peak memory, MiB", costs[0].peak / mebibyte, 1024, 256},
		{"a flow list of 14 MB within it, repaired: peak memory, MiB", costs[1].peak / mebibyte, 1024, 256},
	}
}

// largeList is nearly as large as a document may be.
func (b *bench) largeList() []row {
	list := b.write("list.yaml", asList(b.streams(), 15*megabyte))
	size := float64(sizeOf(list)) / mebibyte
	return []row{{"one List of 15 MB, from a pipe: peak memory, MiB", b.compare(3, b.filter(list))[0].peak / mebibyte, 64 + 10*size, 64 + 5*size}}
}

func (b *bench) crds() []row {
	texts := b.streams()
	input := b.write("crds.yaml", generateCRDs(5*megabyte), texts[:min(len(texts), 30)]...)
	costs := b.compare(3, b.filter(input), b.yq(input))
	return []row{{"5 MB, mostly v1 CRDs: times less CPU than yq", costs[1].cpu / costs[0].cpu, 10, 20}}
}

// converters always takes generated streams: both tools refuse some real ones.
func (b *bench) converters() []row {
	input := b.write("kustomize/all.yaml", "", generateStreams(150)...)
	b.write("kustomize/kustomization.yaml", "resources: [all.yaml]\n")
	costs := b.compare(3, b.filter(input),
		command{args: []string{b.tool("kustomize", "kustomize"), "build", filepath.Dir(input)}},
		command{args: []string{b.tool("kubectl", "kubectl-convert"), "--local", "--validate=false", "-f", input}})
	return []row{
		{measure: "150 small apps: times less CPU than kustomize build", value: costs[1].cpu / costs[0].cpu},
		{measure: "150 small apps: times less CPU than kubectl-convert", value: costs[2].cpu / costs[0].cpu},
	}
}

func (b *bench) template() []row {
	chart := b.chart
	if chart == "" {
		chart = b.generateChart("chart", 4)
	}
	helm := b.tool("helm3", "helm")
	template := []string{"template", "bench", chart, "--kube-version", "1.34", "--include-crds"}
	plain := command{args: append([]string{helm}, template...)}
	postRendered := b.slowdown(41, plain, command{args: append([]string{helm, "--post-renderer", b.chartshim, "--post-renderer-args=--kube-version=1.34"}, template...)})
	rendered := b.slowdown(11, plain, command{args: append([]string{b.chartshim}, template...)})
	one := b.write("one.yaml", fmt.Sprintf(deployment, "web", "extensions/v1beta1"))
	starting := b.compare(41, b.filter(one), command{args: []string{helm, "version"}})
	return []row{
		{"as post-renderer: % added to helm template's time", 100 * (postRendered - 1), 25, 10},
		{"chartshim template: share of helm template's time", rendered, 1.2, 1},
		{"one object: share of helm version's time", starting[0].wall / starting[1].wall, 0.6, 0.4},
	}
}

func (b *bench) size() []row {
	return []row{{"the stripped, static binary, MB", float64(sizeOf(b.chartshim)) / megabyte, 70, 50}}
}
