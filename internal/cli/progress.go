package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// progress is a line at the end of a terminal, shown only once a run has lasted.
type progress struct {
	process *process
	start   time.Time

	mutex sync.Mutex
	timer *time.Timer
	width int
}

func (p *process) newProgress() *progress {
	return &progress{process: p, start: time.Now().Add(time.Second)}
}

func (m *progress) count(done, total int) { m.step(fmt.Sprintf("checking %d of %d", done+1, total)) }

// step says what the run is at.
func (m *progress) step(line string) {
	if !isTerminal(m.process.stderr) {
		return
	}
	m.clear()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(m.start), func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.timer == timer {
			m.process.tell(line + "\r")
			m.width = len(line)
		}
	})
	m.timer = timer
}

func (m *progress) clear() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.width > 0 {
		m.process.tell(strings.Repeat(" ", m.width) + "\r")
	}
	m.timer, m.width = nil, 0
}
