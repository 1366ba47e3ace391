# `make demo` and `make test` install what they need. docs/development.md explains the rest.

HOST := target/release/probehost
CARGO := cargo $(CARGO_FLAGS)
# The builds that the host starts, of the shipped probes and of the tests', share compiled crates
# through this folder. Set it to keep them outside the checkout.
export CARGO_BUILD_BUILD_DIR ?= $(CURDIR)/target

# A probe is a folder, and its files say which language it is in.
folders = $(patsubst %/$(2),%,$(wildcard $(1)/*/$(2)))
RUST_FIXTURES := $(call folders,fixtures,Cargo.toml)
TS_PROBES := $(call folders,probes/*,probe.ts)
TS_FIXTURES := $(call folders,fixtures,probe.ts)
TS_PROBE_FILES := $(patsubst %,target/probes/%.wasm,$(notdir $(TS_PROBES)))
RUST_SDK := $(shell find guest-sdk/rust guest-sdk/opencode wit -type f)
TS_SDK := $(shell find guest-sdk/typescript wit -name node_modules -prune -o -type f -print)
NODE_MODULES := node_modules/.package-lock.json
VENV := target/venv/installed
BOMBADIL := target/peers/node_modules/@antithesishq/bombadil
XPLR := target/peers/programs/bin/xplr
COMPONENTIZE_PY := target/venv/bin/componentize-py --quiet -d wit -w probe
# Under the guests' own profile, their macros are compiled already.
GUESTS := --locked --workspace --exclude probehost --profile probe --config profile.probe.lto=false
# Given to the last crate alone, it costs one more link and no second build.
STATIC := $(if $(filter Linux,$(shell uname -s)),-C target-feature=+crt-static)
HOST_TESTS := $(CARGO) test --locked --release --no-fail-fast

.NOTPARALLEL:
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: build demo test test-quick lint lint-macos soak bench dist host probes rust-probes toolchain

build: host probes

demo: host
	$(HOST) run stale_running.wasm --seed 5

test: test-quick dist
	$(HOST_TESTS) --test agents --test authoring --test packages

# The tests that need no real agent, and build no project.
test-quick: build
	@scripts/require.sh git chromium ffmpeg tmux vim redis-server redis-cli socat asciinema unshare taskset ip perl xz zstd bzip2
	npm test
	$(CARGO) test $(GUESTS)
	$(HOST_TESTS) --lib --test differential --test e2e --test evidence --test layout -- --test-threads 4
	PYTHONPATH=. python3 scripts/soak/zoo.py

# `make bench BENCH="--only flood proxy"` runs some of the parts.
bench: host rust-probes $(VENV) $(BOMBADIL)
	@scripts/require.sh tmux socat unshare bwrap nano vim
	target/venv/bin/python -m bench $(BENCH)

lint: toolchain lint-macos $(NODE_MODULES) $(VENV)
	@scripts/require.sh actionlint shellcheck
	$(CARGO) fmt --all --check
	RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/scripts/clippy.sh" $(CARGO) build --locked --release --all-targets --target-dir target/lint
	$(CARGO) clippy $(GUESTS) --all-targets -- -D warnings
	npm run lint
	$(foreach guest,$(TS_PROBES) $(TS_FIXTURES),npx tsc --project $(guest) &&) true
	target/venv/bin/ruff format --check .
	target/venv/bin/ruff check .
	rm -rf target/python-bindings && $(COMPONENTIZE_PY) bindings target/python-bindings
	MYPYPATH=target/python-bindings target/venv/bin/mypy --cache-dir target/mypy \
		--config-file probes/examples/hello_py/pyproject.toml probes/examples/hello_py
	target/venv/bin/mypy --cache-dir target/mypy --strict scripts
	target/venv/bin/mypy --cache-dir target/mypy --strict action
	target/venv/bin/mypy --cache-dir target/mypy --config-file bench/pyproject.toml bench
	PATH="target/tools/bin:$$PATH" actionlint
	shellcheck .ci/run scripts/*.sh npm/probehost/probehost

# Apple's SDK is not at hand, so the C of the dependencies is left out, and nothing is linked.
lint-macos: toolchain
	@scripts/require.sh aarch64-apple-darwin
	CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true SDKROOT=/ \
		$(CARGO) clippy --locked --release --target aarch64-apple-darwin -- -D warnings

# Campaigns that take too long for CI. `make soak PARTS="find shrink"` picks some.
soak: dist $(BOMBADIL) $(XPLR)
	@scripts/require.sh git vim less bwrap nano ne joe mg hexcurse tweak micro lf ranger venv go bubbletea
	@scripts/require.sh lnav w3m kak vis vifm zile jed elinks calcurse
	PYTHONPATH=. python3 scripts/soak $(PARTS)

dist: build
	$(CARGO) rustc --locked --release -p probehost --bin probehost --target-dir target/static -- $(STATIC)
	rm -rf target/dist
	scripts/dist.sh target/static/release/probehost target/dist

host: toolchain
	@scripts/link-probes.sh
	$(CARGO) build --locked --release

probes: rust-probes $(TS_PROBE_FILES) $(TS_FIXTURES:%=target/%.wasm) target/probes/hello_py.wasm

rust-probes: host $(RUST_FIXTURES:%=target/%.wasm)
	$(HOST) list --save target/probes >/dev/null

$(RUST_FIXTURES:%=target/%.wasm): target/%.wasm: $$(wildcard %/src/*.rs) $(RUST_SDK) | host
	$(HOST) build $* --output $@ >/dev/null

$(TS_PROBE_FILES): target/probes/%.wasm: $$(wildcard probes/*/%/*.ts) $(TS_SDK) $(NODE_MODULES)
	node guest-sdk/typescript/build/main.mjs $(<D) $@ >/dev/null

$(TS_FIXTURES:%=target/%.wasm): target/%.wasm: $$(wildcard %/*.ts) $(TS_SDK) $(NODE_MODULES)
	node guest-sdk/typescript/build/main.mjs $* $@ >/dev/null

target/probes/hello_py.wasm: probes/examples/hello_py/app.py $(wildcard wit/*) $(VENV)
	@mkdir -p $(@D)
	$(COMPONENTIZE_PY) componentize -p $(<D) app -o $@

toolchain:
	@scripts/require.sh cargo cc npm wasm32-wasip2

$(NODE_MODULES): package-lock.json
	npm ci
	@touch $@

$(VENV): requirements-dev.txt
	@scripts/require.sh python3 venv
	python3 -m venv target/venv
	target/venv/bin/pip install --quiet --requirement $<
	@touch $@

$(BOMBADIL):
	npm install --prefix target/peers --ignore-scripts @antithesishq/bombadil@0.7.0

# A TUI in Rust, which Debian 12 lacks.
$(XPLR):
	micromamba create --quiet --yes --prefix "$(CURDIR)/target/peers/programs" --channel conda-forge xplr
