package transforms

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// configFile is a program's config: a key of a ConfigMap or Secret, or a
// document of its own.
type configFile struct {
	owner *object
	// key and scalar are empty for a document of its own.
	key    string
	scalar *tree.Node
	base64 bool
	text   string

	// root is set by open, and stays nil where err says why.
	root  *tree.Node
	draft *manifest.Draft
	err   error
}

// filesHolding yields the files of a ConfigMap or Secret in which marker occurs.
func (o *object) filesHolding(marker string) iter.Seq[*configFile] {
	return func(yield func(*configFile) bool) {
		if o.apiVersion != "v1" || o.kind != "ConfigMap" && o.kind != "Secret" {
			return
		}
		plain, encoded := o.root().Get("data"), o.root().Get("binaryData")
		if o.kind == "Secret" {
			plain, encoded = o.root().Get("stringData"), o.root().Get("data")
		}
		found := map[string]bool{}
		for key, scalar := range plain.Fields() {
			if encoded != nil {
				found[key] = true
			}
			if strings.Contains(scalar.Text(), marker) && !yield(&configFile{owner: o, key: key, scalar: scalar, text: scalar.Text()}) {
				return
			}
		}
		for key, scalar := range encoded.Fields() {
			data, err := base64.StdEncoding.DecodeString(scalar.Text())
			if text := string(data); err == nil && !found[key] && strings.Contains(text, marker) &&
				!yield(&configFile{owner: o, key: key, scalar: scalar, base64: true, text: text}) {
				return
			}
		}
	}
}

func (o *object) holds(marker string) bool {
	for range o.filesHolding(marker) {
		return true
	}
	return false
}

func (f *configFile) open() {
	if f.draft, f.err = manifest.Open(f.key, []byte(f.text)); f.err == nil {
		f.root = f.draft.Root
	}
}

// save writes the edits to root back, keeping the file's comments and quoting.
func (f *configFile) save() error {
	if f.scalar == nil {
		return nil
	}
	data, err := f.draft.Bytes()
	if err != nil {
		return err
	}
	if f.text = string(data); f.base64 {
		f.scalar.SetText(base64.StdEncoding.EncodeToString(data))
	} else {
		f.scalar.SetText(f.text)
	}
	return nil
}

// report is p.report for a node of the file.
func (f *configFile) report(p *pass, outcome Outcome, at *tree.Node, message string) {
	if f.scalar != nil {
		at, message = f.scalar, f.key+": "+message
	}
	p.report(outcome, f.owner, at, message)
}

const checksumAnnotation = "chartshim/config-checksum"

// rollPods makes a workload replace its pods when files change. A chart's own
// checksum cannot: it was taken before the repair.
func rollPods(p *pass, workload *object, files []*configFile) {
	rolls := workload.kind == "Deployment" || workload.kind == "StatefulSet" || workload.kind == "DaemonSet" || workload.kind == "Rollout"
	if !rolls || p.exempts(workload) {
		return
	}
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%d:%s", len(f.text), f.text)
	}
	template := workload.root().Get("spec", "template")
	if template.Key("metadata") == nil {
		template.PutBefore("spec", tree.F("metadata", tree.Map()))
	}
	annotations := template.Ensure("metadata", "annotations")
	annotations.Set(checksumAnnotation, tree.String(fmt.Sprintf("%x", sum.Sum(nil))))
	const message = "set the pod annotation " + checksumAnnotation + ", so that running pods restart with the repaired config"
	if !slices.ContainsFunc(workload.findings, func(f Finding) bool { return f.Message == message }) {
		p.fixed(workload, nil, message)
	}
}
