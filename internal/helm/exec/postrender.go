package exec

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	osexec "os/exec"
	"strings"
	"sync"
	"time"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/manifest"
)

// The post-renderer that Helm is given is chartshim again, which only hands the
// stream back to the wrapper: that has the target, the options and the user's
// stderr. The flag's value is a private file with the address and a token.
const callbackFlag = "--chartshim-callback="

// Filter is a post-renderer.
type Filter func(stream []byte) ([]byte, error)

// IsCallback reports whether Helm started this process as its post-renderer.
func IsCallback(args []string) bool {
	return len(args) > 0 && strings.HasPrefix(args[len(args)-1], callbackFlag)
}

// CallBack is the post-renderer's side.
func CallBack(args []string, process Process) error {
	file := strings.TrimPrefix(args[len(args)-1], callbackFlag)
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	address, token, _ := strings.Cut(string(text), " ")
	request, err := http.NewRequest(http.MethodPost, "http://"+address, process.Stdin)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", token)
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the wrapper has gone: %w", err)
	}
	defer response.Body.Close()
	stream, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.New("the wrapper stopped the run")
	}
	_, err = process.Stdout.Write(stream)
	return err
}

// PostRendered calls run with a line whose post-renderer is the user's own, if
// any, and then ours. An error from either is returned in place of Helm's.
func (h *Helm) PostRendered(ctx context.Context, line Line, ours Filter, run func(Line) error) error {
	theirs, err := h.userPostRenderer(ctx, line)
	if err != nil {
		return err
	}
	callback := &callback{token: rand.Text(), limits: h.Limits, filters: []Filter{theirs, ours}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: callback, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // ends at Close
	defer server.Close()

	file, err := h.TempFile("callback", []byte(listener.Addr().String()+" "+callback.token))
	if err != nil {
		return err
	}
	renderer, err := os.Executable()
	if err != nil {
		return err
	}
	if h.Major >= 4 {
		defer func(environ []string) { h.Environ = environ }(h.Environ)
		if renderer, err = h.lendPlugin(ctx, renderer); err != nil {
			return err
		}
	}
	err = run(line.Without("post-renderer post-renderer-args").With(
		Flag("post-renderer", renderer), Flag("post-renderer-args", "helm"), Flag("post-renderer-args", callbackFlag+file)))
	callback.mutex.Lock()
	defer callback.mutex.Unlock()
	if callback.err != nil {
		return callback.err
	}
	return err
}

// callback is the wrapper's side.
type callback struct {
	token   string
	limits  manifest.Limits
	filters []Filter

	mutex sync.Mutex
	err   error
}

func (c *callback) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte(c.token)) != 1 {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	stream, err := manifest.Read(action.StreamName, request.Body, c.limits)
	for i := 0; i < len(c.filters) && err == nil; i++ {
		stream, err = c.filters[i](stream)
	}
	if err != nil {
		c.err = err
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	// With the length, a stream that is cut short cannot pass for a whole one.
	w.Header().Set("Content-Length", fmt.Sprint(len(stream)))
	_, _ = w.Write(stream) // the other side tells of a failure
}

// userPostRenderer returns the line's own post-renderer, since Helm takes only one.
func (h *Helm) userPostRenderer(ctx context.Context, line Line) (Filter, error) {
	name := line.Value("post-renderer", "")
	if name == "" {
		return func(stream []byte) ([]byte, error) { return stream, nil }, nil
	}
	words, environ := []string{name}, h.userEnviron
	if h.Major >= 4 {
		var err error
		if words, environ, err = h.pluginCommand(ctx, name); err != nil {
			return nil, err
		}
	}
	words = append(words, line.Values("post-renderer-args")...)
	return func(stream []byte) ([]byte, error) {
		var stderr bytes.Buffer
		command := osexec.CommandContext(ctx, words[0], words[1:]...)
		command.Env, command.Stdin, command.Stderr = environ, bytes.NewReader(stream), &stderr
		output, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("post-renderer %s: %w\n%s", name, err, bytes.TrimSpace(stderr.Bytes()))
		}
		if len(bytes.TrimSpace(output)) == 0 && len(bytes.TrimSpace(stream)) > 0 {
			return nil, fmt.Errorf("post-renderer %s printed nothing, which would empty the release", name)
		}
		return output, nil
	}, nil
}
