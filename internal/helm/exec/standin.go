package exec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// LinkName is the name under which chartshim takes Helm's own command line.
const LinkName = "chartshim-helm"

// These tell a chartshim that stands in for Helm where the real one is, where to
// tell what it finds, and whether it may ask the cluster.
const (
	realHelmVariable = "HELM_CHARTSHIM_REAL"
	logVariable      = "HELM_CHARTSHIM_LOG"
	onlineVariable   = "HELM_CHARTSHIM_ONLINE"
)

// StandIn has a plugin of Helm's later runs call chartshim in place of Helm. Helm hands a plugin
// the name that it was started under. told returns what those calls wrote to stderr, which a plugin hides.
func (h *Helm) StandIn(online bool) (told func() []byte, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := h.TempFile("log", nil)
	if err != nil {
		return nil, err
	}
	h.name = filepath.Join(filepath.Dir(log), LinkName+filepath.Ext(self))
	if symlinkErr := os.Symlink(self, h.name); symlinkErr != nil { // Windows may not allow that
		if err := os.Link(self, h.name); err != nil {
			return nil, fmt.Errorf("put chartshim in Helm's place: %w", errors.Join(symlinkErr, err))
		}
	}
	h.setenv(realHelmVariable, h.path)
	h.setenv(logVariable, log)
	h.setenv(onlineVariable, strconv.FormatBool(online))
	return func() []byte {
		text, _ := os.ReadFile(log) // the folder is this run's own
		return text
	}, nil
}

// StandsIn reports whether a plugin has called this process in place of Helm, and may ask the cluster.
func (p Process) StandsIn() bool { return p.Getenv(onlineVariable) == "true" }

// StandInLog is the file in which a process that a plugin called tells what it finds, or empty.
func (p Process) StandInLog() string { return p.Getenv(logVariable) }
