# Each goal sets up .venv with what it needs. Only Python 3.11 or later and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# With no C compiler on this machine, one comes as a wheel.
COMPILER := $(shell command -v cc || command -v gcc || command -v clang)
BASE := $(VENV)/.has-base $(if $(COMPILER),,$(VENV)/.has-zig)

.PHONY: demo test lint bench generated clean
.NOTPARALLEL:

demo: $(BASE)
	$(BIN)/python -m acl_codegen demo

test: $(BASE) $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(BASE) $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(BASE) $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

generated: $(BASE)
	$(BIN)/python -m acl_codegen generate --spec generated/kernels.toml -o generated

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.has-base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
