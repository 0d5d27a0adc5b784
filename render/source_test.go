package render_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/provenance"

	"github.com/chartshim/chartshim/internal/files/testfiles"
	"github.com/chartshim/chartshim/render"
)

func fetch(t *testing.T, chart string, source render.Source) (*render.Result, error) {
	return renderFor(t, "", chart, render.Options{Source: source})
}

var versionCases = map[string]string{
	"": "db-1.10.0", "1.2.0": "db-1.2.0", "~1.2": "db-1.2.0", ">0.0.0-0": "db-2.0.0-rc.1", "0.9.0+b1": "db-0.9.0+b1", "^3": "error: ^3",
}

func TestRepository(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	url := serve(t, guarded(http.StripPrefix("/stable", folder(dir)))) + "/stable"
	for version, want := range versionCases {
		expect(t, want)(fetch(t, "db", render.Source{Repository: url, Version: version, Username: "me", Password: "pw"}))
	}
	expect(t, "error: 401")(fetch(t, "db", render.Source{Repository: url}))
	expect(t, `error: no chart "web"`)(fetch(t, "web", render.Source{Repository: url, Username: "me", Password: "pw"}))
	expect(t, "db-1.2.0")(fetch(t, url+"/db-1.2.0.tgz", render.Source{Username: "me", Password: "pw"}))
	expect(t, "db-1.2.0")(fetch(t, filepath.Join(dir, "db-1.2.0.tgz"), render.Source{}))
	expect(t, "error: is not a chart")(fetch(t, filepath.Join(dir, "index.yaml"), render.Source{}))
	if _, err := fetch(t, "db", render.Source{Repository: strings.Replace(url, "//", "//me:hunter2@", 1) + "?token=hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error without the password", err)
	}

	expect(t, "error: helm repo add")(fetch(t, "stable/db", render.Source{}))
	testfiles.WriteIn(t, os.Getenv("HELM_CONFIG_HOME"), files{"repositories.yaml": "repositories: [{name: stable, url: '" + url + "', username: me, password: pw}]"})
	expect(t, "db-1.10.0")(fetch(t, "stable/db", render.Source{}))
	expect(t, "db-1.2.0")(fetch(t, url+"/db-1.2.0.tgz", render.Source{}))
	testfiles.WriteIn(t, os.Getenv("HELM_CACHE_HOME"), files{"repository/stable-index.yaml": `{"apiVersion": "v1", "entries": {"db": [{"name": "db", "version": "1.2.0", "urls": ["db-1.2.0.tgz"]}]}}`})
	expect(t, "db-1.2.0")(fetch(t, "stable/db", render.Source{}))
}

func TestPasswordStaysWithItsRepository(t *testing.T) {
	isolate(t)
	elsewhere := serve(t, guarded(folder(repositoryFolder(t, ""))))
	source := render.Source{Repository: serve(t, folder(repositoryFolder(t, elsewhere+"/"))), Username: "me", Password: "pw"}
	expect(t, "error: 401")(fetch(t, "db", source))
	// What is stored for one password does not hold for another.
	testfiles.WriteIn(t, os.Getenv("HELM_CONFIG_HOME"), files{
		"repositories.yaml": "repositories: [{name: stable, url: '" + source.Repository + "', username: me, password: pw, pass_credentials_all: true}]",
	})
	expect(t, "error: 401")(fetch(t, "db", source))
	expect(t, "db-1.10.0")(fetch(t, "stable/db", render.Source{}))
	source.PassCredentials = true
	expect(t, "db-1.10.0")(fetch(t, "db", source))
}

func TestPasswordStaysFromRegistriesThatOthersName(t *testing.T) {
	isolate(t)
	registry, _ := startRegistry(t)
	indexed := serve(t, folder(testfiles.Write(t, files{"index.yaml": "{apiVersion: v1, entries: {db: [{name: db, version: 1.2.0, urls: ['" + registry + "/db:1.2.0']}]}}"})))
	dir := testfiles.Write(t, files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: 1.2.0, repository: '" + registry + "'}]"})
	parent, err := loader.Load(dir)
	check(t, err)
	packed, err := chartutil.Save(parent, t.TempDir())
	check(t, err)
	for pass, want := range map[bool]string{false: "error: credential", true: "db-1.2.0"} {
		source := render.Source{Username: "me", Password: "pw", PlainHTTP: true, PassCredentials: pass}
		for _, chart := range []string{dir, packed} {
			expect(t, want)(renderFor(t, "", chart, render.Options{Source: source, Dependencies: render.BuildDependencies}))
		}
		source.Repository = indexed
		expect(t, want)(fetch(t, "db", source))
	}
}

