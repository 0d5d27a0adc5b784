package capabilities_test

import (
	"fmt"
	"log"

	"github.com/chartshim/chartshim/capabilities"
)

func ExampleForVersion() {
	target, err := capabilities.ForVersion("v1.27.3-eks-a5565ad")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.KubeVersion(), target.Vendor(), target.Minor())
	fmt.Println(target.Serves("policy/v1beta1", "PodDisruptionBudget"), target.Serves("policy/v1", "PodDisruptionBudget"))
	// Output:
	// v1.27.3+build-eks-a5565ad eks 27
	// false true
}

// A recorded cluster serves only what its file lists.
func ExampleParse() {
	target, err := capabilities.Parse("prod.yaml", []byte(`
apiVersion: chartshim/v1
kind: Capabilities
kubeVersion: "1.30"
apiVersions: [apps/v1/Deployment]
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", target.WithAPIVersions("example.com/v1/Widget").Marshal())
	// Output:
	// apiVersion: chartshim/v1
	// kind: Capabilities
	// kubeVersion: v1.30.0
	// apiVersions:
	//   - apps/v1
	//   - apps/v1/Deployment
	//   - example.com/v1
	//   - example.com/v1/Widget
}
