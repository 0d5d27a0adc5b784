package plan

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// planCRDs plans what is to happen to CRDs, and lets the rules know those that will be in effect.
func (b *builder) planCRDs() error {
	if b.Operation == action.Rollback {
		return nil
	}
	e := b.Options.Engine(b.Target)
	var files []checks.CRDFile
	var offered []crd.File
	for _, file := range b.Chart.CRDs {
		if repaired, ok := b.repairCRDs(e, file, b.Operation == action.Install && !b.ReadOnly); ok {
			files, offered = append(files, repaired), append(offered, crd.File{Name: file.Path, Text: []byte(repaired.Text)})
			b.plan.CRDs = append(b.plan.CRDs, repaired.File)
		}
	}
	if b.Chart.CRDHooks != "" {
		// Where the stream has the hooks too, its findings tell of them.
		if repaired, ok := b.repairCRDs(e, action.File{Path: "the chart's crd-install hooks", Text: b.Chart.CRDHooks}, len(b.Written.Hooks) == 0); ok {
			repaired.IsHook = true
			files = append(files, repaired)
		}
	}
	templates, err := b.templateCRDs()
	if err != nil {
		return err
	}
	b.PlanCRDs(files, templates)
	b.plan.Add(&b.CRDs.Result)

	var coming []crd.File
	for _, c := range b.CRDs.Changes {
		if c.Is(object.CRD) {
			coming = append(coming, crd.File{Name: c.Source, Text: c.Whole().JSON()})
		}
	}
	b.Options.Schemas = b.Options.Schemas.Offering(offered...).Updating(coming...)
	return b.editCRDFiles(files)
}

// repairCRDs tells of the repairs only if isSent: an upgrade sends most of those CRDs nowhere, and a post-renderer comes too late.
func (b *builder) repairCRDs(e engine.Engine, file action.File, isSent bool) (checks.CRDFile, bool) {
	result, err := b.repairFile(e, file.Path, file.Text, nil)
	if err != nil {
		b.warn(fmt.Sprintf("not repaired: %v", err))
		return checks.CRDFile{}, false
	}
	if b.recipe.matched = append(b.recipe.matched, result.Matched()...); isSent {
		b.plan.Add(result)
	}
	repaired := checks.CRDFile{File: file, Written: file.Text}
	if hasToReachHelm(result) {
		repaired.Text = string(result.Stream)
	}
	for _, patch := range result.Patches {
		repaired.Patched = append(repaired.Patched, patch.Name)
	}
	return repaired, true
}

// templateCRDs returns the CRDs of the rendered chart, in an API that the cluster serves.
func (b *builder) templateCRDs() ([]*object.Object, error) {
	objects := b.Written.Resources
	if slices.ContainsFunc(objects, func(o *object.Object) bool { return o.Is(object.CRD) && !b.Target.Serves(o.Ref.APIVersion, o.Kind) }) {
		// The other rules would go by the CRDs that are in question here.
		converted, err := b.Options.Only(apis.VersionName).Engine(b.Target).Repair(engine.Policy{}, engine.File{Name: action.StreamName, Text: []byte(b.Chart.Stream)})
		if err != nil {
			return nil, err
		}
		objects = b.ParseText(string(converted.Stream)).Resources
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !o.Is(object.CRD) }), nil
}

// editCRDFiles says what Helm's install is to find in crds/.
func (b *builder) editCRDFiles(files []checks.CRDFile) error {
	for _, file := range files {
		if b.Operation != action.Install || file.IsHook {
			continue
		}
		if len(b.CRDs.Withheld) > 0 {
			text, err := b.Parser().Rewrite(engine.File{Name: file.Path, Text: []byte(file.Text)}, func(o *object.Object) bool {
				return !o.Is(object.CRD) || !slices.Contains(b.CRDs.Withheld, o.Name)
			})
			if err != nil {
				return err
			}
			file.Text = string(text)
		}
		if file.Text != file.Written {
			b.plan.Repairs.CRDs = append(b.plan.Repairs.CRDs, action.FileRepair{Path: file.Path, Old: file.Written, New: file.Text})
		}
	}
	return nil
}

// keepAdoptedCRDs is for an uninstall, which goes by the record alone. An upgrade with plain Helm has left no mark there.
func (b *builder) keepAdoptedCRDs() error {
	for _, o := range b.Stored.Resources {
		if o.Is(object.CRD) && !o.KeptOnUninstall && !o.Listed && b.Live(o) != nil && b.Live(o).Annotation(object.AdoptedAnnotation) != "" && b.Live(o).Kept() {
			op := checks.KeepInRecord(change.BeforeHelm, o)
			op.Optional, b.CRDs.Adopted = false, append(b.CRDs.Adopted, o.Name)
			b.plan.Ops = append(b.plan.Ops, op)
		}
	}
	return nil
}
