package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	mebibyte             = 1 << 20
	defaultDocumentBytes = 16 * mebibyte
	// roomyBytes holds most piped streams whole, so that they are not copied. What
	// they leave of it is never touched, and takes no memory.
	roomyBytes = 24 * mebibyte
)

// Limits bound what a stream may cost. A zero field takes its default.
type Limits struct {
	StreamBytes, DocumentBytes int
	// Depth is how deep a document may nest.
	Depth int
	// AliasNodes is how many nodes a document's aliases may expand to. The
	// whole stream's may expand to as many, and further in line with its size.
	AliasNodes int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		StreamBytes:   cmp.Or(l.StreamBytes, 256*mebibyte),
		DocumentBytes: cmp.Or(l.DocumentBytes, defaultDocumentBytes),
		Depth:         cmp.Or(l.Depth, 1000),
		AliasNodes:    cmp.Or(l.AliasNodes, 250_000),
	}
}

// Read reads a whole stream, and stops as soon as it passes the limit.
func Read(name string, r io.Reader, limits Limits) ([]byte, error) {
	limits = limits.withDefaults()
	next := 32 << 10
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > int64(limits.StreamBytes) {
				return nil, streamTooLarge(name, limits)
			}
			next = int(info.Size()) + 1
		}
	}
	roomy := min(roomyBytes-1, limits.StreamBytes) + 1
	// Chunks, since a buffer that doubles would hold an endless stream three times over.
	var chunks [][]byte
	for total := 0; ; next = mebibyte {
		chunk, err := fill(r, make([]byte, 0, next))
		if err == nil && chunks == nil && len(chunk) < roomy {
			chunk, err = fill(r, append(make([]byte, 0, roomy), chunk...))
		}
		chunks = append(chunks, chunk)
		switch total += len(chunk); {
		case total > limits.StreamBytes:
			return nil, streamTooLarge(name, limits)
		case errors.Is(err, io.EOF) && len(chunks) == 1:
			return chunk, nil
		case errors.Is(err, io.EOF):
			return bytes.Join(chunks, nil), nil
		case err != nil:
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
}

// fill reads up to chunk's capacity. Unlike io.ReadFull, it leaves a reader's own io.ErrUnexpectedEOF an error.
func fill(r io.Reader, chunk []byte) (filled []byte, err error) {
	for len(chunk) < cap(chunk) && err == nil {
		var more int
		more, err = r.Read(chunk[len(chunk):cap(chunk)])
		chunk = chunk[:len(chunk)+more]
	}
	return chunk, err
}

func streamTooLarge(name string, limits Limits) error {
	return &Error{File: name, Cause: "the stream is larger than the limit of " + size(limits.StreamBytes) + "; --max-stream-size raises it"}
}

func size(n int) string {
	if n%mebibyte == 0 {
		return fmt.Sprintf("%d MiB", n/mebibyte)
	}
	return fmt.Sprintf("%d bytes", n)
}

// CheckStream refuses a stream that its caller is putting together, once its length passes the limit.
func (l Limits) CheckStream(name string, length int) error {
	if l = l.withDefaults(); length > l.StreamBytes {
		return streamTooLarge(name, l)
	}
	return nil
}
