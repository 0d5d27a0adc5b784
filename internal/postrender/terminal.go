package postrender

import (
	"io"
	"os"
	"runtime"
)

// Tell shows the user what the filter had to say, once. Helm 3 shows a post-renderer's stderr only if that fails, and Helm 4 never.
func (h *Helm) Tell(text []byte, failed bool) {
	info, err := os.Stderr.Stat()
	null, _ := os.Stat(os.DevNull)
	var to io.Writer = os.Stderr
	if err != nil || info.Mode()&os.ModeNamedPipe != 0 || os.SameFile(info, null) { // else a script has sent it somewhere
		if helms := stderrOf(h.process.Pid); helms != nil {
			to = helms
		} else if _, screen := openTerminal(); screen != nil && (!failed || h.major >= 4) {
			to = screen
		}
	}
	_, _ = to.Write(text) // there is nobody left to tell
}

// openTerminal returns nil where the process has none.
func openTerminal() (keyboard, screen *os.File) {
	in, out := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		in, out = "CONIN$", "CONOUT$"
	}
	keyboard, _ = os.OpenFile(in, os.O_RDWR, 0)
	screen, _ = os.OpenFile(out, os.O_RDWR, 0)
	return keyboard, screen
}
