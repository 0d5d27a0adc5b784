package argv

import (
	"testing"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// An edit cuts the script at its words, so they must lie in it in order.
func FuzzScript(f *testing.F) {
	f.Add(`app --a="$(echo ")")" --b=${C} 2>/dev/null # it's`)
	f.Add("cat <<-END | f `g` \\\n\tEND\n$(h '(' # )\n)")
	f.Fuzz(func(t *testing.T, script string) {
		end := 0
		for _, command := range splitScript(tree.String(script), nil) {
			for _, w := range command {
				if w.start < end || w.end <= w.start || w.end > len(script) {
					t.Fatalf("a word is from %d to %d, after one that ends at %d", w.start, w.end, end)
				}
				end = w.end
			}
		}
	})
}