func TestTLS(t *testing.T) {
	isolate(t)
	server := httptest.NewUnstartedServer(folder(repositoryFolder(t, "")))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	caFile := filepath.Join(testfiles.Write(t, files{"ca.pem": string(authority)}), "ca.pem")
	expect(t, "error: certificate")(fetch(t, "db", render.Source{Repository: server.URL}))
	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: server.URL, CAFile: caFile}))
	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: server.URL, InsecureSkipTLSVerify: true}))
}

func TestOCI(t *testing.T) {
	isolate(t)
	url, digests := startRegistry(t)
	source := render.Source{PlainHTTP: true, Username: "me", Password: "pw"}
	expect(t, "db-1.2.0")(fetch(t, url+"/db:1.2.0", source))
	expect(t, "db-1.2.0")(fetch(t, url+"/db@"+digests["1.2.0"], source))
	for version, want := range versionCases {
		source.Version = version
		expect(t, want)(fetch(t, url+"/db", source))
	}
	source.Version = "latest"
	expect(t, "db-1.2.0")(fetch(t, url+"/db", source))

	expect(t, "db-1.10.0")(fetch(t, url+"/db", render.Source{Username: "me", Password: "pw"})) // on loopback, with no PlainHTTP
	expect(t, "error: credential")(fetch(t, url+"/db", render.Source{PlainHTTP: true}))
	host := strings.Split(url, "/")[2]
	testfiles.WriteIn(t, os.Getenv("HELM_CONFIG_HOME"), files{"registry/config.json": `{"auths": {"` + host + `": {"auth": "bWU6cHc="}}}`})
	expect(t, "db-1.10.0")(fetch(t, url+"/db", render.Source{PlainHTTP: true}))
}

func TestVerify(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	newKey := func(name string) (*openpgp.Entity, string) {
		key, err := openpgp.NewEntity(name, "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
		check(t, err)
		var public bytes.Buffer
		check(t, key.Serialize(&public))
		testfiles.WriteIn(t, dir, files{name: public.String()})
		return key, filepath.Join(dir, name)
	}
	key, keyring := newKey("signer")
	_, otherKeyring := newKey("other")
	signature, err := (&provenance.Signatory{Entity: key}).ClearSign(filepath.Join(dir, "db-1.10.0.tgz"))
	check(t, err)
	testfiles.WriteIn(t, dir, files{"db-1.10.0.tgz.prov": signature, "db-1.2.0.tgz.prov": signature})
	url := serve(t, folder(dir))

	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: url, Keyring: keyring}))
	expect(t, "db-1.10.0")(fetch(t, filepath.Join(dir, "db-1.10.0.tgz"), render.Source{Keyring: keyring}))
	// A project's path is one escaped segment of some hosts' URLs.
	project := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, found := strings.CutPrefix(r.RequestURI, "/team%2Fcharts//stable/"); found {
			http.ServeFile(w, r, filepath.Join(dir, name))
			return
		}
		http.NotFound(w, r)
	})) + "/team%2Fcharts//stable"
	expect(t, "db-1.10.0")(fetch(t, project+"/db-1.10.0.tgz", render.Source{Keyring: keyring}))
	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: project, Keyring: keyring}))
	expect(t, "error: unknown entity")(fetch(t, "db", render.Source{Repository: url, Keyring: otherKeyring}))
	expect(t, "error: does not contain a SHA")(fetch(t, "db", render.Source{Repository: url, Keyring: keyring, Version: "1.2.0"}))
	expect(t, "error: failed to fetch provenance")(fetch(t, "db", render.Source{Repository: url, Keyring: keyring, Version: "<1"}))
	expect(t, "error: only a packaged chart")(fetch(t, "testdata/web", render.Source{Keyring: keyring}))
}

