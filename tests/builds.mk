# The tests on other versions, compilers and processors. Each has an environment in build/NAME.
NEWEST_PYTHON ?= 3.15
ARM_ROOT ?= /usr/aarch64-linux-gnu
UV := $(BIN)/uv --quiet
THIS_PROCESSORS_ISAS = baseline $(sort $(shell grep -o -m 1 'avx2\|avx512' /proc/cpuinfo))
# uv installs no bytecode, and compiling it at every import is slow, above all when emulated.
unexport PYTHONDONTWRITEBYTECODE

KERNEL_TESTS := tests/engine tests/test_instruction_sets.py tests/models tests/implicit_layer \
	tests/data/test_baskets.py tests/data/test_ids.py tests/data/test_read_in_pieces.py \
	tests/evaluation/test_evaluate.py tests/fuzz/test_saved_models.py tests/fuzz/test_implicit_files.py
FLOOR_TESTS := tests/data/test_read_meaning.py tests/data/test_read_formats.py \
	tests/data/test_datasets.py tests/cli/test_evaluate_tables.py tests/evaluation/test_plots.py \
	tests/models/test_saved_versions.py tests/models/test_factorization_machine.py \
	tests/implicit_layer/test_queries.py tests/serving_http/test_answers.py

.PHONY: test-floors test-newest test-clang test-arm sanitize

# $(call compile,NAME) brings the copy of fastrec in build/NAME/lib up to date.
compile = build/compiler/bin/python setup.py --quiet \
	build --build-base build/$(1) --build-lib build/$(1)/lib build_ext --parallel $(JOBS)
# $(call pytest,NAME) tests that copy. The safe path keeps the checkout's own from being imported.
pytest = PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/$(1)/lib \
	build/$(1)/bin/python $(PYTEST) $(or $(TESTS),$(KERNEL_TESTS))

# Old libraries call what their own, newer dependencies have deprecated.
test-floors: $(VENV)/installed build/floors/ready ## the lowest versions that pyproject.toml allows
	PYTHONPATH=$(CURDIR) NUMBA_CACHE_DIR=$(CURDIR)/build/floors/numba \
		build/floors/bin/python $(PYTEST) -W ignore::DeprecationWarning \
		$(or $(TESTS),$(FLOOR_TESTS))

test-newest: build/python$(NEWEST_PYTHON)/bin/python ## the newest Python and libraries
	FASTREC_BUILD_ISAS="$(ISAS)" $(MAKE) test PYTHON=$< VENV=build/newest$(NEWEST_PYTHON)

test-clang: build/compiler/ready build/clang/ready
	CC=clang FASTREC_BUILD_ISAS="$(ISAS)" $(call compile,clang)
	$(call pytest,clang)

test-arm: build/compiler/ready build/arm/ready ## 64-bit Arm, emulated
	CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
		CPPFLAGS=-Ibuild/arm/include/python3.11 SETUPTOOLS_EXT_SUFFIX=.so \
		FASTREC_BUILD_ISAS=baseline $(call compile,arm)
	$(call pytest,arm)

# Python itself is not instrumented, so the runtime is loaded first and its leaks are ignored.
# Recording the stack of each of its allocations would take most of the time.
sanitize: build/compiler/ready build/sanitize/ready ## AddressSanitizer and UBSan
	CC=gcc FASTREC_CFLAGS="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all" \
		FASTREC_BUILD_ISAS="$(or $(ISAS),$(THIS_PROCESSORS_ISAS))" $(call compile,sanitize)
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0 \
		$(call pytest,sanitize) --capture=sys -k "not fork"

$(BIN)/uv: | $(BIN)/python
	$(INSTALL) uv

build/python%/bin/python:
	micromamba create --quiet --yes --channel conda-forge --prefix $(CURDIR)/build/python$* python=$*

build/compiler/ready: pyproject.toml | $(BIN)/uv
	$(UV) venv --allow-existing --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --group compile numpy
	@touch $@

build/clang/ready build/sanitize/ready: pyproject.toml | $(BIN)/uv
	$(UV) venv --allow-existing --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --requirements pyproject.toml --extra serve --group test-core
	@touch $@

# Only fastrec's own requirements are held down, and not the tools that test it.
build/floors/ready: pyproject.toml | $(BIN)/uv
	$(UV) venv --allow-existing --python $(BIN)/python $(@D)
	$(UV) pip compile --python $(@D) --resolution lowest-direct --no-deps --all-extras \
		pyproject.toml > $(@D)/floors.txt
	$(UV) pip install --python $(@D) --requirements $(@D)/floors.txt --group test-core
	@touch $@

# The script takes Python's place and name, so that the tests' subprocesses are emulated too.
build/arm/bin/python:
	micromamba create --quiet --yes --channel conda-forge --prefix $(CURDIR)/build/arm \
		--platform linux-aarch64 python=3.11
	rm $@
	printf '#!/bin/sh\nexec qemu-aarch64 -cpu neoverse-n1 -L $(ARM_ROOT) -0 "$$0" "$${0}3.11" "$$@"\n' > $@
	chmod +x $@

build/arm/ready: pyproject.toml | build/arm/bin/python $(BIN)/uv
	$(UV) pip install --python $(@D)/bin/python --requirements pyproject.toml --extra serve --group test-core
	@touch $@
