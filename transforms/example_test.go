package transforms_test

import (
	"fmt"
	"log"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/transforms"
)

func ExampleApply() {
	target, err := capabilities.ForVersion("v1.27.3-eks-a5565ad")
	if err != nil {
		log.Fatal(err)
	}
	result, err := transforms.Apply([]byte(`apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1 # one must stay up
  selector:
    matchLabels: {app: web}
`), target, transforms.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range result.Findings {
		fmt.Println("#", finding.Rule, finding.Outcome)
	}
	fmt.Print(string(result.Stream))
	// Output:
	// # api-version fixed
	// apiVersion: policy/v1
	// kind: PodDisruptionBudget
	// metadata:
	//   name: web
	// spec:
	//   minAvailable: 1 # one must stay up
	//   selector:
	//     matchLabels: {app: web}
}

func ExampleRules() {
	for _, rule := range transforms.Rules() {
		if rule.OptIn {
			fmt.Println(rule.Name)
		}
	}
	// Output:
	// undeclared-field
	// dead-field
	// gated-object
	// replace-immutable
	// update-crds
}