func TestDependencies(t *testing.T) {
	isolate(t)
	url := serve(t, folder(repositoryFolder(t, "")))
	registry, _ := startRegistry(t)
	declare := func(dependencies string) files {
		return files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [" + dependencies + "]"}
	}
	run := func(chart string, way render.Dependencies) (*render.Result, error) {
		return renderFor(t, "", chart, render.Options{Dependencies: way, Source: render.Source{PlainHTTP: true, Username: "me", Password: "pw", PassCredentials: true}})
	}
	for _, repository := range []string{url, registry} {
		chart := testfiles.Write(t, declare("{name: db, version: ^1, repository: '"+repository+"'}, {name: db, alias: old, version: ~1.2, repository: '"+repository+"'}"))
		if _, err := run(chart, render.BuildDependencies); err != nil {
			t.Fatal(err)
		}
		expect(t, "error: missing in charts/: db")(run(chart, render.RequireDependencies)) // so building wrote nothing

		chart = testfiles.Write(t, declare("{name: db, version: ^1, repository: '"+repository+"'}, {name: db, alias: two, version: ^1, repository: '"+repository+"'}"))
		expect(t, "db-1.10.0 two-1.10.0")(run(chart, render.BuildDependencies))
		expect(t, "db-1.10.0 two-1.10.0")(run(chart, render.UpdateDependencies))
		expect(t, "db-1.10.0 two-1.10.0")(run(chart, render.RequireDependencies))

		check(t, os.RemoveAll(filepath.Join(chart, "charts")))
		expect(t, "db-1.10.0 two-1.10.0")(run(chart, render.BuildDependencies))
		testfiles.WriteIn(t, chart, declare("{name: db, version: ~1.2, repository: '"+repository+"'}"))
		expect(t, "error: Chart.lock of app does not match")(run(chart, render.BuildDependencies))
	}

	circle := testfiles.Write(t, declare("{name: app, version: ^1, repository: 'file://.'}"))
	expect(t, "error: depends on itself")(run(circle, render.BuildDependencies))
}

func TestBuildKeepsToTheLock(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	full, err := os.ReadFile(filepath.Join(dir, "index.yaml"))
	check(t, err)
	chart := testfiles.Write(t, files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: ^1, repository: '" + serve(t, folder(dir)) + "'}]"})

	testfiles.WriteIn(t, dir, files{"index.yaml": strings.ReplaceAll(string(full), "1.10.0", "0.1.0")})
	expect(t, "db-1.2.0")(renderFor(t, "", chart, render.Options{Dependencies: render.UpdateDependencies}))
	check(t, os.RemoveAll(filepath.Join(chart, "charts")))
	testfiles.WriteIn(t, dir, files{"index.yaml": string(full)})
	expect(t, "db-1.2.0")(renderFor(t, "", chart, render.Options{Dependencies: render.BuildDependencies}))
	expect(t, "db-1.10.0")(renderFor(t, "", chart, render.Options{Dependencies: render.UpdateDependencies}))
}

func TestBuildReplacesAStaleDependency(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	url := serve(t, folder(dir))
	held, err := os.ReadFile(filepath.Join(dir, "db-1.2.0.tgz"))
	check(t, err)
	app := func(version string) string {
		return filepath.Join(testfiles.Write(t, files{
			"lib/Chart.yaml": chartYAML("lib", "1.0.0"),
			"app/Chart.yaml": chartYAML("app", "1.0.0") +
				"dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}, {name: db, version: " + version + ", repository: '" + url + "'}]",
			"app/charts/db-1.2.0.tgz": string(held),
		}), "app")
	}
	build := render.Options{Dependencies: render.BuildDependencies}
	expect(t, "db-1.2.0")(renderFor(t, "", app("^1"), build))
	expect(t, "db-1.10.0")(renderFor(t, "", app("1.10.0"), build))

	locked := app("^1")
	expect(t, "db-1.10.0")(renderFor(t, "", locked, render.Options{Dependencies: render.UpdateDependencies}))
	check(t, os.RemoveAll(filepath.Join(locked, "charts")))
	testfiles.WriteIn(t, locked, files{"charts/db-1.2.0.tgz": string(held)})
	expect(t, "db-1.10.0")(renderFor(t, "", locked, build))
}

func TestUpdateRemovesOnlyOtherVersions(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	old, err := os.ReadFile(filepath.Join(dir, "db-1.2.0.tgz"))
	check(t, err)
	top := testfiles.Write(t, files{
		"lib/Chart.yaml": chartYAML("lib", "1.0.0"), "own/Chart.yaml": chartYAML("own", "1.0.0"),
		"app/Chart.yaml": chartYAML("app", "1.0.0") +
			"dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}, {name: db, version: ^1, repository: '" + serve(t, folder(dir)) + "'}]",
		"app/charts/db-1.2.0.tgz": string(old),
	})
	own, err := loader.Load(filepath.Join(top, "own"))
	check(t, err)
	_, err = chartutil.Save(own, filepath.Join(top, "app/charts"))
	check(t, err)
	expect(t, "db-1.10.0")(renderFor(t, "", filepath.Join(top, "app"), render.Options{Dependencies: render.UpdateDependencies}))
	left, err := fs.Glob(os.DirFS(filepath.Join(top, "app/charts")), "*")
	check(t, err)
	if got := strings.Join(left, " "); got != "db-1.10.0.tgz lib-1.0.0.tgz own-1.0.0.tgz" {
		t.Errorf("charts/ holds %s", got)
	}
}

