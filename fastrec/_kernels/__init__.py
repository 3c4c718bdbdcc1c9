"""The compiled kernels, in the widest instruction set that this processor has.

Set FASTREC_ISA to `baseline`, `avx2` or `avx512` to choose another.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastrec._kernels import single_baseline

AVAILABLE = ("baseline", "avx2", "avx512")[: single_baseline.INSTRUCTION_SET_COUNT]
INSTRUCTION_SET = os.environ.get("FASTREC_ISA") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"FASTREC_ISA={INSTRUCTION_SET} is not an instruction set of this processor: "
        f"choose from {', '.join(AVAILABLE)}"
    )

if TYPE_CHECKING:
    from fastrec._kernels import single_baseline as native
else:
    native = import_module(f"{__name__}.single_{INSTRUCTION_SET}")


def als_kernels(itemsize: int) -> Any:
    """The module with the ALS kernels for floats of this many bytes."""
    return native if itemsize == 4 else import_module(f"{__name__}.double_{INSTRUCTION_SET}")
