package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestTheReadme(t *testing.T) {
	t.Parallel()
	// It scans a whole cluster, so it cannot share one.
	g := openGuide(t, "README.md", harness.Start(t, "1.34"))

	// This block needs the repository and Go's caches. `make test` is a step of CI already.
	install, hasTests := strings.CutSuffix(g.advance("chartshim", "sh").code, "make test\n")
	if !hasTests {
		t.Fatalf("the first block does not end in make test:\n%s", install)
	}
	goBin := t.TempDir()
	demo := harness.Command(t, "sh", "-ec", install).Dir(harness.Path(".")).Env(os.Environ()...).Env("GOBIN=" + goBin).OK()
	wantText(t, demo, "apiVersion: networking.k8s.io/v1\n")
	g.install("chartshim", filepath.Join(goBin, "chartshim"))

	g.run("Three ways in", 0)
	g.wantDeployed(1, "debug")
	g.run("Three ways in", 0)
	g.wantDeployed(2, "warn")
	wantText(t, g.runReadOnly("Other commands", 1).Stdout, "Checked ")

	repair := g.advance("Other commands", "diff").code
	without := func(mark string) string {
		return regexp.MustCompile(`(?m)^[`+mark+`].*\n|^.`).ReplaceAllString(repair, "")
	}
	if got := g.shell("chartshim --kube-version 1.34").Stdin(without("+")).OK(); got != without("-") {
		t.Errorf("the repair is\n%s", got)
	}
}

func TestGuideToUpgradingACluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, "1.24")
	g := openGuide(t, "docs/guides/upgrade-a-cluster.md", cluster)
	g.run("Before you begin", 0)
	cronJob := g.helm.Kubectl("get", "cronjob/web-backup", "-o=jsonpath={.metadata.uid}").OK()

	wantVerdict(t, g.runReadOnly("1. Scan for the coming version", 1), "blocked")
	wantText(t, g.runReadOnly("2. Mend what you can now", 1).Stdout, "api-version")

	g.reach("3. Upgrade the control plane")
	cluster.Upgrade(t, "1.25")
	plainUpgrade := func() *harness.Cmd {
		return g.helm.Command("upgrade", "web", harness.Path("examples/web"), "--reuse-values", "--dry-run=server")
	}
	plainUpgrade().With("--set=backup=false").Fails("current release manifest", "no matches for kind")

	live := g.versions("deployments,cronjobs")
	wantVerdict(t, g.run("4. Free the blocked releases", 1), "attention")
	if g.versions("deployments,cronjobs") != live {
		t.Error("scan --fix changed a live object")
	}
	g.helm.Kubectl("get", "secret/chartshim.original.v1.web.v1").OK()
	plainUpgrade().With("--set=backup=false").OK()
	plainUpgrade().Fails("no matches for kind")

	wantRepaired := func(revision int) {
		t.Helper()
		g.wantDeployed(revision, "debug")
		wantField(t, g.helm, "cronjob/web-backup", "{.metadata.uid}", cronJob)
		wantText(t, g.helm.Command("get", "manifest", "web").OK(), "apiVersion: batch/v1\n")
	}
	g.runReadOnly("5. Upgrade the affected releases through chartshim", 0)
	g.run("5. Upgrade the affected releases through chartshim", 0)
	wantRepaired(2)
	wantVerdict(t, g.runReadOnly("Check that it worked", 0), "ready")
	g.run("Go back", 0)
	wantRepaired(3)
}

func TestGuideToMovingToHelm4(t *testing.T) {
	t.Parallel()
	// The guide scans a whole cluster, so it cannot share one.
	g := openGuide(t, "docs/guides/move-to-helm-4.md", harness.Start(t, "1.34"))
	g.run("Before you begin", 0)
	wantVerdict(t, g.runReadOnly("1. Scan the releases", 1), "attention")

	g.reach("2. Install Helm 4")
	g.install("helm", harness.Tool(t, "helm4", "helm"))

	wantText(t, g.runReadOnly("3. Plan the switch", 1).Stdout, "fsGroup")
	g.runReadOnly("4. Settle what the plan found", 0)
	g.run("5. Switch the release", 0)
	g.wantDeployed(2, "debug")
	wantField(t, g.helm, "deployment/web", "{.spec.replicas}", "3")
	g.runReadOnly("Check that it worked", 0)
	wantVerdict(t, g.shell("chartshim scan").Succeeds(), "ready")

	g.shell("chartshim helm upgrade web examples/web --reuse-values --set logLevel=warn").OK()
	g.wantDeployed(3, "warn")
	wantField(t, g.helm, "deployment/web", "{.spec.replicas}", "3")
	wantText(t, g.shell("helm get metadata web").OK(), "server-side apply")

	g.run("Go back", 0)
	g.wantDeployed(4, "warn")
	wantField(t, g.helm, "deployment/web", "{.spec.replicas}", "2")
	wantText(t, g.shell("helm get metadata web").OK(), "client-side apply")
	g.install("helm", g.helm.Binary)
	g.shell("chartshim helm upgrade web examples/web --reuse-values --set logLevel=error").OK()
	g.wantDeployed(5, "error")
}