func TestNoDependencyIsLostSilently(t *testing.T) {
	isolate(t)
	dir := repositoryFolder(t, "")
	url := serve(t, folder(dir))
	app := func(dependency string) files {
		return files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{" + dependency + ", repository: '" + url + "'}]"}
	}
	update := render.Options{Dependencies: render.UpdateDependencies}
	hiding := testfiles.Write(t, app("name: db, version: ^1"), files{".helmignore": "*.tgz"})
	for range 2 { // the second finds what the first saved
		expect(t, "db-1.10.0")(renderFor(t, "", hiding, update))
	}

	testfiles.WriteIn(t, dir, files{"index.yaml": "{apiVersion: v1, entries: {db: &all [{name: db, version: 1.2.0, urls: [db-1.2.0.tgz]}], cache: *all}}"})
	for _, options := range []render.Options{update, {Dependencies: render.BuildDependencies}} {
		expect(t, "error: has no version")(renderFor(t, "", testfiles.Write(t, app("name: db, alias: store")), options))
		expect(t, "error: holds the chart db")(renderFor(t, "", testfiles.Write(t, app("name: cache, version: ^1")), options))
	}
}

func TestGivenAndStoredAccess(t *testing.T) {
	isolate(t)
	url := serve(t, guarded(folder(repositoryFolder(t, ""))))
	store := func(password string) {
		testfiles.WriteIn(t, os.Getenv("HELM_CONFIG_HOME"), files{"repositories.yaml": "repositories: [{name: stable, url: '" + url + "', username: me, password: " + password + "}]"})
	}
	store("expired")
	expect(t, "db-1.2.0")(fetch(t, url+"/db-1.2.0.tgz", render.Source{Username: "me", Password: "pw"}))
	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: url, Username: "me", Password: "pw"}))
	store("pw")
	expect(t, "db-1.10.0")(fetch(t, "db", render.Source{Repository: url}))
	for _, repository := range []string{"stable", strings.TrimPrefix(url, "http://")} {
		expect(t, "error: must be a URL")(fetch(t, "db", render.Source{Repository: repository}))
	}
}

func TestValuesFromURLs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is a shell script")
	}
	isolate(t)
	plugins := testfiles.Write(t, files{
		"vault/plugin.yaml": "name: vault\ndownloaders: [{command: get.sh read, protocols: [vault]}]",
		"vault/get.sh":      "#!/bin/sh\necho \"b: $1 $5 $HELM_PLUGIN_NAME\"",
		"safe/plugin.yaml": "{apiVersion: v1, type: getter/v1, name: safe, version: 1.0.0, runtime: subprocess, config: {protocols: [safe]}, " +
			"runtimeConfig: {protocolCommands: [{protocols: [safe], platformCommand: [{command: get.sh}]}]}}",
		"safe/get.sh": "#!/bin/sh\ncase $4 in *absent*) exit 1;; esac\necho \"b: $4 $HELM_BIN\"",
	})
	check(t, os.Chmod(filepath.Join(plugins, "vault/get.sh"), 0o755))
	check(t, os.Chmod(filepath.Join(plugins, "safe/get.sh"), 0o755))
	t.Setenv("HELM_PLUGINS", t.TempDir()+string(filepath.ListSeparator)+plugins)
	t.Setenv("HELM_BIN", "")
	url := serve(t, folder(testfiles.Write(t, files{"v.yaml": "a: served"})))
	chart := testfiles.Write(t, printing("{{ .Values.a }}, {{ .Values.b }}"))
	from := func(urls ...string) render.Options { return render.Options{Values: render.Values{Files: urls}} }
	expect(t, "served, read vault://prod vault")(renderFor(t, "", chart, from(url+"/v.yaml", "vault://prod")))
	expect(t, "served, safe://prod helm")(renderFor(t, "", chart, from(url+"/v.yaml", "safe://prod")))
	expect(t, `error: fetch safe://absent: plugin "safe" exited`)(renderFor(t, "", chart, from("safe://absent?token=hunter2")))
	expect(t, "error: no Helm downloader plugin serves other://")(renderFor(t, "", chart, from("other://prod")))
}
