package object

import (
	"bytes"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// The field managers that are not another program's.
const (
	// HelmManager is the one that both Helms write as.
	HelmManager = "helm"
	// BeforeFirstApply is the one that a server makes up for an object whose field sets it has lost.
	BeforeFirstApply = "before-first-apply"
	// OwnManager holds what chartshim sets, and Helm must not prune.
	OwnManager = "chartshim"
)

// Manager is an entry of managedFields.
type Manager struct{ Entry *tree.Node }

// Managers returns the entries of managedFields.
func (l *Live) Managers() []Manager {
	var managers []Manager
	for _, entry := range l.Root.Get("metadata", "managedFields").Items() {
		managers = append(managers, Manager{entry})
	}
	return managers
}

// Name is the manager's own.
func (m Manager) Name() string { return m.Entry.Get("manager").Text() }

// Subresource is the one that it wrote through, or empty.
func (m Manager) Subresource() string { return m.Entry.Get("subresource").Text() }

// Applied reports whether it wrote by server-side apply.
func (m Manager) Applied() bool { return m.Entry.Get("operation").Text() == "Apply" }

// IsHelm reports whether it is Helm, by whichever operation.
func (m Manager) IsHelm() bool { return m.Name() == HelmManager }

// IsHelmsApply reports whether it is Helm's server-side apply.
func (m Manager) IsHelmsApply() bool { return m.IsHelm() && m.Applied() }

// IsMadeUp reports whether it is BeforeFirstApply.
func (m Manager) IsMadeUp() bool { return m.Name() == BeforeFirstApply }

// IsController reports whether it is Kubernetes' own controllers, which only note what they have done.
func (m Manager) IsController() bool {
	return m.Name() == "kube-controller-manager" || m.Name() == "k3s"
}

// IsOther reports whether it is neither Helm nor made up.
func (m Manager) IsOther() bool { return !m.IsHelm() && !m.IsMadeUp() }

// Fields returns what it owns. An entry that cannot be read owns nothing.
func (m Manager) Fields() *fieldpath.Set {
	set := fieldpath.NewSet()
	if set.FromJSON(bytes.NewReader(m.Entry.Get("fieldsV1").JSON())) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// WithFields returns a copy that owns other fields.
func (m Manager) WithFields(set *fieldpath.Set) Manager {
	text, _ := set.ToJSON() // it writes to memory
	fields, err := manifest.Open("a field set", text)
	if err != nil {
		return m
	}
	entry := m.Entry.Clone()
	entry.Set("fieldsV1", fields.Root)
	return Manager{entry}
}

// Without returns a copy that lacks some fields, and all below them.
func (m Manager) Without(paths ...fieldpath.Path) Manager {
	return m.WithFields(m.Fields().RecursiveDifference(fieldpath.NewSet(paths...)))
}

// Owns reports whether it owns a field, or any below it.
func (m Manager) Owns(path fieldpath.Path) bool {
	set := m.Fields()
	return !set.RecursiveDifference(fieldpath.NewSet(path)).Equals(set)
}

// ManagersPatch is the merge patch that gives an object other managers.
func ManagersPatch(managers []Manager) *tree.Node {
	entries := tree.List()
	for _, manager := range managers {
		entries.Append(manager.Entry)
	}
	if len(managers) == 0 {
		entries.Append(tree.Map()) // an empty list would mean no change
	}
	return tree.Map(tree.F("metadata", tree.Map(tree.F("managedFields", entries))))
}
