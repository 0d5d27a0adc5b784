package manifest

import (
	"bytes"
	"encoding/binary"
)

// delta is an edit of a text. A repair changes few lines, and a copy of each repaired
// document would be much of a run's memory. It is a series of hunks, each of three
// varints and a text: so many bytes stay, so many go, and so many that follow come
// in their place. What is below the last hunk stays. nil is no edit.
type delta []byte

// lookAhead is how far below a change, in bytes, appendDelta looks for the line at which the texts meet again.
const lookAhead = 256

// appendDelta adds the edit that makes after of before. A line that it fails to find again only makes that longer.
func appendDelta(d delta, before, after []byte) delta {
	for len(before)+len(after) > 0 {
		same := commonPrefix(before, after)
		if same < max(len(before), len(after)) {
			same = lineStart(before, same)
		}
		before, after = before[same:], after[same:]
		gone, added := nextCommonLine(before, after)
		for _, count := range [...]int{same, gone, added} {
			d = binary.AppendUvarint(d, uint64(count)) //nolint:gosec // a length
		}
		d = append(d, after[:added]...)
		before, after = before[gone:], after[added:]
	}
	return d
}

// nextCommonLine returns where each text has the first line of after that is near the
// start of before, at whatever indentation.
func nextCommonLine(before, after []byte) (inBefore, inAfter int) {
	for line := range bytes.Lines(after) {
		indent := indentOf(line)
		for at := 0; at < min(len(before), lookAhead) && bytes.HasSuffix(line, newline); at = lineEnd(before, at) {
			if old := indentOf(before[at:]); bytes.HasPrefix(before[at+old:], line[indent:]) {
				return at + max(old-indent, 0), inAfter + max(indent-old, 0)
			}
		}
		inAfter += len(line)
	}
	return len(before), len(after)
}

// apply appends the edited text to out.
func (d delta) apply(out, before []byte) []byte {
	next := func() int {
		count, length := binary.Uvarint(d)
		d = d[length:]
		return int(count) //nolint:gosec // it was an int
	}
	for len(d) > 0 {
		same, gone, added := next(), next(), next()
		out = append(append(out, before[:same]...), d[:added]...)
		before, d = before[same+gone:], d[added:]
	}
	return append(out, before...)
}