func TestGuideToChangingAChart(t *testing.T) {
	t.Parallel()
	const changed, original, patched = "{..image} {..nodeSelector.pool}", "example.com/web:1.0 ", "mirror.example.com/web:1.0 shop"
	g := openGuide(t, "docs/guides/change-a-chart.md", harness.Shared(t, "1.34"))
	g.run("Before you begin", 0)
	g.runReadOnly("1. Find what to change", 0)
	g.runReadOnly("3. Preview it", 0)
	g.run("4. Apply it", 0)
	wantField(t, g.helm, "deployment/web", changed, patched)
	g.run("5. Keep it in every upgrade", 0)
	g.wantDeployed(3, "warn")
	g.runReadOnly("Check that it worked", 0)
	wantText(t, g.runReadOnly("If a patch stops matching", 0).Stdout, "patches[0]")

	g.run("Go back", 0)
	g.wantDeployed(4, "debug")
	wantField(t, g.helm, "deployment/web", changed, original)

	// The next upgrade applies the entries again, and from then on needs them.
	const upgradeElsewhere = `cd examples && chartshim helm upgrade web ./web --reuse-values`
	g.shell(upgradeElsewhere).OK()
	wantField(t, g.helm, "deployment/web", changed, patched)
	g.shell("rm .chartshim.yaml; " + upgradeElsewhere).Fails(".chartshim.yaml")
	g.shell("unset CHARTSHIM_CONFIG; " + upgradeElsewhere).Fails("forgotten-config")
	wantField(t, g.helm, "deployment/web", changed, patched)
}

func TestEveryGuideIsFollowed(t *testing.T) {
	pages, err := filepath.Glob(harness.Path("docs/guides/*"))
	harness.Check(t, err)
	for i, page := range pages {
		pages[i] = filepath.Base(page)
	}
	if !slices.Equal(pages, []string{"change-a-chart.md", "move-to-helm-4.md", "upgrade-a-cluster.md"}) {
		t.Errorf("the guides are now %q, and each needs a test that follows it", pages)
	}
}

// wantVerdict checks web's row in a scan's table.
func wantVerdict(t *testing.T, scan harness.Result, verdict string) {
	t.Helper()
	if !regexp.MustCompile(`(?m)^\S+ +web +web-\S+ +` + verdict + `\b`).MatchString(scan.Stdout) {
		t.Fatalf("web is not %s:\n%s", verdict, scan.Stdout)
	}
}

// guidePart is a heading of a guide, or a fenced block under it.
type guidePart struct {
	heading string
	// language is "sh" for commands, "text" for their output, "yaml" for a file, and "diff" for a repair. A heading has none.
	language, code string
	// before and after are the prose around a block, up to the next block or heading.
	before, after string
}

var (
	headingOrBlock = regexp.MustCompile("(?m)^#+ (.*)$|^```(sh|text|yaml|diff)\n((?s:.*?))^```$")
	// unreadBlock finds code in what is left: another fence, or an indented block.
	unreadBlock = regexp.MustCompile("```|~~~|\n\n(    |\t)")
	fileToSave  = regexp.MustCompile("as `([^`]+)`:\\s*$")
)

func readGuide(t *testing.T, name string) (parts []guidePart) {
	t.Helper()
	text, err := os.ReadFile(harness.Path(name))
	harness.Check(t, err)
	prose := headingOrBlock.Split(string(text), -1)
	if i := slices.IndexFunc(prose, unreadBlock.MatchString); i >= 0 {
		t.Fatalf("%s has a block that no test can run:%s", name, prose[i])
	}
	var heading string
	for i, match := range headingOrBlock.FindAllStringSubmatch(string(text), -1) {
		if match[2] == "" {
			heading = match[1]
		}
		part := guidePart{heading: heading, language: match[2], code: match[3], before: prose[i]}
		if i+1 < len(prose) {
			part.after = prose[i+1]
		}
		parts = append(parts, part)
	}
	return parts
}

// guideReader follows a guide from top to bottom, in a folder that has the repository's examples.
type guideReader struct {
	t *testing.T
	// helm is the Helm 3 that the reader starts with, in the namespace of their kubeconfig.
	helm        *harness.Helm
	left        []guidePart
	folder, bin string
	// home also keeps the exported variables from one block to the next.
	home string
}

