package template

import (
	"log"
	"strings"
)

// RelayHelmLog turns what Helm's SDK logs into our warnings, until the function
// that it returns is called.
func RelayHelmLog(warn func(string)) (stop func()) {
	writer, flags := log.Writer(), log.Flags()
	log.SetOutput(helmLog(warn))
	log.SetFlags(0)
	return func() {
		log.SetOutput(writer)
		log.SetFlags(flags)
	}
}

type helmLog func(string)

func (warn helmLog) Write(entry []byte) (int, error) {
	message := strings.TrimSpace(string(entry))
	// Where a table and a scalar collide, Helm ends with the value in brackets.
	if strings.Contains(message, "table") {
		message, _, _ = strings.Cut(message, " (")
	}
	for _, level := range []string{"warning: ", "Warning: ", "WARN "} {
		message = strings.TrimPrefix(message, level)
	}
	warn(message)
	return len(entry), nil
}
