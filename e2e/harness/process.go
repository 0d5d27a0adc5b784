package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// Process is a program in the background.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

func start(cmd *exec.Cmd, logFolder string) (*Process, error) {
	log, err := os.CreateTemp(logFolder, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)

	process := &Process{cmd: cmd, log: log.Name(), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// For dieWithParent, the parent is this thread.
		runtime.LockOSThread()
		defer close(process.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reports the exit code
		}
	}()
	return process, <-started
}

// Output is what the program has written so far, to stdout and stderr.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal to the program alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Wait returns the exit code once there is one, or -1 after a signal.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the program and its children at once.
func (p *Process) Kill() {
	if !p.Exited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // fails only if it just ended
	}
	<-p.done
}