// openGuide also fails the test if it ends with a block of the guide left over.
func openGuide(t *testing.T, name string, cluster *harness.Cluster) *guideReader {
	t.Helper()
	g := &guideReader{t: t, helm: harness.NewHelm(t, 3, cluster), left: readGuide(t, name), folder: t.TempDir(), bin: t.TempDir()}
	harness.Check(t, os.CopyFS(filepath.Join(g.folder, "examples"), os.DirFS(harness.Path("examples"))))
	g.install("chartshim", harness.Chartshim(t))
	g.install("helm", g.helm.Binary)
	g.install("kubectl", harness.Tool(t, "kubectl", "kubectl"))
	g.home = harness.Files(t, map[string]string{".kube/config": cluster.Kubectl(t, "config", "view", "--raw", "--flatten").OK(), "exports": ""})
	g.shell("kubectl config set-context --current --namespace " + g.helm.Namespace).OK()
	t.Cleanup(func() {
		if i := slices.IndexFunc(g.left, func(p guidePart) bool { return p.language != "" }); i >= 0 && !t.Failed() {
			t.Errorf("a block under %q was not run:\n%s", g.left[i].heading, g.left[i].code)
		}
	})
	return g
}

// install puts a program on the reader's PATH, in place of any of that name.
func (g *guideReader) install(name, program string) {
	g.t.Helper()
	harness.Check(g.t, os.RemoveAll(filepath.Join(g.bin, name)))
	harness.Check(g.t, os.Symlink(program, filepath.Join(g.bin, name)))
}

// shell prepares commands as if typed into the reader's one terminal.
func (g *guideReader) shell(commands string) *harness.Cmd {
	const keepExports = `. "$HOME/exports"; trap 'export -p > "$HOME/exports"' EXIT` + "\n"
	return harness.Command(g.t, "sh", "-ec", keepExports+commands).Dir(g.folder).
		Env("HOME="+g.home, "PATH="+g.bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

// advance reads on to the next part with this heading and language. It saves the files on the way, and skips no other block.
func (g *guideReader) advance(heading, language string) guidePart {
	g.t.Helper()
	for len(g.left) > 0 {
		part := g.left[0]
		g.left = g.left[1:]
		file := fileToSave.FindStringSubmatch(part.before)
		switch {
		case part.heading == heading && part.language == language:
			return part
		case part.language == "yaml" && file != nil:
			harness.Check(g.t, os.WriteFile(filepath.Join(g.folder, file[1]), []byte(part.code), 0o600))
		case part.language != "":
			g.t.Fatalf("a block under %q was not run:\n%s", part.heading, part.code)
		}
	}
	g.t.Fatalf("the guide has nothing more under %q", heading)
	return guidePart{}
}

// reach reads on to a step that the test then does in the reader's place.
func (g *guideReader) reach(heading string) {
	g.t.Helper()
	g.advance(heading, "")
}

// run runs the next commands. The guide must warn of an exit code other than 0, and any output that it shows must be there.
func (g *guideReader) run(heading string, code int) harness.Result {
	g.t.Helper()
	part := g.advance(heading, "sh")
	result := g.shell(part.code).Run()
	if result.Code != code {
		g.t.Fatalf("%s: exit %d, want %d\n%s%s%s", heading, result.Code, code, part.code, result.Stdout, result.Stderr)
	}
	if code != 0 {
		wantText(g.t, part.after, fmt.Sprint("exits ", code))
	}
	if len(g.left) > 0 && g.left[0].language == "text" {
		wantText(g.t, result.Stdout, strings.TrimSpace(g.advance(heading, "text").code))
	}
	return result
}

// runReadOnly is run for commands that must write nothing to the cluster.
func (g *guideReader) runReadOnly(heading string, code int) harness.Result {
	g.t.Helper()
	const kinds = "secrets,deployments,cronjobs"
	before := g.versions(kinds)
	result := g.run(heading, code)
	if after := g.versions(kinds); after != before {
		g.t.Fatalf("%s: the objects went from %s\nto %s", heading, before, after)
	}
	return result
}

func (g *guideReader) versions(kinds string) string {
	g.t.Helper()
	return g.helm.Kubectl("get", kinds, "-o=jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}").OK()
}

// wantDeployed checks the revision in force, and that the live Deployment has one LOG_LEVEL.
func (g *guideReader) wantDeployed(revision int, logLevel string) {
	g.t.Helper()
	wantField(g.t, g.helm, fmt.Sprint("secret/sh.helm.release.v1.web.v", revision), "{.metadata.labels.status}", "deployed")
	wantField(g.t, g.helm, "deployment/web", "{..env[*].name}={..env[*].value}", "LOG_LEVEL="+logLevel)
}
