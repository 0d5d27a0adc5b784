package scheduler

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"iter"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// configFile is a program's config: a key of a ConfigMap or Secret, or a
// document of its own.
type configFile struct {
	owner *engine.Object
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
func filesHolding(o *engine.Object, marker string) iter.Seq[*configFile] {
	return func(yield func(*configFile) bool) {
		if o.APIVersion != "v1" || o.Kind != "ConfigMap" && o.Kind != "Secret" {
			return
		}
		plain, encoded := o.Root().Get("data"), o.Root().Get("binaryData")
		if o.Kind == "Secret" {
			plain, encoded = o.Root().Get("stringData"), o.Root().Get("data")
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

func holds(o *engine.Object, marker string) bool {
	for range filesHolding(o, marker) {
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
func (f *configFile) report(p *engine.Pass, outcome engine.Outcome, at *tree.Node, message string) {
	if f.scalar != nil {
		at, message = f.scalar, f.key+": "+message
	}
	p.Report(outcome, f.owner, at, message)
}

const checksumAnnotation = "chartshim/config-checksum"

// rollPods makes a workload replace its pods when files change. A chart's own
// checksum cannot: it was taken before the repair.
func rollPods(p *engine.Pass, workload *engine.Object, files []*configFile) {
	rolls := workload.Kind == "Deployment" || workload.Kind == "StatefulSet" || workload.Kind == "DaemonSet" || workload.Kind == "Rollout"
	if !rolls || p.Exempts(workload) {
		return
	}
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%d:%s", len(f.text), f.text)
	}
	template := workload.Root().Get("spec", "template")
	if template.Key("metadata") == nil {
		template.PutBefore("spec", tree.F("metadata", tree.Map()))
	}
	annotations := template.Ensure("metadata", "annotations")
	annotations.Set(checksumAnnotation, tree.String(fmt.Sprintf("%x", sum.Sum(nil))))
	p.FixedJointly(workload, "set the pod annotation "+checksumAnnotation+", so that running pods restart with the repaired config")
}
