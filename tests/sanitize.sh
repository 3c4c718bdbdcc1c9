#!/usr/bin/env bash
# Builds the kernels with AddressSanitizer and UBSan in a scratch copy, and runs the tests that
# reach them, malformed matrices included. Usage: sanitize.sh PYTHON
set -euo pipefail
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$(dirname "$0")/.."
cp -r fastrec kernels tests setup.py pyproject.toml README.md LICENSE "$scratch"
cd "$scratch"
rm -f fastrec/_kernels/*.so

FASTREC_CFLAGS="-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all" \
  "$python" setup.py --quiet build_ext --inplace

# Python itself is not instrumented, so the runtime is loaded first and its leaks are ignored.
LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so.6)"
export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc
export PYTHONPATH=$scratch
"$python" -c "import fastrec._kernels as k; assert k.native.__file__.startswith('$scratch')"
"$python" -m pytest -q --capture=sys -k "not fork" \
  tests/engine tests/test_instruction_sets.py tests/models tests/implicit_layer
