package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/podsecurity"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/admission"
)

// surroundings is what a command knows besides flags and variables. The zero
// value suits one that runs in the user's own folder.
type surroundings struct {
	// readFile, if set, reads .chartshim.yaml and the files that a config
	// names. All can come from anyone's commit, so this is where to confine them.
	readFile func(path string) ([]byte, error)
	// overlay beats the config file, and yields to a flag or a variable.
	overlay config.Config
	// target, if set, beats those two, and yields likewise.
	target *capabilities.Target
	// ownConfig reads .chartshim.yaml, whatever file a flag or a variable names.
	ownConfig bool
}

// settings is what flags, variables and the config file come to, together.
type settings struct {
	options           rules.Options
	gate              report.Gate
	failOnGiven       bool
	keepKubeVersion   bool
	helmVersion       int
	ignoreKubeVersion bool
	// namespace is empty where none was given.
	namespace string
	// failOnForRun says that a flag or a variable gave the threshold.
	failOnForRun bool

	// isPiped says that nothing is known of what applies the stream.
	isPiped bool

	process *process
	source  targetSource
	// connection is the cluster that target asked, if it asked one.
	connection *cluster.Connection
	// present is that cluster as it is, with nothing added.
	present *capabilities.Target
	// ahead says that the target is a later release than present.
	ahead bool
}

// settings resolves flag over variable over file. It does not load the target,
// so it needs none and touches no cluster.
func (p *process) settings(around surroundings) (*settings, error) {
	flags, variables := p.flags, newSharedFlags()
	// A flag replaces its variable, but each component is a setting of its own.
	overridden := func(name string) bool { return name != "component" && flags.has(name) }
	if err := errors.Join(p.readVariables(variables.target, overridden), p.readVariables(variables.repair, overridden)); err != nil {
		return nil, err
	}
	p.warnOfMisspeltVariables()
	if err := validateVariables(variables); err != nil {
		return nil, err
	}
	readPatch := func(_, path string) ([]byte, error) { return around.readFile(path) }
	if around.readFile == nil {
		around.readFile, readPatch = readRegularFile, readBelow
	}
	file, err := around.loadConfig(cmp.Or(flags.configFile, variables.configFile), p.warn)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(file.ReadPatchFiles(readPatch), around.overlay.ReadPatchFiles(readPatch)); err != nil {
		return nil, err
	}

	merged := file.With(around.overlay)
	all := merged.With(variables.Config).With(flags.Config)
	s := &settings{
		process:           p,
		gate:              report.Gate{FailOn: cmp.Or(all.FailOn, report.Never), Accept: all.Accept},
		failOnGiven:       all.FailOn != "",
		failOnForRun:      cmp.Or(flags.FailOn, variables.FailOn) != "",
		keepKubeVersion:   merged.KeepKubeVersion,
		helmVersion:       all.HelmVersion,
		ignoreKubeVersion: merged.IgnoreKubeVersion,
		namespace:         cmp.Or(flags.namespace, variables.namespace),
		options: rules.Options{
			Enable:       all.Enable,
			Disable:      all.Disable,
			Components:   all.Components,
			KeepFirstEnv: all.KeepFirstEnv,
			Renames:      all.Renames,
			PodSpecs:     all.PodSpecs,
			Patches:      all.Patches,
			Images:       all.Images,
			Release:      cmp.Or(flags.release, variables.release),
			Limits: manifest.Limits{
				StreamBytes:   cmp.Or(flags.limits.StreamBytes, variables.limits.StreamBytes),
				DocumentBytes: cmp.Or(flags.limits.DocumentBytes, variables.limits.DocumentBytes),
				Depth:         cmp.Or(flags.limits.Depth, variables.limits.Depth),
				AliasNodes:    cmp.Or(flags.limits.AliasNodes, variables.limits.AliasNodes),
			},
		},
	}
	if flags.has(flagKeepKubeVersion) || variables.has(flagKeepKubeVersion) {
		s.keepKubeVersion = flags.KeepKubeVersion || variables.KeepKubeVersion
	}
	if flags.has(flagIgnoreKubeVersion) || variables.has(flagIgnoreKubeVersion) {
		s.ignoreKubeVersion = flags.IgnoreKubeVersion || variables.IgnoreKubeVersion
	}
	s.options.Admission = admission.Levels{Violations: podsecurity.Violations, Level: all.PodSecurity, Namespace: s.namespace}
	if err := s.options.Validate(); err != nil {
		return nil, err
	}
	for _, entry := range all.APIVersions {
		if err := lifecycle.CheckEntry(entry); err != nil {
			return nil, fmt.Errorf("--api-versions: %w", err)
		}
	}
	if s.source, err = chooseTarget(flags, variables, around, merged); err != nil {
		return nil, err
	}
	return s, nil
}

// validateVariables names the variable behind a bad value, since it is not on
// the command line that the user is looking at.
func validateVariables(variables *sharedFlags) error {
	blame := func(flag string, err error) error {
		if err == nil {
			return nil
		}
		return fmt.Errorf("%s: %w", variableOf(flag), err)
	}
	return cmp.Or(
		blame("enable", rules.Options{Enable: variables.Enable}.Validate()),
		blame("disable", rules.Options{Disable: variables.Disable}.Validate()),
	)
}

// loadConfig reads the config file that the user named, or else the usual one.
func (around surroundings) loadConfig(named string, warn func(...string)) (*config.Config, error) {
	if around.ownConfig {
		named = ""
	}
	path, read := named, readNamedFile
	if named == "" {
		path, read = config.FileName, around.readFile
	}
	data, err := read(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		if _, err := read(strings.TrimSuffix(path, "yaml") + "yml"); err == nil {
			warn(".chartshim.yml is not read: name it " + config.FileName)
		}
		return &config.Config{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file %s: %w", path, safefile.Cause(err))
	}
	return config.Parse(path, data)
}

// maxSettingsFile is far above the capabilities of a cluster with thousands of CRDs.
const maxSettingsFile = 16 << 20

// readNamedFile reads a file that the user named, which may be a pipe.
func readNamedFile(path string) ([]byte, error) { return safefile.Read(path, maxSettingsFile) }

// readRegularFile reads a file that somebody else may have named.
func readRegularFile(path string) ([]byte, error) { return safefile.ReadRegular(path, maxSettingsFile) }

// readBelow reads a patch, which may not lie outside the folder of its config file.
func readBelow(dir, path string) ([]byte, error) {
	folder, err := confine.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	data, err := folder.ReadFile(path, maxSettingsFile)
	if errors.Is(err, confine.ErrOutside) {
		return nil, errors.New("a patch has to lie beside or below the config file")
	}
	return data, err
}
