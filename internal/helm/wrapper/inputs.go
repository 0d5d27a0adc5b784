package wrapper

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
)

// spoolInputs copies each input that can be read only once, such as `-f -` or
// `-f <(...)`, into a file: Helm runs more than once.
func (s *session) spoolInputs(ctx context.Context) error {
	for i, a := range s.line.arguments {
		var parts []string
		switch a.name {
		case "values", "set-file":
			parts = strings.Split(a.value, ",")
		case "kubeconfig", "kube-ca-file", "ca-file", "cert-file", "key-file", "keyring":
			parts = []string{a.value}
		default:
			continue
		}
		for j, part := range parts {
			path := part
			if a.name == "set-file" {
				path = part[strings.LastIndex(part, "=")+1:]
			}
			if !readsOnce(path) {
				continue
			}
			copied, err := s.spool(ctx, path)
			if err != nil {
				return fmt.Errorf("--%s: %w", a.name, err)
			}
			if a.name == "set-file" {
				copied = strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(copied)
			}
			parts[j] = strings.TrimSuffix(part, path) + copied
		}
		s.line.arguments[i] = flag(a.name, strings.Join(parts, ","))
	}
	return nil
}

func isStdin(path string) bool { return strings.TrimSpace(path) == "-" }

func readsOnce(path string) bool {
	info, err := os.Stat(path)
	// On macOS, every open of a file through /dev shares one offset.
	return isStdin(path) || err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/"))
}

func (s *session) spool(ctx context.Context, path string) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() { // a pipe may never end, and a signal must still be heard
		var err error
		data, err = s.readInput(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", err
		}
		return s.tempFile("input", data)
	}
}

func (s *session) readInput(path string) ([]byte, error) {
	limits := manifest.Limits(s.Options.Limits)
	if isStdin(path) {
		return manifest.Read("stdin", s.helm.Stdin, limits)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(path, file, limits)
}
