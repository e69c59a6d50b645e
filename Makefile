# `make run ARGS="--listen 127.0.0.1:8000"` passes flags to `perch serve`.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
ENV := source .tools/env &&
TARGET := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
SHELL_SCRIPTS := .ci/run scripts/*.sh crates/panes/shell/init.bash crates/panes/src/tmux/start.sh crates/panes/tests/live/*.sh \
	crates/git/src/scripts/*.sh crates/work/src/jobs/*.sh server/bin/tests/stand-ins/*

.PHONY: run dev build test lint test-rust test-crate test-browser test-live test-agents soak fuzz bench release install dist fmt setup setup-tests
.NOTPARALLEL:

run: build
	"$(TARGET)/debug/perch" serve $(ARGS)

dev: setup
	$(ENV) scripts/dev.sh $(ARGS)

build: setup
	@echo "Building Perch. The first build takes some minutes, and is quiet while it compiles the browser bundle."
	$(ENV) cargo build

test: lint test-rust test-browser

lint: setup-tests
	$(ENV) cargo fmt --all --check
	$(ENV) cargo clippy --workspace --all-targets --locked -- -D warnings
	$(ENV) PATH="$${PERCH_WASM_TOOLCHAIN:+$$PERCH_WASM_TOOLCHAIN/bin:}$$PATH" cargo clippy --package perch-frontend \
		--target wasm32-unknown-unknown --target-dir "$(TARGET)/wasm" --locked -- -D warnings
	shellcheck $(SHELL_SCRIPTS)
	luacheck --quiet .
	npx prettier --check .
	npx eslint .
	npx tsc --build

test-rust: setup-tests
	$(ENV) cargo test --workspace --locked

# `make test-crate CRATE=chat` runs the tests of one crate, and builds neither the views nor the binary.
test-crate:
	$(ENV) scripts/test-crate.sh $(CRATE) $(ARGS)

test-browser: setup-tests build
	PERCH_BIN="$(TARGET)/debug/perch" npx playwright test --config end2end

# Needs micromamba, and downloads llama.cpp and a small model.
test-live: setup
ifdef HOSTED
	$(ENV) cargo test --workspace --test hosted -- --ignored --nocapture
else
	$(ENV) scripts/test-live.sh
	$(MAKE) setup-tests build
	PERCH_BIN="$(TARGET)/debug/perch" scripts/test-voice.sh
endif

# Installs real coding agents, and runs them with a scripted model. `make test-agents ARGS="-g codex"` runs one.
test-agents: setup-tests build
	PERCH_BIN="$(TARGET)/debug/perch" scripts/test-agents.sh $(ARGS)

# The tests of faults and the fuzzers, at length: about 80 minutes.
soak: setup-tests fuzz
	$(ENV) PERCH_SOAK=1 cargo test --workspace --locked -- --nocapture faults:: fuzzed

# `make fuzz ARGS=60` gives each parser a minute.
fuzz: setup-tests
	$(ENV) scripts/fuzz.sh $(ARGS)

# Rewrites the table in docs/measurements.md. `make bench ARGS=ROW` runs one row.
bench: setup-tests release
	PERCH_BIN="$(TARGET)/release/perch" scripts/bench.sh $(ARGS)

release: setup
	$(ENV) cargo build --release --locked --package perch

# This installs into ~/.local/bin, or with `make install PREFIX=/opt/perch` into that folder's bin.
install: release
	scripts/install.sh "$(TARGET)/release/perch"

dist: release
	$(ENV) scripts/dist.sh "$(TARGET)/release/perch"

fmt: setup-tests
	$(ENV) cargo fmt --all
	npx prettier --write --log-level warn .

setup:
	@scripts/setup.sh

setup-tests:
	@scripts/setup.sh test
