# Needs Python 3.11 or later, a C compiler and make. Everything is installed under .venv.
# docs/developing.md describes the targets.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD := pyproject.toml setup.py $(wildcard kernels/*.* kernels/*/*)
SIZE ?= quick
JOBS ?= 2
EXAMPLES ?= 5000
PYTEST = -m pytest --numprocesses $(JOBS) --dist loadfile
# An environment that uv made has no pip to install with.
MADE_BY_UV = $(shell grep -s '^uv =' $(VENV)/pyvenv.cfg)
INSTALL = $(if $(MADE_BY_UV),uv pip install --python $(BIN)/python,$(BIN)/python -m pip install) --quiet

.PHONY: run install test lint docs bench fuzz check-install clean

run: install ## Huynh's table on Ta-Feng
	$(BIN)/fastrec reproduce huynh2019

install: $(VENV)/installed

test: $(VENV)/group-test
	$(BIN)/python $(PYTEST) $(TESTS)

lint: $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml fastrec._kernels.single_baseline

docs: $(VENV)/group-docs ## the manual and the API reference, as build/docs/index.html
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

# A peer that does not install shows as missing in the report.
bench: $(VENV)/group-bench
	-xargs -n 1 $(INSTALL) < benchmarks/peers.txt
	-PATH="$(abspath $(BIN)):$$PATH" CMAKE_POLICY_VERSION_MINIMUM=3.5 \
		$(INSTALL) --no-build-isolation xlearn
	$(BIN)/python benchmarks/run.py --size $(SIZE)

fuzz: $(VENV)/group-test
	FASTREC_FUZZ_EXAMPLES=$(EXAMPLES) $(BIN)/python $(PYTEST) $(or $(TESTS),tests/fuzz)

check-install: $(VENV)/group-test ## HOW: wheel, sdist, git
	tests/check_install.sh $(BIN)/python $(or $(HOW),wheel)

clean:
	rm -rf $(VENV) build dist *.egg-info fastrec/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"

$(VENV)/installed: $(BUILD) | $(BIN)/python
	@echo "Installing fastrec and compiling its kernels; this takes a minute or two."
	$(INSTALL) --editable ".[serve]"
	@touch $@

$(VENV)/group-%: $(VENV)/installed
	$(INSTALL) --group $*
	@touch $@

include tests/builds.mk
