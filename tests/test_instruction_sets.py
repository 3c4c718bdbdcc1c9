import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastrec._kernels import AVAILABLE, INSTRUCTION_SET


def python_with(instruction_set, *arguments):
    environment = {**os.environ, "FASTREC_ISA": instruction_set}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", [name for name in AVAILABLE if name != INSTRUCTION_SET])
def test_the_kernels_pass_on_every_other_instruction_set(name):
    chosen = python_with(name, "-c", "from fastrec._kernels import native; print(native.__name__)")
    assert chosen.stdout.strip().endswith(name)
    result = python_with(name, "-m", "pytest", "-q", "-x", str(Path(__file__).parent / "engine"))
    assert result.returncode == 0, result.stdout[-3000:]


def test_an_unknown_instruction_set_is_refused():
    assert "choose from baseline" in python_with("mmx", "-c", "import fastrec._kernels").stderr
