package change

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Precondition is something that a plan read, and that has to read the same just before a write. A
// resourceVersion alone would not do: controllers write an object's status all the time.
type Precondition struct {
	// Read is a get or a list.
	Read cluster.Request
	// Paths, if there are any, are all that counts of each object, besides its UID.
	Paths  []fieldpath.Path
	Digest string
}

// ManagedFields is the path of an object's field managers.
func ManagedFields() fieldpath.Path { return object.FieldPath("metadata", "managedFields") }

// Unchanged requires that an object is still as it was, or still absent for nil.
func Unchanged(ref engine.Ref, was *object.Live, paths ...fieldpath.Path) Precondition {
	p := Precondition{Read: cluster.Request{Verb: cluster.Get, Ref: ref}, Paths: paths}
	p.Digest = p.digestOf(was)
	return p
}

// NoneChanged requires that a list still has the same objects, as they were.
func NoneChanged(list cluster.Request, were []*object.Live) Precondition {
	p := Precondition{Read: list}
	p.Digest = p.digestOf(were...)
	return p
}

// HoldsFor reports whether what Read gives now is what the plan went by.
func (p Precondition) HoldsFor(now ...*object.Live) bool { return p.digestOf(now...) == p.Digest }

func (p Precondition) digestOf(lives ...*object.Live) string {
	var states []string
	for _, live := range lives {
		if live != nil {
			states = append(states, live.UID()+p.stateOf(live).Fingerprint())
		}
	}
	slices.Sort(states)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", states)))
}

func (p Precondition) stateOf(live *object.Live) *tree.Node {
	content := live.Content()
	object.ConversionWebhook(content).Delete("caBundle") // its injector may renew it at any time
	if len(p.Paths) == 0 {
		return content
	}
	var managers []string
	for _, manager := range live.Managers() {
		if manager.Subresource() != "status" && !manager.IsController() {
			managers = append(managers, manager.Name()+manager.Entry.Get("fieldsV1").Fingerprint())
		}
	}
	slices.Sort(managers)
	content.Ensure("metadata").Set("managedFields", tree.Strings(managers...))
	state := tree.List()
	for _, path := range p.Paths {
		_, value := object.NodeAt(content, path)
		state.Append(cmp.Or(value, tree.Null()))
	}
	return state
}
