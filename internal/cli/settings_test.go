package cli

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
)

func recorded(t *testing.T, kubeVersion string) string {
	t.Helper()
	return call{args: "capabilities --kube-version " + kubeVersion}.run(t).exits(0).stdout
}

func TestTargetFlagBeatsVariableBeatsFile(t *testing.T) {
	inFolder(t, map[string]string{
		".chartshim.yaml":  configHeader + "kubeVersion: 1.30\napiVersions: [example.com/v1]\n",
		"25.yaml":          recorded(t, "1.25"),
		"ci/config.yaml":   configHeader + "capabilities: recorded.yaml\n",
		"ci/recorded.yaml": recorded(t, "1.22"),
	})
	for _, test := range []struct {
		call
		want     string
		hasExtra bool
	}{
		{call{}, "1.30", true},
		{call{env: "CHARTSHIM_KUBE_VERSION= CHARTSHIM_FROM_CLUSTER=false"}, "1.30", true},
		{call{env: "CHARTSHIM_KUBE_VERSION=1.31"}, "1.31", true},
		{call{env: "CHARTSHIM_CAPABILITIES=25.yaml"}, "1.25", false},
		{call{env: "CHARTSHIM_CAPABILITIES=25.yaml", args: "--kube-version 1.32"}, "1.32", true},
		{call{env: "CHARTSHIM_KUBE_VERSION=1.31", args: "--capabilities 25.yaml -a example.com/v1"}, "1.25", true},
		{call{env: "CHARTSHIM_CONFIG=ci/config.yaml"}, "1.22", false},
		{call{env: "CHARTSHIM_CONFIG=absent.yaml", args: "--config ci/config.yaml"}, "1.22", false},
	} {
		test.args += " capabilities"
		got := test.run(t).exits(0).stdout
		if !strings.Contains(got, "kubeVersion: v"+test.want+".0") || strings.Contains(got, "example.com/v1") != test.hasExtra {
			t.Errorf("%+v gave:\n%.100s", test, got)
		}
	}
}

// resolve settles what a command with these surroundings would get.
func (c call) resolve(t *testing.T, around surroundings) *settings {
	t.Helper()
	p := &process{environ: strings.Fields(c.env), flags: newSharedFlags()}
	flags := newFlagSet()
	p.flags.addTo(flags, allFlags)
	if err := flags.Parse(strings.Fields(c.args)); err != nil {
		t.Fatal(err)
	}
	s, err := p.settings(around)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFlagOverridesAskingTheCluster(t *testing.T) {
	for _, args := range []string{"--kube-version 1.34", "--from-cluster=false"} {
		if (call{args: args, env: "CHARTSHIM_FROM_CLUSTER=true"}).resolve(t, surroundings{}).source.fromCluster {
			t.Errorf("%s would still ask the cluster", args)
		}
	}
}

func TestRulesAreSettledOneByOne(t *testing.T) {
	for _, test := range []struct {
		file string
		call
		want string
	}{
		{"disable: [api-version]", call{}, oldCronJob},
		{"disable: [api-version]", call{args: "--disable stale-body"}, oldCronJob},
		{"disable: [api-version]", call{env: "CHARTSHIM_ENABLE=api-version"}, newCronJob},
		{"enable: [api-version]", call{env: "CHARTSHIM_DISABLE=api-version"}, oldCronJob},
		{"enable: [api-version]", call{args: "--disable all"}, oldCronJob},
		{"", call{args: "--enable api-version --disable all"}, newCronJob},
		{"", call{args: "--disable stale-body,api-version"}, oldCronJob},
		{"", call{env: "CHARTSHIM_ENABLE=api-version", args: "--disable api-version"}, oldCronJob},
		{"", call{env: "CHARTSHIM_DISABLE=all", args: "--disable stale-body"}, newCronJob},
		{"failOn: fixed", call{}, ""},
		{"failOn: fixed", call{env: "CHARTSHIM_FAIL_ON=never"}, newCronJob},
		{"", call{env: "CHARTSHIM_FAIL_ON=fixed", args: "--fail-on lossy"}, newCronJob},
	} {
		t.Run(test.file+" "+test.env+" "+test.args, func(t *testing.T) {
			inFolder(t, map[string]string{".chartshim.yaml": configHeader + "kubeVersion: 1.34\n" + test.file})
			test.stdin = oldCronJob
			test.run(t).prints(test.want)
		})
	}
}

func TestComponentsAreSettledOneByOne(t *testing.T) {
	inFolder(t, map[string]string{".chartshim.yaml": configHeader + "keepKubeVersion: true\ncomponents: {kube-scheduler: 1.20, spark-operator: 1.1, dask-operator: 2024.1}"})
	s := call{
		env:  "CHARTSHIM_COMPONENT=spark-operator=2.0,dask-operator=2024.2",
		args: "--component dask-operator=2024.3 --keep-kube-version=false",
	}.resolve(t, surroundings{})
	want := map[string]string{"kube-scheduler": "1.20", "spark-operator": "2.0", "dask-operator": "2024.3"}
	if !maps.Equal(s.options.Components, want) || s.keepKubeVersion {
		t.Errorf("components %v, keepKubeVersion %v", s.options.Components, s.keepKubeVersion)
	}
}

func TestHostConfinesWhatAConfigNames(t *testing.T) {
	inFolder(t, map[string]string{".chartshim.yaml": configHeader + "capabilities: outside.yaml\n", "outside.yaml": recorded(t, "1.22")})
	errOutside := errors.New("outside")
	around := surroundings{readFile: func(path string) ([]byte, error) {
		if strings.HasPrefix(path, "outside") {
			return nil, errOutside
		}
		return os.ReadFile(path)
	}}
	if _, err := (call{}).resolve(t, around).target(t.Context()); !errors.Is(err, errOutside) {
		t.Errorf("got %v, want the host's refusal", err)
	}

	around.target, _ = capabilities.ForVersion("1.29")
	if got, err := (call{}).resolve(t, around).target(t.Context()); err != nil || got.Minor() != 29 {
		t.Errorf("got %v, %v, want the host's target", got, err)
	}
}

func TestAMisspeltSettingIsNotIgnoredInSilence(t *testing.T) {
	inFolder(t, map[string]string{"job.yaml": soundAccount})
	call{env: for134 + " CHARTSHIM_FAILON=lossy"}.run(t).exits(0, `CHARTSHIM_FAILON is not read; did you mean "CHARTSHIM_FAIL_ON"?`)
	others := " CHARTSHIM_VERSION=1 CHARTSHIM_BIN=a CHARTSHIM_PORT=1 CHARTSHIM_OUTPUT=text CHARTSHIM_EXCLUDE=a CHARTSHIM_FAIL_ON=lossy"
	if got := (call{args: "check", env: for134 + others}).run(t).exits(0); got.stderr != "" {
		t.Errorf("stderr: %s", got.stderr)
	}
	inFolder(t, map[string]string{".chartshim.yml": configHeader})
	call{env: for134}.run(t).exits(0, ".chartshim.yml is not read")
}

func TestASlipIsToldItsWayOut(t *testing.T) {
	call{args: "--fix check"}.run(t).exits(2, "it goes after `chartshim scan` or `chartshim check`")
	call{args: "rules env"}.run(t).exits(2, "`chartshim rules` lists")
	call{env: for134 + " CHARTSHIM_DISABLE=abc"}.run(t).exits(2, `CHARTSHIM_DISABLE: unknown rule "abc"`)
	wantIn(t, call{args: "help help"}.run(t).exits(0).stdout, "Usage:")
}
