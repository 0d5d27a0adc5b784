package cli

import (
	"fmt"
	"strings"
	"time"
)

// progress is a counter on the terminal's last line, shown only once a run has lasted.
type progress struct {
	process *process
	next    time.Time
	width   int
}

func (m *progress) show(done, total int) {
	if now := time.Now(); now.After(m.next) {
		line := fmt.Sprintf("checking %d of %d", done+1, total)
		m.process.tell("\r" + line)
		m.next, m.width = now.Add(100*time.Millisecond), len(line)
	}
}

func (m *progress) clear() {
	if m.width > 0 {
		m.process.tell("\r" + strings.Repeat(" ", m.width) + "\r")
		m.width = 0
	}
}
