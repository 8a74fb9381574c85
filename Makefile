PYTHON ?= python3
BIN := .venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH):$(CURDIR)/.tools/conda/bin
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
RUST := Cargo.toml Cargo.lock $(shell find rust_core -name '*.rs' -o -name Cargo.toml)

.PHONY: demo check lint test coverage packaging bench lock
.NOTPARALLEL:

demo: .venv/loadkin
	$(BIN)/loadkin demo

check: lint test packaging

lint: .venv/dev .venv/loadkin
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

test: .venv/dev .venv/loadkin
	scripts/install-test-tools.sh
	$(BIN)/pytest

coverage: .venv/dev .venv/loadkin
	scripts/install-test-tools.sh
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

packaging: .venv/dev
	scripts/check-packaging.sh

bench: .venv/dev .venv/peers .venv/loadkin .tools/stream-peers
	LOADKIN_STREAM_PEERS=$(CURDIR)/.tools/stream-peers/bin/python $(BIN)/python -m benchmarks $(ARGS)

# Add ARGS=--upgrade to move the pins.
lock: $(BIN)/uv
	$(BIN)/uv pip compile $(LOCK) pyproject.toml -o requirements/runtime.txt
	$(BIN)/uv pip compile $(LOCK) pyproject.toml --extra dask --group dev -c requirements/runtime.txt -o requirements/dev.txt
	$(BIN)/uv pip compile $(LOCK) --group peers -c requirements/dev.txt -o requirements/peers.txt
	$(BIN)/uv pip compile $(LOCK) --group stream-peers -o requirements/stream-peers.txt
	$(BIN)/uv pip compile $(LOCK) --group build -c requirements/dev.txt -o requirements/build.txt
LOCK = --quiet --universal --fork-strategy fewest --python-version 3.11 --no-header --no-annotate $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c requirements/build.txt uv

.venv/runtime .venv/dev .venv/peers .venv/build: .venv/%: requirements/%.txt | $(BIN)/uv
	$(INSTALL) -r $<
	touch $@

.tools/stream-peers: requirements/stream-peers.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $@
	$(INSTALL) --python $@/bin/python -r $<

.venv/loadkin: .venv/runtime .venv/build pyproject.toml $(RUST)
	$(INSTALL) --no-deps --no-build-isolation --reinstall-package loadkin --editable .
	$(BIN)/python -m compileall -q python/loadkin batch streams
	touch $@
