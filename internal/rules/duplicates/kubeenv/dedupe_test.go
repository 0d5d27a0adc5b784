package kubeenv

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// parse reads entries written as A=text, A<source or A?optionalSource.
func parse(list string) []Entry {
	var entries []Entry
	for _, word := range strings.Fields(list) {
		switch at := strings.IndexAny(word, "=<?"); {
		case at < 0:
			entries = append(entries, Entry{Name: word})
		case word[at] == '=':
			entries = append(entries, Entry{Name: word[:at], Value: word[at+1:]})
		default:
			entries = append(entries, Entry{Name: word[:at], Source: "@" + word[at+1:], Optional: word[at] == '?'})
		}
	}
	return entries
}

func deduped(entries []Entry, survivors []Survivor) []Entry {
	var out []Entry
	for _, s := range survivors {
		entry := entries[s.Entry]
		switch s.Edit {
		case NewValue:
			entry.Value = s.Value
		case NewSource:
			entry.Value, entry.Source = "", entries[s.Lender].Source
		case Unedited:
		}
		out = append(out, entry)
	}
	return out
}

func TestDedupe(t *testing.T) {
	long := strings.Repeat("x", 2*flatSize)
	for _, c := range []struct{ in, probe, want string }{
		{in: "A=1 B=2 A=3", want: "B=2 A=3"},
		{in: "A=1 A", want: "A="},
		{in: "A=1 B=$(A) A=2", want: "B=1 A=2"},
		{in: "A=1 B=$(A) A=1", want: "A=1 B=$(A)"},
		{in: "P=/a P=$(P):/b", want: "P=/a:/b"},
		{in: "P=$(P):/a P=$(P):/b", want: "P=$(P):/a:/b"},
		{in: "A=$ A=$(A)(B)", want: "A=$$(B)"},
		{in: "A=1 A=$$(A)", want: "A=$$(A)"},
		{in: "A=$é B=$(A) A=2", want: "B=$é A=2"},
		{in: "A=1 C=3 B=$x$(C)$(A)$$$( A=2", want: "C=3 B=$x$(C)1$$$( A=2"},
		{in: "A=ab B=$(A) X=a A=$(X)b", want: "A=ab B=$(A) X=a"},
		{in: "A<s B=$(A) A=2", want: "B<s A=2"},
		{in: "A<s C<s B=x$(A) A=2", want: "C<s B=x$(C) A=2"},
		{in: "A<s A=$(A)", want: "A<s"},
		{in: "A<s A?s", want: "A<s"},
		{in: "A?s A?s", want: "A?s"},
		{in: "A?s A=1", want: "A=1"},
		{in: "A<s B=x$(A) A<s U=1 P<t U=$(P)x", want: "A<s B=x$(A) P<t U=$(P)x"},
		{in: "A=1 B=$(A) A=1 P=/a P=$(P):/b", want: "A=1 B=$(A) P=/a:/b"},
		{in: "X=$(A) B=0 A=1 B=$(X) X=2", want: "X=2 B=$(A) A=1"},
		{in: "A=" + long + " C=$(A) B=$(A)y A=2", want: "C=" + long + " B=$(C)y A=2"},
		{in: "A=1 B=$(A) A=2", probe: "$(A)$$(B)", want: "B=1 A=2"},
	} {
		entries := parse(c.in)
		survivors, obstacle := Dedupe(entries, []string{c.probe})
		if got := deduped(entries, survivors); obstacle != nil || !slices.Equal(got, parse(c.want)) {
			t.Errorf("%s: got %v (obstacle %v), want %s", c.in, got, obstacle, c.want)
		}
	}
}

func TestObstacles(t *testing.T) {
	for _, c := range []struct {
		in, probe string
		want      Obstacle
	}{
		{in: "A=d A?s", want: Obstacle{Fallback, "A", ""}},
		{in: "A A?s", want: Obstacle{Fallback, "A", ""}},
		{in: "A?s A?t", want: Obstacle{Fallback, "A", ""}},
		{in: "A<s A=$(A)x", want: Obstacle{HiddenValue, "A", "A"}},
		{in: "A?s A=$(A)", want: Obstacle{HiddenValue, "A", "A"}},
		{in: "A?s B=$(A) A=2", want: Obstacle{HiddenValue, "B", "A"}},
		{in: "X=$(A) A=1 B=$(X) X=2", want: Obstacle{HiddenValue, "B", "X"}},
		{in: "A=1 B=$(A) A=2", probe: "test $(B)", want: Obstacle{Probed, "B", ""}},
		{in: "A=x" + strings.Repeat(" A=$(A)$(A)", 200), want: Obstacle{TooLong, "A", "A"}},
	} {
		if _, got := Dedupe(parse(c.in), []string{c.probe}); got == nil || *got != c.want {
			t.Errorf("%.40s: got %v, want %v", c.in, got, c.want)
		}
	}
}

