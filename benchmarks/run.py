"""Race fastrec against its peers, and report: `python benchmarks/run.py [--size large]`.

The races run with AVX2, and again with the processor's widest instruction set if that is another.
Other arguments go to pytest, so `-k als` runs some races only, and `--rounds 1` is a quick check.

Two environment variables add to a run:

    FASTREC_GROCER    the folder of a copy of The Complete Journey, which becomes the shape W
    FASTREC_RELEASE   the command of a Python that has release 0.1.0, to race BSFM against
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import packages_distributions, version
from pathlib import Path

import report
from timing import THREADS

from fastrec._kernels import AVAILABLE

# What makes the peers' libraries, and the BLAS that fastrec calls too, keep to AVX2.
HELD_TO_AVX2 = {"OPENBLAS_CORETYPE": "Haswell", "FAISS_OPT_LEVEL": "AVX2"}


def run_races(instruction_set, path, arguments):
    """The results of pytest in a new process, which is when an instruction set is chosen."""
    environment = {name: value for name, value in os.environ.items() if name not in HELD_TO_AVX2}
    environment["FASTREC_ISA"] = instruction_set
    if instruction_set != AVAILABLE[-1]:
        environment |= HELD_TO_AVX2
    path.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", str(Path(__file__).parent), f"--results={path}"]
    status = subprocess.run([*command, *arguments], env=environment).returncode
    if status not in (0, 1):  # 1 is a failed race, which the report shows
        sys.exit(f"the races stopped early, with status {status}")
    return json.loads(path.read_text()), status


def processor():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1] if named else platform.machine()


def versions(runs):
    modules = {name for run in runs.values() for race in run["races"] for name in race["modules"]}
    installed = packages_distributions()
    packages = {installed[module][0] for module in modules - {"fastrec"} if module in installed}
    return {package: version(package) for package in sorted(packages, key=str.lower)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", choices=["quick", "large"], default="quick")
    parser.add_argument("--folder", type=Path, default=Path(".benchmarks"), help="for the results")
    options, for_pytest = parser.parse_known_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    path, runs, worst = options.folder.resolve() / f"{options.size}.json", {}, 0
    for name in AVAILABLE:
        if name in ("avx2", AVAILABLE[-1]):
            arguments = [f"--size={options.size}", *for_pytest]
            runs[name], status = run_races(name, path.with_suffix(f".{name}.json"), arguments)
            worst = max(worst, status)
    results = {"processor": processor(), "threads": THREADS, "versions": versions(runs)}
    path.write_text(json.dumps(results | {"runs": runs}))
    report.write(path)
    return worst


if __name__ == "__main__":
    sys.exit(main())
