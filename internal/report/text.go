package report

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

// style is an ANSI style.
type style string

const bold, red, green, yellow, cyan style = "1", "31", "32", "33", "36"

// Colour says whether text is to have styles.
type Colour bool

func (c Colour) paint(with style, text string) string {
	if !c || with == "" {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

// ShowDiff makes a patch fit for a terminal, and unfit for git apply.
func ShowDiff(patch []byte, colour Colour) []byte {
	styles := map[byte]style{'-': red, '+': green, '@': cyan}
	plain := strings.NewReplacer("\t", "    ", "\r", "", "\n", "", "\x00", "")
	var shown strings.Builder
	for line := range strings.Lines(string(patch)) {
		shown.WriteString(colour.paint(styles[line[0]], Escape(plain.Replace(line))) + "\n")
	}
	return []byte(shown.String())
}

// hidesSource reports whether File cannot name the finding's template.
func (f Finding) hidesSource() bool {
	inRelease := f.Release != "" && f.File != "" && path.Base(filepath.ToSlash(f.File)) != path.Base(f.Source)
	return f.Source != "" && (inRelease || strings.HasSuffix(f.File, "Chart.yaml") || strings.HasSuffix(f.File, ".tgz"))
}

// told is all that a finding says, for a format that shows its place and its rule.
func (f Finding) told() string {
	text := f.object() + f.outcome() + ": " + f.Message
	if f.hidesSource() {
		text += " (in " + f.Source + ")"
	}
	if f.Release != "" {
		text = "release " + f.label() + ": " + text
	}
	if f.File == "" {
		text = f.where() + ": " + text
	}
	return Escape(text)
}

// severity grades an outcome as "error", "warning" or, once its repair is
// written, "note". A fixed finding is a fault until then. What is no fault, or is
// accepted, is a note.
func (f Finding) severity() string {
	switch {
	case f.Accepted, f.Outcome == engine.Advised, f.Outcome == engine.Patched:
		return "note"
	case f.Outcome == engine.Unfixed:
		return "error"
	case f.Outcome == engine.Fixed && f.Written:
		return "note"
	}
	return "warning"
}
