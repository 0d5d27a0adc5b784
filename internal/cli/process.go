package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/postrender"
	"github.com/chartshim/chartshim/internal/report"
)

// process is one run: its surroundings, passed in so that tests need no
// binary, and what it has to report so far.
type process struct {
	// environ holds NAME=value entries, as os.Environ gives them.
	environ        []string
	stdin          io.Reader
	stdout, stderr io.Writer

	flags        *sharedFlags
	wantsVersion bool
	// reports says that the command takes --report.
	reports bool
	report  report.Report
	// reportFile, if set, is the whole path of that flag's file.
	reportFile string
	// atExit, if set, is called once all has been told.
	atExit func(code int)
	// dryRun has the findings say what would be done.
	dryRun bool
	// host finds the program that runs the filter. It is nil for none.
	host func(context.Context) postrender.Host
	// words is the command line. shares says that the report is one of several for its caller,
	// and release which this one is about.
	words   []string
	shares  bool
	release report.InRelease
}

// getenv returns a variable's value, or "".
func (p *process) getenv(name string) string {
	for _, entry := range slices.Backward(p.environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// write puts a command's output on stdout.
func (p *process) write(output []byte) error { return p.writeFrom(bytes.NewReader(output)) }

func (p *process) writeFrom(output io.WriterTo) error {
	if _, err := output.WriteTo(p.stdout); err != nil {
		return fmt.Errorf("cannot write the output: %w", safefile.Cause(err))
	}
	return nil
}

// tell writes to stderr. Where that fails, there is nobody left to tell.
func (p *process) tell(text string) { _, _ = io.WriteString(p.stderr, text) }

// warn prints each warning that is new, and keeps it for the report.
func (p *process) warn(warnings ...string) {
	for _, warning := range warnings {
		if p.report.Warn(warning) {
			p.tell("chartshim: warning: " + report.Escape(warning) + "\n")
		}
	}
}

func (p *process) printError(err error) {
	p.tell("chartshim: " + report.ErrorFrom(err).Text())
}

var errReport = errors.New("cannot write the report")

func (p *process) reportPath() string {
	if p.flags.has(flagReport) {
		return cmp.Or(p.reportFile, p.flags.report)
	}
	return cmp.Or(p.reportFile, p.getenv(variableOf(flagReport)))
}

// saveReport writes all that is known so far to the file that --report names, if any.
func (p *process) saveReport() error {
	path := p.reportPath()
	if path == "" || !p.reports {
		return nil
	}
	switch path {
	case "-", "/dev/stdout":
		return fmt.Errorf("%w to stdout, which has the output: name a file", errReport)
	case "/dev/stderr":
		p.tell(string(p.report.JSON()))
		return nil
	}
	if strings.HasPrefix(path, "--") {
		return fmt.Errorf("%w: --report needs a file, but %s follows it", errReport, path)
	}
	if holdsManifest(path) {
		return fmt.Errorf("%w %s: it holds a manifest, and --report needs a file of its own", errReport, path)
	}
	var err error
	if p.shares {
		err = p.saveSharedReport(path)
	} else {
		err = safefile.Write(path, p.report.JSON())
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", errReport, path, safefile.Cause(err))
	}
	return nil
}

// holdsManifest keeps `check --report deploy/*.yaml` from replacing the first file.
func holdsManifest(path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	data, _ := readRegularFile(path) // the start of a large file tells enough
	return bytes.Contains(data, []byte("apiVersion")) && !bytes.Contains(data, []byte(`"Report"`))
}

// isTerminal takes a reader or a writer.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// colour follows https://no-color.org.
func (p *process) colour(stream io.Writer) report.Colour {
	// A Windows console shows escapes as text, unless it is Windows Terminal or the like.
	capable := p.getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || p.getenv("WT_SESSION")+p.getenv("TERM") != "")
	return report.Colour(capable && isTerminal(stream) && p.getenv("NO_COLOR") == "")
}

// note tells of something that was done, and keeps it among the report's warnings.
func (p *process) note(text string) {
	if p.report.Warn(text) {
		p.tell("chartshim: " + report.Escape(text) + "\n")
	}
}
