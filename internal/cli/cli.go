// Package cli is the command line: it settles the target and the options, runs
// a command, and turns its end into an exit code.
package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/chartshim/chartshim/internal/postrender"
	"github.com/chartshim/chartshim/internal/report"
)

const (
	exitFindings = 1
	exitFailure  = 2
)

// exitError ends a command with a code of its own choice. It is not a failure
// to run, so the report stays as it is. The message may be empty.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// Main runs chartshim as this process, and returns its exit code.
func Main() int {
	// A closed pipe is to be a write error, not a silent death. Unlike Ignore,
	// Notify is not inherited by the programs that we start.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p := &process{environ: os.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, host: postrender.FindHost}
	return p.run(context.Background(), p.commandLine(os.Args))
}

// run runs a command line, and returns its exit code.
func (p *process) run(ctx context.Context, args []string) int {
	p.flags, p.words = newSharedFlags(), args
	code := p.exitCode(p.dispatch(ctx, args))
	if p.atExit != nil {
		p.atExit(code)
	}
	return code
}

// exitCode tells of a command's end.
func (p *process) exitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.message != "" {
			p.printError(exit)
		}
		return exit.code
	}
	p.printError(err)
	// Helm hides stderr, so the report is the only place that can tell why.
	p.report.Errors = append(p.report.Errors, report.ErrorFrom(err))
	if !errors.Is(err, errReport) {
		if err := p.saveReport(); err != nil {
			p.printError(err)
		}
	}
	return exitFailure
}

func (p *process) dispatch(ctx context.Context, args []string) error {
	root := p.commandTree(args)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	var output bytes.Buffer                   // cobra ignores a failed write
	root.SetOut(&output)
	root.SetErr(p.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && cmd.CalledAs() == "" {
		// Cobra skips this function for the flags before a command's name.
		return root.FlagErrorFunc()(root, err)
	}
	if err != nil || output.Len() == 0 {
		return err
	}
	return p.write(output.Bytes())
}
