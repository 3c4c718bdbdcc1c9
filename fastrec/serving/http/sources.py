"""The model and stock files, watched, and a snapshot of the last good content of each."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.shop import SavedModel, Shop
from fastrec.serving.http.snapshots import Snapshot
from fastrec.serving.http.stock import Stock, UnknownStockError
from fastrec.serving.request import SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.base import Model

MODEL = ""  # the model's name among the stock lists'
Snapshots = dict[str, Snapshot]

_log = logging.getLogger("fastrec.serve")


class Files(NamedTuple):
    """What to serve, and how each is read."""

    model: Path
    read_model: Callable[[Path], Model]
    stock: Mapping[str, Path]
    read_stock: Callable[[Path, Model], SharedAndOwn]


@dataclass
class _Watch:
    """A file's state at the last look, and when it was last read."""

    path: Path
    seen: object = None
    read: object = None

    def state(self) -> object:
        try:
            status = self.path.stat()
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def has_settled_anew(self) -> bool:
        """A file that is being written in place is left until it is the same at two looks."""
        before, self.seen = self.seen, self.state()
        return before == self.seen != self.read


class Sources:
    """A file that is bad at the start raises. Later it is logged, and its last snapshot stays."""

    def __init__(self, files: Files, metrics: Metrics) -> None:
        self._files, self._metrics = files, metrics
        self._watches = {
            name: _Watch(path.expanduser())
            for name, path in {MODEL: files.model, **files.stock}.items()
        }
        self.snapshots: Snapshots = {}
        for watch in self._watches.values():
            watch.seen = watch.state()
        self._read([*self._watches])

    def refresh(self) -> Snapshots:
        """Look at the files, and return the snapshots that are new."""
        return self._read([name for name, each in self._watches.items() if each.has_settled_anew()])

    def close(self) -> None:
        while self.snapshots:
            self.snapshots.popitem()[1].close()

    def _read(self, changed: list[str]) -> Snapshots:
        new = []
        if MODEL in changed and self._renew(MODEL, self._model):
            new.append(MODEL)
        # Stock by store is read anew for each model, whose customers may shop elsewhere.
        lists = [name for name in self._files.stock if name in changed or new]
        if lists:
            read = partial(self._stock, self.snapshots[MODEL].value().model)
            new += [name for name in lists if self._renew(name, read)]
        return {name: self.snapshots[name] for name in new}

    def _renew(self, name: str, read: Callable[[Path], object]) -> bool:
        watch, old = self._watches[name], self.snapshots.get(name)
        what = f"the stock {name!r}" if name else "the model"
        if old and watch.state() != watch.seen:
            watch.read = None  # it is being written, and is read when that ends
            return False
        watch.read = watch.seen
        try:
            value = read(watch.path)
            if old and watch.state() != watch.read:
                return False
            self.snapshots[name] = Snapshot.of(value)
        except Exception as error:
            if old is None:
                raise
            self._metrics.count("files_refused")
            _log.error(
                "%s stays as it was: %s cannot be used (%s)", what, watch.path, _cause(error)
            )
            return False
        if old:
            old.close()
        self._metrics.count("files_loaded")
        _log.info("loaded %s from %s", what, watch.path)
        return True

    def _model(self, path: Path) -> SavedModel:
        status = path.stat()
        saved = SavedModel(self._files.read_model(path), status.st_mtime, status.st_size)
        Shop(saved, {}).warm_up()  # proves that it answers, before any worker depends on it
        return saved

    def _stock(self, model: Model, path: Path) -> Stock:
        return Stock.of(self._files.read_stock(path, model), model)


def _cause(error: Exception) -> str:
    """A reader's own message may quote the file, and so a customer's id."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, UnknownStockError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return "it is damaged, cut short or of the wrong kind: fastrec recommend says how"
