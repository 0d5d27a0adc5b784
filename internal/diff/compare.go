// Package diff writes unified diffs that git apply takes.
//
// The diff libraries at hand either stop searching after a hundred edits or
// take quadratic time to print them, and a repaired stream can have 100,000.
package diff

import "slices"

// edit replaces the lines [from, to) of the old text by [newFrom, newTo) of the new.
type edit struct{ from, to, newFrom, newTo int }

// point is a place in both texts.
type point struct{ x, y int }

// searchDepth is how many edits are searched at once. Up to it a diff is
// minimal; beyond, it is made of minimal pieces, which keeps the time linear.
const searchDepth = 512

// compare returns the edits that turn a into b.
func compare(a, b []string) []edit {
	var edits []edit
	for at := (point{}); at != (point{len(a), len(b)}); {
		steps, end := search(a[at.x:], b[at.y:])
		for _, step := range steps {
			step = edit{at.x + step.from, at.x + step.to, at.y + step.newFrom, at.y + step.newTo}
			if last := len(edits) - 1; last >= 0 && edits[last].to == step.from && edits[last].newTo == step.newFrom {
				edits[last].to, edits[last].newTo = step.to, step.newTo
			} else {
				edits = append(edits, step)
			}
		}
		at = point{at.x + end.x, at.y + end.y}
	}
	return edits
}

// frontier holds, for each number of insertions among len-1 edits, how far into
// the old text those edits can get. It is -1 where they would leave a text.
type frontier []int

func (f frontier) at(insertions int) point {
	deletions := len(f) - 1 - insertions
	return point{f[insertions], f[insertions] - deletions + insertions}
}

// next returns the one-line edit that gets furthest with that many insertions in all.
func (f frontier) next(insertions int, end point) (step edit, ok bool) {
	if insertions < len(f) && f[insertions] >= 0 {
		if p := f.at(insertions); p.x < end.x {
			step, ok = edit{p.x, p.x + 1, p.y, p.y}, true
		}
	}
	if insertions > 0 && f[insertions-1] >= 0 {
		if p := f.at(insertions - 1); p.y < end.y && (!ok || p.x >= step.to) {
			step, ok = edit{p.x, p.x, p.y, p.y + 1}, true
		}
	}
	return step, ok
}

// search is the greedy algorithm of Myers, "An O(ND) Difference Algorithm and
// Its Variations", cut off at searchDepth. It returns one-line edits, and the
// point that they lead to.
func search(a, b []string) ([]edit, point) {
	end := point{len(a), len(b)}
	skipEqual := func(x, y int) int {
		for x < end.x && y < end.y && a[x] == b[y] {
			x, y = x+1, y+1
		}
		return x
	}
	last := frontier{skipEqual(0, 0)}
	history := []frontier{last}
	for len(last) <= searchDepth && last.at(last.best(end)) != end {
		next := make(frontier, len(last)+1)
		for insertions := range next {
			next[insertions] = -1
			if step, ok := last.next(insertions, end); ok {
				next[insertions] = skipEqual(step.to, step.newTo)
			}
		}
		last, history = next, append(history, next)
	}

	var steps []edit
	insertions := last.best(end)
	reached := last.at(insertions)
	for _, earlier := range slices.Backward(history[:len(history)-1]) {
		step, _ := earlier.next(insertions, end)
		steps = append(steps, step)
		insertions -= step.newTo - step.newFrom
	}
	slices.Reverse(steps)
	return steps, reached
}

// best returns the entry that has got furthest. Among equals, it is the one that
// leaves the texts nearest in length, which carries a long deletion through.
func (f frontier) best(end point) int {
	best, furthest, nearest := 0, -1, 0
	for insertions, x := range f {
		p := f.at(insertions)
		gap := (end.x - p.x) - (end.y - p.y)
		gap = max(gap, -gap)
		if x >= 0 && (p.x+p.y > furthest || p.x+p.y == furthest && gap < nearest) {
			best, furthest, nearest = insertions, p.x+p.y, gap
		}
	}
	return best
}
