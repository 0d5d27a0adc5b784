package transforms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// document is one document on its way through the rules. A tree takes many
// times the memory of its text, so it is kept only while a rule needs it.
type document struct {
	run     *run
	text    *manifest.Document
	draft   *manifest.Draft
	objects []*object
	// edited is true where the draft holds a repair.
	edited   bool
	warnings []string
	// repeatedKeys is worked out once for all the items of a List.
	repeatedKeys map[*object][]manifest.RepeatedKey
}

// repair parses the document and runs the rules that look at one object.
func (d *document) repair() error {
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
	needed := false
	for _, o := range d.objects {
		d.checkSkips(o)
		d.checkHelm4Risk(o)
		d.runEach(o)
		for i := range d.run.rules {
			if rule := &d.run.rules[i]; rule.picks != nil && !o.dropped && rule.picks(o) {
				o.pickedBy, needed = append(o.pickedBy, rule), true
			}
		}
	}
	if needed {
		return nil
	}
	return d.commit()
}

func (d *document) parse() ([]*tree.Node, error) {
	var err error
	read := d.text.Skim
	if d.run.readsCRDs {
		read = d.text.Parse
	}
	if d.draft, err = read(); err != nil {
		return nil, err
	}
	d.edited = d.draft.Borrows()
	return d.draft.Objects()
}

func (d *document) runEach(o *object) {
	var p pass
	for i := range d.run.rules {
		rule := &d.run.rules[i]
		if p = d.run.pass(rule); rule.each != nil && !o.dropped && !p.exempts(o) {
			rule.each(&p, o)
			if now := o.node.Get("apiVersion"); now.Text() != o.apiVersion {
				o.apiVersion = ownText(now)
			}
		}
	}
}

// reload brings back the tree as repair left it, by doing the same again: that
// way its nodes still have the lines and the text that they were given with.
func (d *document) reload() {
	nodes, err := d.parse()
	if err != nil {
		panic(err) // the same text has been parsed before
	}
	for i, o := range d.objects {
		o.node = nodes[i]
	}
	for _, o := range d.objects {
		findings, dropped := o.findings, o.dropped
		o.apiVersion, o.findings, o.dropped = o.givenAPIVersion, nil, false
		d.runEach(o)
		o.findings, o.dropped = findings, dropped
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
	d.draft, d.repeatedKeys = nil, nil
	for _, o := range d.objects {
		o.node = nil
	}
}

// finish writes what the rules across objects did, and takes out what was dropped.
func (d *document) finish() error {
	if len(d.objects) == 1 && !d.objects[0].listed && d.objects[0].dropped {
		d.text.Drop()
		return nil
	}
	dropped := map[*tree.Node]bool{}
	for _, o := range d.objects {
		if o.dropped {
			dropped[o.root()] = true
		}
	}
	if len(dropped) > 0 {
		d.draft.RemoveItems(func(item *tree.Node) bool { return dropped[item] })
		d.edited = true
	}
	return d.commit()
}

func (d *document) newObject(node *tree.Node) *object {
	metadata := node.Get("metadata")
	annotations := metadata.Get("annotations")
	o := &object{
		apiVersion: ownText(node.Get("apiVersion")), kind: ownText(node.Get("kind")),
		namespace: ownText(metadata.Get("namespace")), name: ownText(metadata.Get("name")),
		hook:   ownText(cmp.Or(annotations.Get(hookAnnotation), annotations.Get(argoHookAnnotation))),
		source: ownText(annotations.Get(helm4SourceAnnotation)),
		line:   d.draft.Line(node), listed: node != d.draft.Root,
		document: d, node: node,
	}
	o.givenAPIVersion = o.apiVersion
	if o.source == "" {
		o.source = d.text.Source()
	}
	o.skips = strings.FieldsFunc(ownText(annotations.Get(skipAnnotation)), func(r rune) bool { return strings.ContainsRune(", \t\n", r) })
	return o
}

// ownText is a scalar's text that does not keep its whole document in memory.
func ownText(n *tree.Node) string { return strings.Clone(n.Text()) }

func (d *document) warn(at *tree.Node, message string) {
	place := fmt.Sprintf("line %d", d.draft.Line(at))
	if name := d.run.options.Name; name != "" {
		place = fmt.Sprintf("%s:%d", name, d.draft.Line(at))
	}
	if warning := place + ": " + message; !slices.Contains(d.warnings[max(len(d.warnings)-1, 0):], warning) {
		d.warnings = append(d.warnings, warning)
	}
}
