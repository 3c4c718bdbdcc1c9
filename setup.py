"""Builds the kernels once for each instruction set. Everything else is in pyproject.toml."""

import os
import platform
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq"]
INSTRUCTION_SETS = {"baseline": []}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS |= {"avx2": AVX2, "avx512": AVX512}
# For quicker test builds, and for cross-compiling. Such a build does not run on every processor.
if chosen := os.environ.get("FASTREC_BUILD_ISAS", "").split():
    INSTRUCTION_SETS = {name: INSTRUCTION_SETS[name] for name in ("baseline", *chosen)}

# Without contraction, only the fused multiply-adds that the kernels spell out are made.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv", "-Wno-psabi"]
EXTRA = os.environ.get("FASTREC_CFLAGS", "").split()  # unlike CFLAGS, these come last and win
# The kernels rely on inlining to turn their size arguments into constants.
MACROS = [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
MACROS += [("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")]

extensions = [
    Extension(
        f"fastrec._kernels.{precision}_{name}",
        [f"kernels/{precision}_{name}.pyx"],
        include_dirs=["kernels/core", np.get_include()],
        depends=sorted(str(path) for path in Path("kernels").rglob("*.*")),
        define_macros=[*MACROS, (f"FASTREC_{precision.upper()}", "1")],
        extra_compile_args=FLAGS + flags + EXTRA,
        extra_link_args=EXTRA,
    )
    for precision in ("single", "double")
    for name, flags in INSTRUCTION_SETS.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        include_path=["kernels"],
        compiler_directives={
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
