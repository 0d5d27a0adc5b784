package render_test

import (
	"context"
	"fmt"
	"log"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/render"
	"github.com/chartshim/chartshim/transforms"
)

// The chart asks whether policy/v1 has a PodDisruptionBudget, and requires
// Kubernetes ">=1.20.0". `helm template` would answer no to the first.
func ExampleChart() {
	target, err := capabilities.ForVersion("v1.34.3-eks-a5565ad")
	if err != nil {
		log.Fatal(err)
	}
	rendered, err := render.Chart(context.Background(), "testdata/web", target, render.Options{
		ReleaseName: "shop",
		Values:      render.Values{Set: []string{"minAvailable=2"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", rendered.Stream)
	// Output:
	// ---
	// # Source: web/templates/budget.yaml
	// apiVersion: policy/v1
	// kind: PodDisruptionBudget
	// metadata:
	//   name: shop
	// spec:
	//   minAvailable: 2
}

// Rendering and then repairing is what `chartshim template` does.
func ExampleChart_repair() {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		log.Fatal(err)
	}
	rendered, err := render.Chart(context.Background(), "testdata/web", target, render.Options{
		Values: render.Values{YAML: []byte("labels: {app: web}")},
	})
	if err != nil {
		log.Fatal(err)
	}
	repaired, err := transforms.Apply(rendered.Stream, target, transforms.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range repaired.Findings {
		fmt.Println(finding.Source, finding.Rule)
	}
	// Output: web/templates/settings.yaml duplicate-key
}
