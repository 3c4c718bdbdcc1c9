"""Which files a path, a folder or a pattern stands for, and in what order."""

import glob
import os
import re
from pathlib import Path

_HIDDEN = (".", "_", "~$")
_DATA_NAME = re.compile(r"\.(csv|tsv|parquet|pq|jsonl?|ndjson|xlsx?|ods|inter)(\.\w+)?$", re.I)


def files_of(source: str | os.PathLike[str]) -> tuple[list[Path], list[str]]:
    """A file, a folder's data files, or a pattern's matches. Also the names passed over."""
    path = Path(source).expanduser()
    if path.is_dir():
        found = glob.glob("**", root_dir=path, recursive=True)  # noqa: PTH207
        names = [Path(name).as_posix() for name in found if (path / name).is_file()]
        data, others = data_files(f"the folder {path}", names)
        return [path / name for name in data], others
    found = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    return [Path(n) for n in sorted(found, key=_natural) if "/~$" not in f"/{n}"] or [path], []


def data_files(source: str, names: list[str]) -> tuple[list[str], list[str]]:
    """The names of data files, or all if none is named as one. Also the names passed over."""
    names = [name for name in names if not any(p.startswith(_HIDDEN) for p in name.split("/"))]
    if not names:
        raise FileNotFoundError(f"{source} holds no CSV, Parquet, Excel or JSON file")
    others = [name for name in names if not _DATA_NAME.search(name)]
    data = sorted(set(names) - set(others) or names, key=_natural)
    return data, others if len(others) < len(names) else []


def _natural(name: str) -> list[str | int]:
    """part2 before part10, since without times the files' order is the baskets' order."""
    return [int(s) if n % 2 else s for n, s in enumerate(re.split(r"([0-9]+)", name))]
