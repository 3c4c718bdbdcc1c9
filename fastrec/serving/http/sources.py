"""The model and stock files, watched, and the last good content of each."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.shop import SavedModel, Shop
from fastrec.serving.http.stock import Stock
from fastrec.serving.request import SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.base import Model

Content = TypeVar("Content")

_log = logging.getLogger("fastrec.serve")


class Files(NamedTuple):
    """What to serve, and how each is read."""

    model: Path
    read_model: Callable[[Path], Model]
    stock: Mapping[str, Path]
    read_stock: Callable[[Path, Model], SharedAndOwn]


class _UnknownStockError(ValueError):
    """Such a file is the wrong one, or has lost its lines."""


@dataclass
class _Watch:
    """A file's state at the last look, and when it was last read."""

    what: str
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
    """A file that is bad at the start raises. Later it is logged, and its last content stays.

    `shop` holds all of them, ready to answer, and `version` rises whenever that is replaced.
    """

    def __init__(self, files: Files, metrics: Metrics) -> None:
        self._files, self._metrics, self.version = files, metrics, 0
        self._model = _Watch("the model", files.model.expanduser())
        self._stock = {
            name: _Watch(f"the stock {name!r}", path.expanduser())
            for name, path in files.stock.items()
        }
        for watch in (self._model, *self._stock.values()):
            watch.seen = watch.read = watch.state()
        saved = self._read_model(self._model.path)
        stock = {name: self._read_stock(saved, each.path) for name, each in self._stock.items()}
        self.shop = Shop(saved, stock)
        self.shop.warm_up()

    def refresh(self) -> None:
        """Look at the files, and take up those that have changed."""
        changed = [name for name, watch in self._stock.items() if watch.has_settled_anew()]
        saved, stock = self.shop.saved, {}
        if self._model.has_settled_anew():
            saved = self._reread(self._model, self._read_model) or saved
        # Stock by store is read anew for each model, whose customers may shop elsewhere.
        for name in changed if saved is self.shop.saved else self._stock:
            if new := self._reread(self._stock[name], partial(self._read_stock, saved)):
                stock[name] = new
        if stock or saved is not self.shop.saved:
            self.shop = Shop(saved, self.shop.stock | stock)
            self.shop.warm_up()
            self.version += 1

    def _reread(self, watch: _Watch, read: Callable[[Path], Content]) -> Content | None:
        if watch.state() != watch.seen:
            watch.read = None  # it is being written, and is read when that ends
            return None
        watch.read = watch.seen
        try:
            content = read(watch.path)
        except Exception as error:
            self._metrics.count("files_refused")
            cause = _cause(error)
            _log.error("%s stays as it was: %s cannot be used (%s)", watch.what, watch.path, cause)
            return None
        if watch.state() != watch.read:
            return None
        self._metrics.count("files_loaded")
        _log.info("loaded %s from %s", watch.what, watch.path)
        return content

    def _read_model(self, path: Path) -> SavedModel:
        status = path.stat()
        saved = SavedModel(self._files.read_model(path), status.st_mtime, status.st_size)
        Shop(saved, {}).warm_up()  # proves that it answers, before any worker depends on it
        return saved

    def _read_stock(self, saved: SavedModel, path: Path) -> Stock:
        stock = Stock.of(self._files.read_stock(path, saved.model), saved.model)
        if all(len(each.coded(saved.model.catalogue).codes) == 0 for each in stock.lists):
            raise _UnknownStockError(f"the model knows none of the items in {path}")
        return stock


def _cause(error: Exception) -> str:
    """A reader's own message may quote the file, and so a customer's id."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, _UnknownStockError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return "it is damaged, cut short or of the wrong kind: fastrec recommend says how"
