package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

// nestedAliases defines a0 to aN, each ten of the one before.
func nestedAliases(levels int) string {
	text := "a0: &a0 [" + strings.Repeat("x, ", 10) + "]\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return text
}

const borrowingCRD = "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {a: *a3}\n"

func TestAliasesCountAboveASpecThatDoesNotParse(t *testing.T) {
	_, _, err := roots(t, nestedAliases(3)+strings.Repeat(borrowingCRD+"spec: [\n", 30), Limits{})
	if err == nil || !strings.HasPrefix(err.Error(), "in.yaml:113: the stream's aliases") {
		t.Errorf("got %v", err)
	}
}

func TestAliasesAreBoundedAcrossTheStream(t *testing.T) {
	largeScalar := "a: &a " + strings.Repeat("x", 100_000) + "\n"
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"anchors in each document":     {strings.Repeat("---\n"+nestedAliases(3), 30), 105},
		"borrowed anchors":             {nestedAliases(3) + strings.Repeat("---\nb: *a3\n", 30), 48},
		"borrowed by a skimmed CRD":    {nestedAliases(3) + strings.Repeat(borrowingCRD+"spec: {}\n", 30), 113},
		"a large scalar":               {largeScalar + strings.Repeat("---\nb: *a\n", 200), 355},
		"a large key":                  {largeScalar + strings.Repeat("---\n*a : b\n", 200), 355},
		"a large scalar that's merged": {"m: &m\n  " + largeScalar + strings.Repeat("---\n<<: *m\n", 200), 356},
		"indentation":                  {nestedAliases(3) + "---\nb: " + strings.Repeat("[", 900) + "*a3" + strings.Repeat("]", 900), 6},
	} {
		_, _, err := roots(t, c.text, Limits{})
		want := fmt.Sprintf("in.yaml:%d: the stream's aliases", c.line)
		if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.HasSuffix(err.Error(), "--max-alias-nodes raises it") {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
		if _, _, err := roots(t, c.text, Limits{AliasNodes: 400_000}); err != nil {
			t.Errorf("%s, with the limit raised: %v", name, err)
		}
	}
}

func TestModestAliasesPassInAStreamOfAnyLength(t *testing.T) {
	const (
		own      = "---\nlabels: &labels {app: web, tier: front, release: one, team: shop}\nselector: *labels\ntemplate: {labels: *labels}\n"
		borrowed = "---\nkind: Service\nselector: *labels\n"
	)
	// Together they expand to 27 times what one document may.
	if _, _, err := roots(t, strings.Repeat(own+borrowed, 1000), Limits{AliasNodes: 1000}); err != nil {
		t.Error(err)
	}
}

func TestTheAliasLimitDoesNotDependOnHowTheStreamIsRead(t *testing.T) {
	text := []byte(nestedAliases(1) + strings.Repeat("---\nb: *a1\n", 20) + "---\nc: no alias\n")
	for seed := range uint64(20) {
		stream, err := Split("in.yaml", text, Limits{AliasNodes: 1000})
		if err != nil {
			t.Fatal(err)
		}
		var readers sync.WaitGroup
		count := len(stream.Documents)
		for _, i := range rand.New(rand.NewPCG(seed, 5)).Perm(3 * count) {
			readers.Go(func() {
				index := i % count
				_, err := stream.Documents[index].Parse()
				if refused := index < count-1; refused != (err != nil) || refused && !strings.HasPrefix(err.Error(), "in.yaml:26: ") {
					t.Errorf("document %d: %v", index, err)
				}
			})
		}
		readers.Wait()
	}
}
