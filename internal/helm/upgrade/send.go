package upgrade

import (
	"bytes"
	"net/http"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// These ask the server about an object the way that Helm will send it.

// asSent returns a copy of an object, with the marks that Helm gives it.
func (p *planner) asSent(o *object) *tree.Node {
	root := o.whole().Clone()
	if p.Release != "" && o.events == nil {
		markAsOf(root, p.Release, p.Namespace)
	}
	return root
}

func (p *planner) refusalOf(q Question) (*metav1.Status, error) {
	answer, err := p.ask(q)
	return answer.Refusal, err
}

// creation is how Helm makes an object that does not exist.
func (p *planner) creation(o *object, goal *tree.Node) Question {
	if p.Method == Apply && o.Name != "" {
		return p.application(o, goal, apply)
	}
	return o.dryRun(create, goal.JSON())
}

func (p *planner) application(o *object, goal *tree.Node, verb Verb) Question {
	q := o.dryRun(verb, goal.JSON())
	q.Strict = true
	return q
}

func (p *planner) askPut(o *object, goal *tree.Node, now *live) (*metav1.Status, error) {
	goal = goal.Clone()
	goal.Get("metadata").Set("resourceVersion", now.root.Get("metadata", "resourceVersion"))
	q := o.dryRun(put, goal.JSON())
	q.Strict = p.HelmMajor >= 4
	return p.refusalOf(q)
}

func (p *planner) askPatch(o *object, goal *tree.Node, now *live) (*metav1.Status, error) {
	answer, err := p.patched(o, goal, now)
	return answer.Refusal, err
}

// patched sends the difference from the stored manifest.
func (p *planner) patched(o *object, goal *tree.Node, now *live) (Answer, error) {
	sides := patchSides{apiVersion: o.apiVersion, kind: o.Kind, updated: string(goal.JSON()), now: now}
	sides.stored = sides.updated // of an object that Helm adopts
	if old := p.before.byID[o.ID]; old != nil {
		sides.stored = string(old.whole().JSON())
	}
	patch, known := p.patches[sides]
	if !known {
		patch = sides.patch()
		p.patches[sides] = patch
	}
	switch {
	case patch.failed: // the error's words would quote values
		return Answer{Refusal: &metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: cannotPatch}}, nil
	case len(patch.body) == 0 || bytes.Equal(patch.body, []byte("{}")):
		return Answer{Body: now.text}, nil
	}
	return p.ask(o.dryRun(patch.verb, patch.body))
}

// patchSides are all that Helm makes a patch of. stored and updated are JSON.
type patchSides struct {
	apiVersion, kind, stored, updated string
	now                               *live
}

type helmPatch struct {
	verb   Verb
	body   []byte
	failed bool
}

// patch compares three ways, with the live object, for a kind that client-go knows,
// and else two ways, as both Helms also do for a v1beta1 CRD.
func (s patchSides) patch() helmPatch {
	verb, body, err := mergePatch, []byte(nil), error(nil)
	if typed, unknown := scheme.Scheme.New(schema.FromAPIVersionAndKind(s.apiVersion, s.kind)); unknown != nil || s.kind == kindCRD && strings.HasSuffix(s.apiVersion, "/v1beta1") {
		body, err = jsonpatch.CreateMergePatch([]byte(s.stored), []byte(s.updated))
	} else if meta, metaErr := strategicpatch.NewPatchMetaFromStruct(typed); metaErr == nil {
		verb = strategicPatch
		body, err = strategicpatch.CreateThreeWayMergePatch([]byte(s.stored), []byte(s.updated), s.now.text, meta, true)
	}
	return helmPatch{verb: verb, body: body, failed: err != nil}
}

const cannotPatch = "Helm cannot work out a patch for it, as an entry of a list lacks its key, or a field has changed its type"
