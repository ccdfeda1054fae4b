# Go is the only prerequisite: each target installs what else it needs.
# Keep to GNU make 3.81, which macOS ships.

export PATH := $(CURDIR)/.deps/bin:$(PATH)

CHECKS = proto breaking drift tidy go shell web
PKG = ./...
# The race detector would slow the compiling of the PDF reader tenfold, in every process that reads a PDF.
# Only packages that synchronise nothing may be left out: the linker shares their copies of generic atomics.
WASM_COMPILER = github.com/tetratelabs/wazero/internal/engine/wazevo
UNINSTRUMENTED = -gcflags=$(WASM_COMPILER)/ssa=-race=false -gcflags=$(WASM_COMPILER)/backend/...=-race=false

.PHONY: help run build test test-long test-rollout test-conformance test-recall test-sandbox test-browser test-web test-clients test-workers lint generate bench bench-web deps clean
.PHONY: chaos chaos-planted test-channels test-control test-keep test-deploy release
.PHONY: test-docs desktop test-desktop test-mobile test-phone test-code-change test-race test-openapi fuzz soak
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

run: build ## Start FFAI with a notes folder (DATA=dir LISTEN=host:port NOTES=dir FILES=dir)
	@scripts/deps.sh postgres mcp sandbox
	@exec scripts/run.sh

build: ## Write bin/ffai, with the web app in it
	@scripts/deps.sh web
	@scripts/web.sh
	CGO_ENABLED=0 go build -o bin/ffai .

test: deps lint ## Run every check, the Go tests (PKG=./libs/...) and the web app's main flows
	CGO_ENABLED=1 GOFLAGS="$$GOFLAGS $(UNINSTRUMENTED)" go test -race -vet=off -timeout 20m $(PKG)
	CGO_ENABLED=0 GOWORK=off go -C tools/bench test -vet=off ./...
	@$(MAKE) --no-print-directory test-web ARGS="--grep @core"

test-race: deps ## Run the contract suite with the race detector in every process, and not just the shared `ffai up`
	FFAI_TEST_RACE=1 CGO_ENABLED=1 GOFLAGS="$$GOFLAGS $(UNINSTRUMENTED)" go test -race -vet=off -count 1 -timeout 30m ./tests/contract

test-long: ## Run the 1,000-step conversation, which `make test` runs shorter
	@scripts/deps.sh postgres
	FFAI_TEST_LONG=1 CGO_ENABLED=0 go test -count 1 -v -run TestALongConversation ./tests/contract

test-rollout: ## Migrate, upgrade and roll back a mesh under load, and fail no request
	@scripts/deps.sh postgres
	FFAI_TEST_ROLLOUT=1 CGO_ENABLED=0 go test -count 1 -timeout 30m -v -run TestAnUpgrade ./tests/chaos

chaos: ## Take 10,000 turns through 200 faults, and check every promise (ARGS="-seed 2")
	@scripts/deps.sh postgres
	FFAI_TEST_CHAOS=1 CGO_ENABLED=0 go test ./tests/chaos -count 1 -timeout 0 -v -run UnderFaults $(ARGS)

chaos-planted: ## Show that those checks find bugs planted in the product
	@scripts/deps.sh postgres
	FFAI_TEST_CHAOS=1 CGO_ENABLED=0 go test -count 1 -timeout 30m -v -run TestBugsPlanted ./tests/chaos

test-control: ## Kill two orchestrators at random under tasks, workflows and schedules (ARGS="-run Tasks")
	@scripts/deps.sh postgres
	FFAI_TEST_CONTROL=1 CGO_ENABLED=0 go test -count 1 -timeout 30m -v ./tests/control $(ARGS)

test-channels: ## Kill the inbox throughout conversations and approvals in chat channels
	@scripts/deps.sh postgres
	FFAI_TEST_CHANNELS=1 CGO_ENABLED=0 go test -count 1 -v -run TestChannelsOutliveTheirInbox ./tests/contract

test-keep: ## Back up, restore, move and re-key real installations, and export and erase a person
	@scripts/deps.sh postgres
	FFAI_TEST_KEEP=1 CGO_ENABLED=0 go test -count 1 ./tests/keep

test-conformance: ## Run the official MCP conformance suite's client and server scenarios
	@scripts/deps.sh postgres conformance
	PATH="$(CURDIR)/.deps/conformance:$$PATH" FFAI_TEST_CONFORMANCE=1 CGO_ENABLED=0 go test -count 1 -v -run TestMCPConformance ./tests/contract

