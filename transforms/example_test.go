package transforms_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio"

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
	// openshift-ids
	// dead-field
	// gated-object
	// update-crds
	// replace-immutable
}

func ExampleFilter() {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		log.Fatal(err)
	}
	repairs := &transforms.Filter{Target: target}
	err = kio.Pipeline{
		Inputs: []kio.Reader{&kio.ByteReader{Reader: strings.NewReader(`apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1 # one must stay up
  selector:
    matchLabels: {app: web}
`)}},
		Filters: []kio.Filter{repairs},
		Outputs: []kio.Writer{kio.ByteWriter{Writer: os.Stdout}},
	}.Execute()
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range repairs.Result.Findings {
		fmt.Println("#", finding.Rule, finding.Outcome)
	}
	// Output:
	// apiVersion: policy/v1
	// kind: PodDisruptionBudget
	// metadata:
	//   name: web
	// spec:
	//   minAvailable: 1 # one must stay up
	//   selector:
	//     matchLabels: {app: web}
	// # api-version fixed
}
