package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/patches"
)

// patchFile is a patch whose text Parse has left unread.
type patchFile struct {
	index int
	dir   string
	// at is where the config names it.
	at manifest.Error
}

// ReadPatchFiles fills in the patches that Parse found given by path. read gets the
// config file's folder too, so that it can keep the path within bounds.
func (c *Config) ReadPatchFiles(read func(dir, path string) ([]byte, error)) error {
	for _, file := range c.patchFiles {
		patch := &c.Patches[file.index]
		data, err := read(file.dir, patch.Path)
		if err != nil {
			err = fmt.Errorf("cannot read %s: %w", patch.Path, safefile.Cause(err))
		} else {
			patch.Patch = string(data)
			err = patch.Validate()
		}
		if err != nil {
			file.at.Cause = "patches: " + err.Error()
			return &file.at
		}
	}
	c.patchFiles = nil
	return nil
}

func withScope(scope *patches.Scope, known fields) fields {
	known["release"], known["chart"], known["optional"] = text(&scope.Release, nil), text(&scope.Chart, nil), boolean(&scope.Optional)
	return known
}

func (r *reader) place(item *tree.Node) string { return fmt.Sprintf("%s:%d", r.name, r.line(item)) }

func targetFields(t *patches.Target) fields {
	return fields{
		"group": text(&t.Group, nil), "version": text(&t.Version, nil), "kind": text(&t.Kind, nil),
		"name": text(&t.Name, nil), "namespace": text(&t.Namespace, nil),
		"labelSelector": text(&t.LabelSelector, nil), "annotationSelector": text(&t.AnnotationSelector, nil),
	}
}

func (r *reader) patchFields(p *patches.Patch) fields {
	return withScope(&p.Scope, fields{
		"path": text(&p.Path, nil),
		"patch": func(value *tree.Node) error {
			if p.Patch = value.Text(); !value.IsString() {
				return errors.New("expected text: write `patch: |` above it")
			}
			return nil
		},
		"target": func(value *tree.Node) error {
			p.Target = &patches.Target{}
			return r.mapping(value, targetFields(p.Target))
		},
		"options": func(value *tree.Node) error {
			return r.mapping(value, fields{"allowNameChange": boolean(&p.AllowNameChange), "allowKindChange": boolean(&p.AllowKindChange)})
		},
	})
}

func (r *reader) patch(item *tree.Node) error {
	p := patches.Patch{Scope: patches.Scope{Place: r.place(item)}}
	switch err := r.mapping(item, r.patchFields(&p)); {
	case err != nil:
		return err
	case (p.Patch == "") == (p.Path == ""):
		return errors.New("an entry has either a patch or a path")
	case p.Path == "":
		r.config.Patches = append(r.config.Patches, p)
		return p.Validate()
	case strings.Contains(p.Path, "://"):
		return errors.New("path names a file: a patch is never fetched")
	case !filepath.IsAbs(p.Path):
		p.Path = filepath.Join(r.dir, p.Path)
	}
	r.config.patchFiles = append(r.config.patchFiles, patchFile{len(r.config.Patches), r.dir, manifest.Error{File: r.name, Line: r.line(item.Get("path"))}})
	r.config.Patches = append(r.config.Patches, p)
	return nil
}

func imageFields(i *patches.Image) fields {
	return withScope(&i.Scope, fields{
		"name": text(&i.Name, nil), "newName": text(&i.NewName, nil), "newTag": text(&i.NewTag, nil),
		"tagSuffix": text(&i.TagSuffix, nil), "digest": text(&i.Digest, nil),
		"prefix": text(&i.Prefix, nil), "newPrefix": text(&i.NewPrefix, nil),
	})
}

func (r *reader) image(item *tree.Node) error {
	i := patches.Image{Scope: patches.Scope{Place: r.place(item)}}
	if err := r.mapping(item, imageFields(&i)); err != nil {
		return err
	}
	r.config.Images = append(r.config.Images, i)
	return i.Validate()
}
