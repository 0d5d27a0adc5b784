// Package config reads .chartshim.yaml. Such a file can come from anyone's
// commit, so it names no file to write and no cluster to ask.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

const (
	// FileName is the config file that is read where none is named.
	FileName = ".chartshim.yaml"

	// APIVersion is that of the format.
	APIVersion = "chartshim/v1"
	formatKind = "Config"
)

// Config is what a config file can set. A zero field was not set.
type Config struct {
	KubeVersion string
	// Capabilities is the path of a capabilities file. Parse joins it to the
	// config file's folder, and does not read it.
	Capabilities    string
	APIVersions     []string
	KeepKubeVersion bool

	IgnoreKubeVersion bool
	HelmVersion       int
	PodSecurity       string

	Enable, Disable []string
	Components      map[string]string
	FailOn          report.Threshold
	Accept          []report.Acceptance

	KeepFirstEnv []string
	Renames      apis.Renames
	PodSpecs     []podspecs.Path

	// Patches that are given by path have no text until ReadPatchFiles.
	Patches    []patches.Patch
	Images     []patches.Image
	patchFiles []patchFile
}

// With returns c where over says nothing. Rules, components and lists are
// settled entry by entry, so over can switch one rule and leave the others.
func (c Config) With(over Config) Config {
	if over.KubeVersion != "" || over.Capabilities != "" {
		c.KubeVersion, c.Capabilities = over.KubeVersion, over.Capabilities
	}
	c.APIVersions = slices.Concat(c.APIVersions, over.APIVersions)
	c.KeepKubeVersion = c.KeepKubeVersion || over.KeepKubeVersion
	c.IgnoreKubeVersion = c.IgnoreKubeVersion || over.IgnoreKubeVersion
	c.HelmVersion, c.PodSecurity = cmp.Or(over.HelmVersion, c.HelmVersion), cmp.Or(over.PodSecurity, c.PodSecurity)

	stillEnabled := slices.DeleteFunc(slices.Clone(c.Enable), func(rule string) bool {
		return slices.Contains(over.Disable, rule) || slices.Contains(over.Disable, engine.AllRules)
	})
	c.Enable = slices.Concat(stillEnabled, over.Enable)
	c.Disable = slices.Concat(c.Disable, over.Disable)
	components := map[string]string{}
	maps.Copy(components, c.Components)
	maps.Copy(components, over.Components)
	c.Components = components
	c.FailOn = cmp.Or(over.FailOn, c.FailOn)
	c.Accept = slices.Concat(c.Accept, over.Accept)

	c.KeepFirstEnv = slices.Concat(c.KeepFirstEnv, over.KeepFirstEnv)
	c.Renames = slices.Concat(over.Renames, c.Renames)
	c.PodSpecs = slices.Concat(c.PodSpecs, over.PodSpecs)
	c.Patches = slices.Concat(c.Patches, over.Patches)
	c.Images = slices.Concat(c.Images, over.Images)
	return c
}

// SplitList reads a list that is written as one string, with commas or blanks.
func SplitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// ParseHelmVersion reads a major version of Helm.
func ParseHelmVersion(text string) (int, error) {
	major, known := map[string]int{"3": 3, "4": 4}[strings.TrimPrefix(text, "v")]
	if !known {
		return 0, fmt.Errorf("%q is neither 3 nor 4", text)
	}
	return major, nil
}
