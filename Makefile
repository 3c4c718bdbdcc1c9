# Needs Python 3.11 or later, a C compiler and make. Everything is installed under .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD := pyproject.toml setup.py $(wildcard kernels/*.* kernels/*/*)
SIZE ?= quick

.PHONY: run install test lint docs bench sanitize check-install clean

run: install ## Huynh's table on Ta-Feng
	$(BIN)/fastrec reproduce huynh2019

install: $(VENV)/installed

test: $(VENV)/group-test
	$(BIN)/python -m pytest

lint: $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml fastrec._kernels.single_baseline

docs: $(VENV)/group-docs ## the manual and the API reference, as build/docs/index.html
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

# A peer that does not install shows as missing in the report.
bench: $(VENV)/group-bench
	-xargs -n 1 $(BIN)/python -m pip install --quiet < benchmarks/peers.txt
	-PATH="$(abspath $(BIN)):$$PATH" CMAKE_POLICY_VERSION_MINIMUM=3.5 \
		$(BIN)/python -m pip install --quiet --no-build-isolation xlearn
	@mkdir -p .benchmarks
	$(BIN)/python -m pytest benchmarks --size $(SIZE) --benchmark-json .benchmarks/$(SIZE).json
	$(BIN)/python benchmarks/report.py .benchmarks/$(SIZE).json

sanitize: $(VENV)/group-test ## the kernels' tests under AddressSanitizer and UBSan (GCC on Linux)
	tests/sanitize.sh $(BIN)/python

check-install: $(VENV)/group-test ## HOW: wheel, sdist, git
	tests/check_install.sh $(BIN)/python $(or $(HOW),wheel)

clean:
	rm -rf $(VENV) build dist *.egg-info fastrec/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"

$(VENV)/installed: $(BUILD) | $(BIN)/python
	@echo "Installing fastrec and compiling its kernels; this takes a minute or two."
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/group-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
