package argv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// computed stands for what only a running shell knows.
const computed = "$(?)"

// scanner splits a script into simple commands. It follows quoting, comments,
// redirections and here-documents, and evaluates nothing.
type scanner struct {
	script string
	at     int
}

func splitScript(script *tree.Node, positional []word) [][]word {
	s := &scanner{script: script.Text()}
	var commands [][]word
	var command []word
	var hereDocuments []string
	for s.skipBlanks(); s.at < len(s.script); s.skipBlanks() {
		switch c := s.script[s.at]; {
		case c == '#':
			s.skipTo("\n")
		case c == '<' || c == '>' || s.ahead("&>"):
			if delimiter, ok := s.redirection(); ok {
				hereDocuments = append(hereDocuments, delimiter)
			}
		case strings.IndexByte(";&|()\n", c) >= 0:
			s.at++
			commands, command = append(commands, command), nil
			if c == '\n' {
				s.skipHereDocuments(hereDocuments)
				hereDocuments = nil
			}
		default:
			w := word{item: script, inScript: true, start: s.at}
			w.text = s.word()
			w.end = s.at
			if raw := w.raw(); positional != nil && (raw == `"$@"` || raw == "$@" || raw == `"${@}"`) {
				command, positional = append(command, positional...), nil
			} else if isDescriptor := strings.Trim(raw, "0123456789") == "" && (s.ahead(">") || s.ahead("<")); !isDescriptor {
				command = append(command, w)
			}
		}
	}
	return append(commands, command)
}

func (s *scanner) ahead(text string) bool { return strings.HasPrefix(s.script[s.at:], text) }

func (s *scanner) skipBlanks() {
	for s.ahead(" ") || s.ahead("\t") || s.ahead("\\\n") {
		if s.ahead("\\") {
			s.at++
		}
		s.at++
	}
}

// skipTo moves to the next end, or else to the script's, and returns what it passed.
func (s *scanner) skipTo(end string) string {
	passed, _, _ := strings.Cut(s.script[s.at:], end)
	s.at += len(passed)
	return passed
}

// skipPast is skipTo for what is between two delimiters, from the first of them.
func (s *scanner) skipPast(end string) string {
	s.at++
	passed := s.skipTo(end)
	s.at = min(s.at+len(end), len(s.script))
	return passed
}

// redirection passes over one, and returns its delimiter if it opens a here-document.
func (s *scanner) redirection() (delimiter string, isHereDocument bool) {
	isHereDocument = s.ahead("<<") && !s.ahead("<<<")
	for s.at < len(s.script) && strings.IndexByte("<>&-", s.script[s.at]) >= 0 {
		s.at++
	}
	s.skipBlanks()
	return s.word(), isHereDocument
}

func (s *scanner) skipHereDocuments(delimiters []string) {
	for len(delimiters) > 0 && s.at < len(s.script) {
		if strings.TrimLeft(s.skipTo("\n"), "\t") == delimiters[0] {
			delimiters = delimiters[1:]
		}
		s.at = min(s.at+1, len(s.script))
	}
}

func (s *scanner) word() string {
	var text strings.Builder
	for quoted := false; s.at < len(s.script); {
		switch c := s.script[s.at]; {
		case !quoted && strings.IndexByte(" \t\n;&|()<>", c) >= 0:
			return text.String()
		case c == '"':
			quoted = !quoted
			s.at++
		case c == '\'' && !quoted:
			text.WriteString(s.skipPast("'"))
		case c == '`':
			s.skipPast("`")
			text.WriteString(computed)
		case c == '$':
			text.WriteString(s.expansion())
		case c == '\\' && s.at+1 < len(s.script):
			if s.script[s.at+1] != '\n' {
				text.WriteByte(s.script[s.at+1])
			}
			s.at += 2
		default:
			text.WriteByte(c)
			s.at++
		}
	}
	return text.String()
}

// expansion reads what follows a dollar sign, and returns it as $(NAME).
func (s *scanner) expansion() string {
	s.at++
	start := s.at
	var name string
	switch {
	case s.ahead("{"):
		name = s.skipPast("}")
	case s.ahead("("):
		s.skipParentheses()
		name = strings.TrimSuffix(s.script[start+1:s.at], ")")
	default:
		s.at = len(s.script) - len(strings.TrimLeftFunc(s.script[start:], inName))
		name = s.script[start:s.at]
	}
	if name == "" || strings.TrimLeftFunc(name, inName) != "" {
		return computed
	}
	return "$(" + name + ")"
}

// skipParentheses moves past the one that closes the next. One in quotes or in a comment does not count.
func (s *scanner) skipParentheses() {
	for depth := 0; s.at < len(s.script); {
		switch start := s.at; s.script[start] {
		case '(':
			depth++
			s.at++
		case ')':
			s.at++
			if depth--; depth == 0 {
				return
			}
		case '#':
			s.skipTo("\n")
		default:
			s.word()
			s.at = max(s.at, start+1)
		}
	}
}

func inName(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// editScript makes edits that are all in one script. A dropped word takes the
// blanks and continued lines before it along.
func editScript(edits []edit) {
	if len(edits) == 0 {
		return
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.word.start, b.word.start) })
	script := edits[0].word.item
	var out strings.Builder
	copied := 0
	for _, e := range edits {
		before := script.Text()[copied:e.word.start]
		if e.drop {
			for last := ""; last != before; {
				last, before = before, strings.TrimSuffix(strings.TrimRight(before, " \t"), "\\\n")
			}
			out.WriteString(before)
		} else {
			out.WriteString(before + strings.Replace(e.word.raw(), e.old, e.new, 1))
		}
		copied = e.word.end
	}
	script.SetText(out.String() + script.Text()[copied:])
}
