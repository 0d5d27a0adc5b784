package manifest

import "bytes"

// output is the text that a writer makes.
type output struct {
	out       []byte
	lineBreak string
	// line is the offset at which the last line of out starts.
	line int
	// scalar is set while out ends in a block scalar, which would take in any
	// deeper or blank line that is written next.
	scalar *openScalar
}

type openScalar struct {
	// end is the offset that followed it in the source, or -1.
	end        int
	keepsBlank bool
}

// lineBreakOf returns the line break that a text uses.
func lineBreakOf(text []byte) string {
	if bytes.HasSuffix(text[:lineEnd(text, 0)], []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// write adds text that holds no line break.
func (o *output) write(text string) { o.out = append(o.out, text...) }

func (o *output) breakLine() {
	o.write(o.lineBreak)
	o.line = len(o.out)
}

// endLine ends the last line, unless it is empty.
func (o *output) endLine() {
	if len(o.out) > o.line {
		o.breakLine()
	}
}

func (o *output) unendLine() { o.out = bytes.TrimSuffix(o.out, []byte(o.lineBreak)) }

// padTo fills the last line with spaces up to a column.
func (o *output) padTo(column int) {
	for len(o.out)-o.line < column {
		o.out = append(o.out, ' ')
	}
}

// indent is the indentation of the last line.
func (o *output) indent() int { return indentOf(o.out[o.line:]) }

// copy adds source text, with each line that it starts moved right by shift, or left.
func (o *output) copy(text []byte, shift int) {
	if shift == 0 {
		if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
			o.line = len(o.out) + last + 1
		}
		o.out = append(o.out, text...)
		return
	}
	for line := range bytes.Lines(text) {
		if len(o.out) == o.line && line[0] != '\n' && line[0] != '\r' {
			o.padTo(shift)
			line = line[min(max(-shift, 0), indentOf(line)):]
		}
		o.copy(line, 0)
	}
}

// comments adds whole lines of comments that stood at an offset of the source.
func (o *output) comments(lines []byte, at, shift, indent int) {
	if len(lines) == 0 {
		return
	}
	o.out = o.out[:o.line+len(bytes.TrimRight(o.out[o.line:], " "))] // after a dash
	o.endLine()
	if o.scalar == nil || o.scalar.end == at {
		o.copy(lines, shift)
		o.passScalar(lines, at)
		return
	}
	for line := range bytes.Lines(lines) {
		switch {
		case o.scalar == nil:
			o.copy(line, shift)
		case !isBlank(line):
			o.padTo(indent)
			o.copy(bytes.TrimLeft(line, " \t"), 0)
			o.scalar = nil
		case !o.scalar.keepsBlank:
			o.breakLine()
		}
	}
}

// passScalar notes lines that followed the open scalar in the source too. Only a comment closes it.
func (o *output) passScalar(lines []byte, at int) {
	if o.scalar != nil && isBlank(lines) {
		o.scalar.end = at + len(lines)
	} else {
		o.scalar = nil
	}
}
