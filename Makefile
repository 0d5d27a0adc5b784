# build, test, demo and helm-plugin need only Go. lint, e2e and dist also need
# micromamba, with which they install the programs in .ci/tools.txt.

MODULES := . e2e
EXE := $(shell go env GOEXE)

.PHONY: build test lint vet api e2e histories fixtures helm-plugin demo docs api-data fuzz bench dist clean

build:
	go build -o bin/chartshim$(EXE) .

test:
	go test ./...

# The linter's cache holds absolute paths, so another checkout's would mislead it.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	tools=$$(.ci/tool actionlint) && "$$tools/actionlint"
	tools=$$(.ci/tool golangci-lint) && for module in $(MODULES); do \
		(cd $$module && "$$tools/golangci-lint" run --allow-serial-runners ./...) || exit; \
	done

vet:
	for module in $(MODULES); do go -C $$module vet ./... || exit; done

# Compares the exported Go API with the released one.
api:
	.ci/api

# One test: make e2e RUN=TestName. The tests often wait, so two cores can run three.
e2e:
	go -C e2e test -count=1 -timeout=30m -parallel=3 -run='$(RUN)' ./...

# Seeded release histories, of which e2e runs a few. To rerun one: make histories N=1 SEED=17
# FLAGS='-post -plan' adds the post-renderer, and checks the plan at each step.
N := 300
SEED := 1
histories:
	go -C e2e test -count=1 -timeout=0 -parallel=4 -v ./histories -histories=$(N) -seed=$(SEED) $(FLAGS)

# Records the plans of some end-to-end tests in bin/plans. Copy those worth keeping to testdata/plans: make fixtures RUN=TestName
fixtures:
	go build -o bin/recorder/chartshim$(EXE) ./internal/plan/fixture/recorder
	E2E_CHARTSHIM='$(CURDIR)/bin/recorder/chartshim$(EXE)' E2E_RECORD='$(CURDIR)/bin/plans' $(MAKE) e2e

FUZZTIME := 1m
fuzz:
	git grep -o 'func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=: read -r file target; do \
		go test -run='^$$' -fuzz="^$${target#func }$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=20x "./$${file%/*}" || exit; \
	done

# Ratios to other tools: see docs/figures.md. STREAMS, a folder of rendered
# streams, and CHART replace the generated inputs. For one part: make bench ONLY=upgrade
# BASELINE is the commit whose filter this one must beat.
# It measures a copy, as it does of the peers: Linux maps some 6 MiB more of the linker's own file.
BASELINE := 8b1cc3c
bench:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/bench/linked .
	cp bin/bench/linked bin/bench/chartshim
	go -C e2e run ./bench -root '$(CURDIR)' -streams '$(abspath $(STREAMS))' -chart '$(abspath $(CHART))' -baseline '$(BASELINE)' -only '$(ONLY)'

helm-plugin: build
	rm -rf dist/helm-plugin
	mkdir -p dist/helm-plugin
	cp deploy/helm-plugin/plugin.yaml bin/chartshim$(EXE) LICENSE dist/helm-plugin/

# The release archives. For one system: make dist TARGETS=linux_amd64
dist:
	.ci/dist

# Regenerates docs/rules.md, and the list of rules in docs/config.schema.json.
docs:
	go test -count=1 ./internal/plan/checks -run=Catalog -update
	go test -count=1 ./internal/rules/ruledoc -update

# Regenerates the API lifetimes and fields, and the scheduler's gates: see docs/architecture.md.
api-data:
	go -C e2e test -count=1 -timeout=30m ./apidata -record
	go -C e2e run ./apidata
	go -C e2e run ./apidata -gates

demo: build
	bin/chartshim$(EXE) template web examples/old-chart --kube-version 1.34

clean:
	rm -rf bin dist
