package exec

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
)

// SpoolInputs copies each input that can be read only once, such as `-f -` or
// `-f <(...)`, into a file: Helm runs more than once.
func (h *Helm) SpoolInputs(ctx context.Context, line Line) (Line, error) {
	line.arguments = slices.Clone(line.arguments)
	for i, a := range line.arguments {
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
			if !ReadsOnce(path) {
				continue
			}
			copied, err := h.spool(ctx, path)
			if err != nil {
				return line, fmt.Errorf("--%s: %w", a.name, err)
			}
			if a.name == "set-file" {
				copied = strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(copied)
			}
			parts[j] = strings.TrimSuffix(part, path) + copied
		}
		line.arguments[i] = Flag(a.name, strings.Join(parts, ","))
	}
	return line, nil
}

func isStdin(path string) bool { return strings.TrimSpace(path) == "-" }

// ReadsOnce reports whether one of the flags in a space-separated list names an input that Helm has used up.
func (l Line) ReadsOnce(names string) bool {
	return slices.ContainsFunc(l.Only(names), func(a Argument) bool {
		return slices.ContainsFunc(strings.FieldsFunc(a.value, func(r rune) bool { return r == ',' || r == '=' }), ReadsOnce)
	})
}

// ReadsOnce reports whether a path is stdin, a pipe or the like.
func ReadsOnce(path string) bool {
	info, err := os.Stat(path)
	// On macOS, every open of a file through /dev shares one offset.
	return isStdin(path) || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/self/") || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func (h *Helm) spool(ctx context.Context, path string) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() { // a pipe may never end, and a signal must still be heard
		var err error
		data, err = h.readInput(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", err
		}
		return h.TempFile("input", data)
	}
}

func (h *Helm) readInput(path string) ([]byte, error) {
	limits := h.Limits
	if isStdin(path) {
		return manifest.Read("stdin", h.Stdin, limits)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(path, file, limits)
}
