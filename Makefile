# `make demo` and `make test` install what they need. docs/development.md explains the rest.

HOST := target/release/probehost
CARGO ?= cargo
GUEST_FLAGS := --locked --profile probe --target wasm32-wasip2
GUEST_OUT := target/wasm32-wasip2/probe

# A probe is a folder, and its files say which language it is in.
folders = $(patsubst %/$(2),%,$(wildcard $(1)/*/$(2)))
RUST_GUESTS := $(call folders,probes,Cargo.toml) $(call folders,fixtures,Cargo.toml)
TS_GUESTS := $(call folders,probes,probe.ts) $(call folders,fixtures,probe.ts)
TS_SDK := $(shell find guest-sdk/typescript wit -name node_modules -prune -o -type f -print)
NODE_MODULES := node_modules/.package-lock.json
VENV := target/venv/installed
COMPONENTIZE_PY := target/venv/bin/componentize-py --quiet -d wit -w probe

.NOTPARALLEL:
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: build demo test lint soak bench dist host probes rust-probes toolchain

build: host probes

demo: host rust-probes
	$(HOST) run target/probes/stale_running.wasm --seed 5

test: build
	@scripts/require.sh git chromium ffmpeg tmux vim redis-server redis-cli socat asciinema unshare ip perl
	npm test
	$(CARGO) test --locked --workspace --exclude probehost
	$(CARGO) test --locked --release --no-fail-fast

# `make bench BENCH="--only flood proxy"` runs some of the parts.
bench: host rust-probes $(VENV)
	@scripts/require.sh tmux socat unshare
	target/venv/bin/python -m bench $(BENCH)

lint: toolchain $(NODE_MODULES) $(VENV)
	@scripts/require.sh actionlint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --release --all-targets -- -D warnings
	$(CARGO) clippy --locked --workspace --exclude probehost --all-targets -- -D warnings
	npm run lint
	$(foreach guest,$(TS_GUESTS),npx tsc --project $(guest) &&) true
	target/venv/bin/ruff format --check .
	target/venv/bin/ruff check .
	rm -rf target/python-bindings && $(COMPONENTIZE_PY) bindings target/python-bindings
	MYPYPATH=target/python-bindings target/venv/bin/mypy --cache-dir target/mypy \
		--config-file probes/hello_py/pyproject.toml probes/hello_py
	target/venv/bin/mypy --cache-dir target/mypy --strict scripts
	target/venv/bin/mypy --cache-dir target/mypy --config-file bench/pyproject.toml bench
	PATH="target/tools/bin:$$PATH" actionlint

# Campaigns that take too long for CI. `make soak PARTS="find shrink"` picks some.
soak: build
	@scripts/require.sh git vim
	python3 scripts/soak $(PARTS)

dist: build
	scripts/dist.sh

host: toolchain
	$(CARGO) build --locked --release

probes: rust-probes $(TS_GUESTS:%=target/%.wasm) target/probes/hello_py.wasm

rust-probes: toolchain
	$(CARGO) build $(GUEST_FLAGS) $(addprefix -p ,$(notdir $(RUST_GUESTS)))
	@mkdir -p target/probes target/fixtures
	@$(foreach guest,$(RUST_GUESTS),cp $(GUEST_OUT)/$(notdir $(guest)).wasm target/$(guest).wasm &&) true

$(TS_GUESTS:%=target/%.wasm): target/%.wasm: $$(wildcard %/*.ts) $(TS_SDK) $(NODE_MODULES)
	node guest-sdk/typescript/build/main.mjs $* $@ >/dev/null

target/probes/hello_py.wasm: probes/hello_py/app.py $(wildcard wit/*) $(VENV)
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