// checkAgainstKubelet reports whether the list was deduped.
func checkAgainstKubelet(t *testing.T, entries []Entry, probe string, random *rand.Rand) bool {
	t.Helper()
	survivors, obstacle := Dedupe(entries, []string{probe})
	if obstacle != nil {
		return false
	}
	out := deduped(entries, survivors)
	names := map[string]bool{}
	for _, entry := range out {
		if names[entry.Name] {
			t.Fatalf("%v became %v, which repeats a name", entries, out)
		}
		names[entry.Name] = true
	}
	if probeCommand(probe, entries) != probeCommand(probe, out) {
		t.Fatalf("%v became %v, which changes the probe %q", entries, out, probe)
	}
	for range 8 {
		c := randomCluster(entries, random)
		want, starts := c.process(entries)
		if got, _ := c.process(out); starts && !maps.Equal(got, want) {
			t.Fatalf("%v became %v\nin %v the process sees %q, want %q", entries, out, c, got, want)
		}
	}
	if again, _ := Dedupe(out, []string{probe}); !slices.Equal(deduped(out, again), out) {
		t.Fatalf("%v became %v, which a second run changes", entries, out)
	}
	return true
}

func randomCluster(entries []Entry, random *rand.Rand) cluster {
	c := cluster{map[string]string{}, map[string]string{}, map[string]string{}}
	for _, entry := range append(parse("A B C D"), entries...) {
		if random.IntN(6) == 0 {
			c.envFrom[entry.Name] = "from-" + entry.Name + "$$$(A)"
		}
		if random.IntN(6) == 0 {
			c.services[entry.Name] = "service-" + entry.Name
		}
		if entry.Source != "" && (!entry.Optional || random.IntN(2) == 0) {
			c.keys[entry.Source] = entry.Source + "$(B)$"
		}
	}
	return c
}

func TestProcessSeesTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[random.IntN(len(choices))]
	}
	pieces := "$(A) $(B) $(C) $(D) $(A) $(B) $(Z) $$ $ $( ( ) A 1 2 é " + strings.Repeat("y", flatSize/2)
	const lists = 20_000
	repaired := 0
	for range lists {
		var list strings.Builder
		for range 2 + random.IntN(6) {
			list.WriteString(" " + pick("A B C D"))
			if random.IntN(4) == 0 {
				list.WriteString(pick("<s <t ?s ?t"))
				continue
			}
			list.WriteString("=")
			for range random.IntN(4) {
				list.WriteString(pick(pieces))
			}
		}
		if checkAgainstKubelet(t, parse(list.String()), pick("true true true $(A) $(B)$(C)"), random) {
			repaired++
		}
	}
	t.Logf("deduped %d of %d", repaired, lists)
	if repaired < lists*3/4 {
		t.Errorf("deduped only %d of %d lists", repaired, lists)
	}
}

func FuzzDedupe(f *testing.F) {
	f.Add("A=1 B=$(A) A=2", "$(B)", uint64(1))
	f.Add("P=$(P):/a Q?s P=$(P):$(Q) Q<t", "", uint64(2))
	f.Add("A=$ A=$(A)(B) B<s C=$(B) B=$é$(", "$$(A)", uint64(3))
	f.Fuzz(func(t *testing.T, list, probe string, seed uint64) {
		// A manifest is UTF-8. The model, like the kubelet, does blow up on references that double.
		list, probe = strings.ToValidUTF8(list, ""), strings.ToValidUTF8(probe, "")
		if strings.Count(list, "$(") > 20 {
			Dedupe(parse(list), []string{probe})
			return
		}
		checkAgainstKubelet(t, parse(list), probe, rand.New(rand.NewPCG(seed, 0)))
	})
}

// Allocated bytes stand in for time, which a busy machine would blur.
func TestLargeListsStayLinear(t *testing.T) {
	for name, c := range map[string]struct {
		word    func(i int) string
		refused bool
	}{
		"overrides":          {word: func(i int) string { return fmt.Sprintf("V%d=%d", i/2, i) }},
		"appending":          {word: func(i int) string { return fmt.Sprintf("P=$(P):/%d", i) }},
		"readers":            {word: func(i int) string { return fmt.Sprintf("A=host%d R%d=$(A)$(A)", i, i) }},
		"readers of a chain": {word: func(i int) string { return fmt.Sprintf("P=$(P):/%d R%d=$(P)", i, i) }},
		"doubling names":     {word: func(i int) string { return fmt.Sprintf("A=%d V%d=$(V%d)$(V%[3]d)", i, i+1, i) }},
		"doubling nothing":   {word: func(i int) string { return strings.Repeat("A= ", max(0, 1-i)) + "A=$(A)$(A)" }},
		"doubling one name":  {word: func(int) string { return "A=$(A)$(A)" }, refused: true},
		"fallbacks":          {word: func(i int) string { return fmt.Sprintf("A?s%d", i) }, refused: true},
	} {
		cost := func(count int) uint64 {
			var words []string
			for i := range count {
				words = append(words, c.word(i))
			}
			list := strings.Join(words, " ")
			entries := parse(list)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			survivors, obstacle := Dedupe(entries, nil)
			runtime.ReadMemStats(&after)
			if (obstacle != nil) != c.refused {
				t.Errorf("%s: obstacle %v", name, obstacle)
			}
			written := 0
			for _, s := range survivors {
				written += len(s.Value)
			}
			if written > 2*len(list) {
				t.Errorf("%s: wrote %d bytes for a list of %d", name, written, len(list))
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := cost(1_000), cost(10_000); large > 20*small {
			t.Errorf("%s: ten times the entries took %d times the memory", name, large/small)
		}
	}
}
