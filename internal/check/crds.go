package check

import (
	"bytes"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// crdsAmong finds the CRDs of the manifest files, which are deployed with the
// rest. It reads them when the first custom resource is met.
func (c *checker) crdsAmong(inputs []input) crd.Finder {
	finders := sync.OnceValue(func() (finders []crd.Finder) {
		for _, in := range slices.Backward(inputs) {
			if use := c.usage.of(in.path); in.chart || in.path == Stdin || use == asData || use == asPatch {
				continue
			}
			if data, _ := c.read(in); bytes.Contains(data, []byte(crd.Kind)) && !c.hasPatchDirective(data) {
				finders = append(finders, crd.In(crd.File{Name: in.name(), Text: data}))
			}
		}
		return finders
	})
	return func(kind lifecycle.GroupKind) (_ *crd.Definition, failure error) {
		for _, find := range finders() {
			d, err := find(kind)
			if d != nil {
				return d, nil
			}
			if err != nil {
				failure = err
			}
		}
		return nil, failure
	}
}
