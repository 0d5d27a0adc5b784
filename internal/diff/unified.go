package diff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const contextLines = 3

// Unified returns the patch that turns before into after, or nothing where they
// are equal. path has forward slashes, and is relative to where it is applied.
func Unified(path string, before, after []byte) []byte {
	if bytes.Equal(before, after) {
		return nil
	}
	a, b := slices.Collect(strings.Lines(string(before))), slices.Collect(strings.Lines(string(after)))
	var patch bytes.Buffer
	// With a "diff --git" line, git would take path from the repository's root.
	fmt.Fprintf(&patch, "--- %s\n+++ %s\n", label("a/"+path), label("b/"+path))
	for edits := compare(a, b); len(edits) > 0; {
		near := 1
		for near < len(edits) && edits[near].from-edits[near-1].to <= 2*contextLines {
			near++
		}
		writeHunk(&patch, a, b, edits[:near])
		edits = edits[near:]
	}
	return patch.Bytes()
}

// Whole shows every line of two texts, each marked as in a hunk.
func Whole(before, after string) string {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var marked bytes.Buffer
	writeLines(&marked, a, b, compare(a, b), 0, len(a))
	return marked.String()
}

func writeHunk(patch *bytes.Buffer, a, b []string, edits []edit) {
	first, last := edits[0], edits[len(edits)-1]
	above, below := min(contextLines, first.from), min(contextLines, len(a)-last.to)
	fmt.Fprintf(patch, "@@ -%s +%s @@\n", span(first.from-above, last.to+below), span(first.newFrom-above, last.newTo+below))
	writeLines(patch, a, b, edits, first.from-above, last.to+below)
}

// writeLines marks the old text's lines from at to end, with the edits among them.
func writeLines(patch *bytes.Buffer, a, b []string, edits []edit, at, end int) {
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			patch.WriteByte(mark)
			patch.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				patch.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for _, e := range edits {
		write(' ', a[at:e.from])
		write('-', a[e.from:e.to])
		write('+', b[e.newFrom:e.newTo])
		at = e.to
	}
	write(' ', a[at:end])
}

// span words a range of lines. An empty one is named by the line before it.
func span(from, to int) string {
	if from == to {
		return fmt.Sprintf("%d,0", from)
	}
	return fmt.Sprintf("%d,%d", from+1, to-from)
}

// label writes a file's name as git does: C-quoted unless it is plain ASCII,
// and ended by a tab if it has a space.
func label(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '#' {
			fmt.Fprintf(&quoted, `\%03o`, c)
		} else {
			quoted.WriteByte(c)
		}
	}
	switch {
	case quoted.Len() > len(name):
		return `"` + quoted.String() + `"`
	case strings.Contains(name, " "):
		return name + "\t"
	}
	return name
}
