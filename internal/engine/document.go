package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// document is one document on its way through the rules. A tree takes many
// times the memory of its text, so it is kept only while a rule needs it.
type document struct {
	run     *run
	file    *file
	text    *manifest.Document
	draft   *manifest.Draft
	objects []*Object
	// edited is true where the draft holds a repair.
	edited   bool
	warnings []string
	pickedBy map[*Object][]*Rule
	// digest is of the committed text's meaning, once that was asked for.
	digest *digest
	// repeatedKeys is worked out once for all the items of a List.
	repeatedKeys map[*Object][]manifest.RepeatedKey
}

// largeDocument is the length from which a document's trees take megabytes.
const largeDocument = 64 << 10

// repair parses the document and runs the rules that look at one object.
func (d *document) repair() error {
	if len(d.text.Given()) >= largeDocument {
		d.run.large.Lock()
		defer d.run.large.Unlock()
	}
	nodes, err := d.parse()
	if err != nil {
		return err
	}
	for _, node := range nodes {
		d.objects = append(d.objects, d.newObject(node))
	}
	if d.draft.Borrows() {
		d.warn(d.draft.Root, "an alias points into an earlier document, which Kubernetes cannot read; its value was written out")
	}
	for _, o := range d.objects {
		d.checkSkips(o)
		d.runEach(o, false)
		o.ownFindings = len(o.findings)
		d.advise(o)
		d.pick(o)
	}
	if len(d.pickedBy) > 0 {
		return nil
	}
	return d.commit()
}

func (d *document) pick(o *Object) {
	delete(d.pickedBy, o)
	for i := range d.run.Rules {
		if rule := &d.run.Rules[i]; rule.Picks != nil && !o.dropped && rule.Picks(o) {
			if d.pickedBy == nil {
				d.pickedBy = map[*Object][]*Rule{}
			}
			d.pickedBy[o] = append(d.pickedBy[o], rule)
		}
	}
}

func (d *document) parse() ([]*tree.Node, error) {
	var err error
	read := d.text.Skim
	if d.run.crdBodies {
		read = d.text.Parse
	}
	if d.draft, err = read(); err != nil {
		return nil, err
	}
	d.edited = d.draft.Borrows()
	return d.draft.Objects()
}

func (d *document) runEach(o *Object, amended bool) {
	state := &opened{before: tree.NewCheckpoint(o.node)}
	defer state.before.Release()
	p := &Pass{Target: d.run.Target, run: d.run, one: state}
	for i := range d.run.Rules {
		rule := &d.run.Rules[i]
		if p.rule = rule.Name; rule.Each == nil || rule.OfInput && amended || o.dropped || p.Exempts(o) {
			continue
		}
		if state.repaired {
			state.before.Save(o.node)
		}
		state.repaired, state.collapsed = false, nil
		o.lent = false
		// Most rules pass over most kinds, and comparing the tree costs more than they do.
		if rule.Each(p, o); o.lent || state.repaired {
			state.conclude(o)
		}
	}
}

// reload brings back the tree as repair left it, by doing the same again: that
// way its nodes still have the lines and the text that they were given with.
func (d *document) reload() {
	if across := d.run.across; across != nil {
		d.run.across = nil // these edits are not that rule's
		defer func() { d.run.across = across }()
	}
	nodes, err := d.parse()
	if err != nil {
		panic(err) // the same text has been parsed before
	}
	for i, o := range d.objects {
		o.node = nodes[i]
	}
	for _, o := range d.objects {
		findings, advice, dropped := o.findings, o.advice, o.dropped
		o.APIVersion, o.findings, o.advice, o.dropped = o.givenAPIVersion, nil, nil, false
		d.runEach(o, false)
		o.findings, o.advice, o.dropped = findings, advice, dropped
	}
}

// commit writes the repairs into the text, and lets the tree go.
func (d *document) commit() error {
	if d.draft == nil {
		return nil
	}
	if d.edited {
		d.draft.RetypeList()
		if err := d.draft.Commit(); err != nil {
			return err
		}
		if d.draft.Restyled() {
			d.warn(d.draft.Root, "the repair could not be spliced into this document's YAML, so it was written anew: its meaning is kept, its comments are not")
		}
	}
	d.release()
	return nil
}

func (d *document) release() {
	d.draft.Release()
	d.draft, d.repeatedKeys, d.digest = nil, nil, nil
	for _, o := range d.objects {
		o.node = nil
	}
}

// finish writes what the rules across objects did, and takes out what was dropped.
func (d *document) finish() error {
	defer d.settleNotes()
	if len(d.objects) == 1 && !d.objects[0].listed && d.objects[0].dropped {
		d.text.Drop()
		return nil
	}
	dropped := map[*tree.Node]bool{}
	for _, o := range d.objects {
		if o.dropped {
			dropped[o.Root()] = true
		} else if o.outdatedAdvice {
			d.advise(o)
		}
	}
	if len(dropped) > 0 {
		d.draft.RemoveItems(func(item *tree.Node) bool { return dropped[item] })
		d.edited = true
	}
	return d.commit()
}

// settleNotes leaves each object with the notes that are to be told.
func (d *document) settleNotes() {
	for _, o := range d.objects {
		for i := 0; d.file.ReadOnly != nil && i < len(o.findings); i++ {
			o.findings[i].withhold(d.file.ReadOnly)
		}
		if !o.dropped {
			continue
		}
		if o.advice = nil; o.findings[len(o.findings)-1].Value().Outcome == Patched { // its faults went with it
			o.findings = slices.DeleteFunc(o.findings, func(n note) bool { return n.Value().Outcome == Unfixed && n.Value().Entry == "" })
		}
	}
}

func (d *document) newObject(node *tree.Node) *Object {
	o := &Object{
		APIVersion: node.Get("apiVersion").Text(), Kind: node.Get("kind").Text(),
		source: cmp.Or(d.file.Source, node.Get("metadata", "annotations", Helm4SourceAnnotation).Text()),
		line:   d.lineOf(node), listed: node != d.draft.Root,
		exception: noException, document: d, node: node,
	}
	o.readMetadata()
	o.givenAPIVersion, o.fromHelm4 = o.APIVersion, node.Get("metadata", "annotations", Helm4SourceAnnotation) != nil
	if o.source == "" {
		o.source = d.text.Source()
	}
	if except := d.run.policy.Except; except != nil {
		o.exception = new(except(o.Given()))
	}
	return o
}

func (o *Object) readMetadata() {
	metadata := o.node.Get("metadata")
	annotations := metadata.Get("annotations")
	o.Namespace, o.Name = metadata.Get("namespace").Text(), metadata.Get("name").Text()
	o.Hook = cmp.Or(annotations.Get(HelmHookAnnotation), annotations.Get(argoHookAnnotation)).Text()
	o.skips = SkipsOf(o.node)
}

var noException = &Exception{}

func (d *document) lineOf(n *tree.Node) int { return d.file.LinesAbove + d.draft.Line(n) }

func (d *document) warn(at *tree.Node, message string) {
	place := fmt.Sprintf("line %d", d.lineOf(at))
	if name := d.file.Name; name != "" {
		place = fmt.Sprintf("%s:%d", name, d.lineOf(at))
	}
	if warning := place + ": " + message; !slices.Contains(d.warnings[max(len(d.warnings)-1, 0):], warning) {
		d.warnings = append(d.warnings, warning)
	}
}
