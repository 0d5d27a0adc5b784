package unstablevalue

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/helm/chartpath"
)

// findPins sets the likeliest value for each key to a marker, and looks where the markers come out.
func (s Source) findPins(keys []*key) {
	if s.Chart == nil {
		return
	}
	candidates := map[*key][]string{}
	for _, k := range keys {
		candidates[k] = k.candidates(s.Chart)
	}
	var tried []string
	trials := 1
	if s.Thorough {
		trials = 3
	}
	for range trials {
		var set []string
		valueOf := map[string]string{}
		for _, k := range keys {
			i := slices.IndexFunc(candidates[k], func(value string) bool { return !slices.Contains(tried, value) })
			if k.pin == "" && i >= 0 {
				marker := fmt.Sprintf("Marker%026d", len(tried)) // 32 characters, which charts often demand
				tried, valueOf[marker] = append(tried, candidates[k][i]), candidates[k][i]
				set = append(set, candidates[k][i]+"="+marker)
			}
		}
		if len(set) == 0 {
			return
		}
		stream, _ := s.Render(set) // a chart may refuse a wrong guess
		secrets := s.secretsOf(stream)
		for _, k := range keys {
			k.pin = cmp.Or(k.pin, valueOf[secrets[k.secret.ID][k.name]])
		}
	}
}

// candidates returns the chart's empty values that may be meant for the key, the likeliest first.
func (k *key) candidates(root *chart.Chart) []string {
	template, scope := chartpath.Template(root, k.secret.Source)
	scores := map[string]int{}
	offer := func(text, pattern string, bonus int, needsDefault bool) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			path := strings.Split(match[1], ".")
			if path[0] != "global" {
				path = slices.Concat(scope, path)
			}
			own := chartpath.Default(root, path)
			if score := likeness(k.name, path[len(path)-1]) + bonus; (own == "" || own == nil && !needsDefault) && score > 0 {
				scores[chartpath.Dotted(path)] = max(scores[chartpath.Dotted(path)], score)
			}
		}
	}
	const read, quoted = `\.Values\.(\w+(?:\.\w+)*)`, `"(\w+(?:\.\w+)*)"`
	chartpath.Each(root, func(c *chart.Chart) {
		for _, file := range c.Templates {
			offer(string(file.Data), read, -50, true)
		}
	})
	offer(template, read, 0, false)
	offer(template, quoted, 0, true)
	for line := range strings.Lines(template) {
		if strings.Contains(line, k.name) {
			offer(line, read, 100, false)
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(scores[b]-scores[a], len(a)-len(b), strings.Compare(a, b))
	})
}

// likeness is the share of two names that their longest common part takes, from 0 to 100.
func likeness(a, b string) int {
	plain := strings.NewReplacer("-", "", "_", "", ".", "")
	a, b = plain.Replace(strings.ToLower(a)), plain.Replace(strings.ToLower(b))
	const shortest = 3
	for size := min(len(a), len(b)); size >= shortest; size-- {
		for i := range len(a) - size + 1 {
			if strings.Contains(b, a[i:i+size]) {
				return 200 * size / (len(a) + len(b))
			}
		}
	}
	return 0
}