test-recall: ## Measure knowledge search with a real embedding model (needs Python 3.11+ and 500 MB)
	@scripts/deps.sh postgres embedder
	FFAI_TEST_RECALL_PYTHON=$(CURDIR)/.deps/embedder/bin/python CGO_ENABLED=0 go test -count 1 -timeout 20m -v ./tests/recall

test-browser: ## Run the browser tools' whole suite on Chromium in the sandbox (Linux)
	@scripts/deps.sh postgres
	FFAI_TEST_BROWSER=1 CGO_ENABLED=0 go test -count 1 ./services/sandboxrunner/internal/browser
	FFAI_TEST_BROWSER=1 CGO_ENABLED=0 go test -count 1 -run TestTheBrowser ./tests/contract

test-sandbox: ## Run the sandbox's suite on Podman, which `make test` runs on bubblewrap (Linux)
	@scripts/deps.sh podman sandbox_tools
	scripts/sandbox.sh

test-web: build ## Run the web app's unit tests, then drive all its flows in Chromium
	@scripts/deps.sh postgres oidc chromium sandbox
	cd frontends && npm test
	scripts/e2e.sh $(ARGS)

test-clients: ## Run the real Codex and Claude Code through FFAI, with no outside network (Linux)
	@scripts/deps.sh postgres clis
	scripts/clients.sh

test-docs: build ## Run the manual's commands and apply its files, with no outside network (Linux)
	@scripts/deps.sh postgres
	scripts/docs-test.sh $(ARGS)

test-workers: ## Install the five real engines, and run tasks on each with no outside network (Linux)
	@scripts/deps.sh postgres sandbox
	scripts/workers.sh $(ARGS)

test-code-change: build ## Plan, approve and make a code change in Chromium, on the real Hermes, DSH and Claude Code (Linux)
	@scripts/deps.sh postgres chromium sandbox
	scripts/code-change.sh

desktop: ## Write the desktop app to bin/ (TARGETS="linux windows")
	scripts/desktop.sh

test-desktop: build desktop ## Sign in and work on local files in the desktop app's real window, under Xvfb (Linux)
	@scripts/deps.sh postgres sandbox display
	CGO_ENABLED=0 GOWORK=off go -C frontends/desktop test ./...
	scripts/desktop-test.sh $(ARGS)

test-mobile: build ## Run the phone apps' cores against a real server, and draw the Android screens (APPS="android ios")
	@scripts/deps.sh postgres
	scripts/mobile-test.sh $(APPS)

test-phone: ## Have the real Hermes work a fake phone through the real adb, with no outside network (Linux)
	@scripts/deps.sh postgres sandbox adb
	scripts/phone-test.sh $(ARGS)

test-deploy: build ## Check the chart, Envoy's configuration, the Tiltfile and the Compose file (Linux)
	@scripts/deps.sh postgres deploy
	scripts/deploy-test.sh $(ARGS)

test-openapi: build ## Send Schemathesis's requests to every REST route, with no outside network (Linux)
	@scripts/deps.sh postgres schemathesis
	scripts/openapi-test.sh $(ARGS)

fuzz: ## Fuzz each of FFAI's own parsers (TIME=30s PKG=./libs/...)
	scripts/fuzz.sh $(or $(TIME),30s) $(PKG)

release: ## Write archives and checksums to dist/ (VERSION=v1.2.0 TARGETS=linux/amd64)
	@scripts/deps.sh web
	@scripts/web.sh
	scripts/release.sh

lint: ## Run the static checks (CHECKS="proto breaking drift tidy go shell web")
	@scripts/deps.sh generators linters web
	@scripts/check.sh $(CHECKS)

generate: ## Regenerate code from the protos and SQL
	@scripts/deps.sh generators
	@scripts/generate.sh

bench: build ## Measure FFAI beside its peers (ARGS=-h lists the options)
	@scripts/deps.sh postgres mcp sandbox chromium
	tools/bench/run.sh $(ARGS)

soak: build ## Run a mixed load for 30 minutes, and fail if memory or goroutines grow (Linux)
	@scripts/deps.sh postgres
	CGO_ENABLED=0 GOWORK=off go build -C tools/bench -mod=mod -o $(CURDIR)/.deps/bench/ .
	.deps/bench/bench -workload soak $(ARGS)

bench-web: build ## Measure the web app against its targets
	@scripts/deps.sh postgres chromium
	scripts/e2e.sh --config playwright.bench.ts

deps: ## Install what the Go tests need
	@scripts/deps.sh postgres mcp oidc sdks cc sandbox sandbox_tools

clean: ## Remove what was built or installed in this checkout; data stays
	rm -rf bin dist .deps tests/*/node_modules tests/clients/*/node_modules frontends/node_modules frontends/*/node_modules services/gateway/internal/edge/bundle/dist
