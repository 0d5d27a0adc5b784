package report

import "iter"

// A message is a run of clauses, with "; ", ": " or ", " between them. The first
// semicolon or colon ends what is particular to the object. What is inside quotes
// or brackets is never split, and nor is a clause, so a command can be copied.

// clauseWidth is what a line of 100 columns leaves beside its margin.
const clauseWidth = 92

// wrap returns a message's lines. Joined by blanks, they are the message.
func wrap(message string) []string {
	if len(message) <= clauseWidth {
		return []string{message}
	}
	var lines []string
	start, last := 0, 0 // the line's start, and the last place at which it could end
	endAt := func(end int) {
		lines, start = append(lines, message[start:end]), end+1
	}
	opening := true
	for end, mark := range clauseEnds(message) {
		if end-start > clauseWidth && last > start {
			endAt(last)
		}
		if last = end; mark == ';' || mark == ':' && opening {
			endAt(end)
			opening = false
		}
	}
	if len(message)-start > clauseWidth && last > start {
		endAt(last)
	}
	return append(lines, message[start:])
}

// clauseEnds yields the index of each blank that follows a clause, and the mark before it.
func clauseEnds(message string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		var quote byte
		depth := 0
		for i := 0; i < len(message)-2; i++ {
			switch c := message[i]; {
			case quote == '"' && c == '\\':
				i++
			case quote != 0:
				if c == quote {
					quote = 0
				}
			case c == '"', c == '`':
				quote = c
			case c == '(', c == '[', c == '{':
				depth++
			case c == ')', c == ']', c == '}':
				depth = max(depth-1, 0)
			case (c == ';' || c == ':' || c == ',') && depth == 0 && message[i+1] == ' ':
				if !yield(i+1, c) {
					return
				}
			}
		}
	}
}
