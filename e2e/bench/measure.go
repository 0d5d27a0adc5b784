//go:build unix

package main

import (
	"bufio"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type bench struct {
	root, work, chartshim string
	// streamFolder and chart, if set, replace the generated inputs.
	streamFolder, chart string
	// baseline is a commit.
	baseline string
}

type command struct {
	args, env []string
	// stdin is a file that is piped in, as Helm would, or "".
	stdin    string
	exitCode int
}

// cost is in seconds and bytes.
type cost struct{ wall, cpu, peak float64 }

// compare runs the commands in turns, so that a busy moment slows them alike,
// and returns the median costs of each.
func (b *bench) compare(rounds int, commands ...command) []cost {
	runs := make([][]cost, len(commands))
	for range rounds {
		for i, c := range commands {
			runs[i] = append(runs[i], b.run(c))
		}
	}
	costs := make([]cost, len(commands))
	for i, all := range runs {
		costs[i] = cost{
			wall: median(all, func(c cost) float64 { return c.wall }),
			cpu:  median(all, func(c cost) float64 { return c.cpu }),
			peak: median(all, func(c cost) float64 { return c.peak }),
		}
	}
	return costs
}

// slowdown is the ratio of two commands' times.
func (b *bench) slowdown(rounds int, peer, ours command) float64 {
	return b.ratio(rounds, peer, ours, func(c cost) float64 { return c.wall })
}

// ratio returns the median of each round's ratio of the second command's cost to the first's. It is
// steadier than the ratio of two medians, since a shared machine's speed drifts between rounds.
func (b *bench) ratio(rounds int, first, second command, part func(cost) float64) float64 {
	ratios := make([]float64, rounds)
	for i := range ratios {
		base := part(b.run(first))
		ratios[i] = part(b.run(second)) / base
	}
	slices.Sort(ratios)
	return ratios[rounds/2]
}

func median(costs []cost, part func(cost) float64) float64 {
	var values []float64
	for _, c := range costs {
		values = append(values, part(c))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (b *bench) run(c command) cost {
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Env = b.work, append([]string{"HOME=" + b.work, "PATH=" + os.Getenv("PATH")}, c.env...)
	messages := must(os.Create(filepath.Join(b.work, "stderr")))
	defer func() { check(messages.Close()) }()
	cmd.Stdout, cmd.Stderr = io.Discard, messages
	if c.stdin != "" {
		file := must(os.Open(c.stdin))
		defer func() { check(file.Close()) }()
		cmd.Stdin = bufio.NewReader(file)
	}
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != c.exitCode {
		log.Panicf("%s: %v: see %s", strings.Join(c.args, " "), err, messages.Name())
	}
	state := cmd.ProcessState
	result := cost{wall: time.Since(start).Seconds(), cpu: (state.UserTime() + state.SystemTime()).Seconds()}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		if result.peak = float64(usage.Maxrss); runtime.GOOS != "darwin" {
			result.peak *= 1024
		}
	}
	return result
}

// tool returns the path of a pinned program, installing it if need be.
func (b *bench) tool(name, program string) string {
	cmd := exec.Command(filepath.Join(b.root, ".ci", "tool"), name)
	cmd.Stderr = os.Stderr
	return filepath.Join(strings.TrimSpace(string(must(cmd.Output()))), program)
}

func sizeOf(path string) int64 { return must(os.Stat(path)).Size() }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
