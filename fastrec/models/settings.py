"""Settings as dataclass fields."""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from fastrec.engine.threads import MAX_THREADS
from fastrec.options import check_whole


@dataclass(eq=False, kw_only=True, repr=False)
class Configurable:
    """Settings as dataclass fields, with scikit-learn's `get_params` and `set_params`."""

    threads: int | None = None
    seed: int = 0

    # Settings that can change without fitting again.
    _serving_settings: ClassVar[frozenset[str]] = frozenset({"threads"})

    def __post_init__(self) -> None:
        self._check_settings()

    def _check_settings(self) -> None:
        check_whole("seed", self.seed, 0, 2**63 - 1)
        if self.threads is not None:
            check_whole("threads", self.threads, 1, MAX_THREADS)

    def _forget(self) -> None:
        """Drop what was fitted."""
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the settings.

        Parameters
        ----------
        deep : bool, default True
            Has no effect. scikit-learn's tools pass it.

        Returns
        -------
        dict
            The settings by name, as the constructor takes them.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Trending(days=7).get_params()
        {'days': 7, 'threads': None, 'seed': 0}
        """
        ordered = sorted(fields(self), key=lambda field: field.kw_only is True)
        return {field.name: getattr(self, field.name) for field in ordered}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. One that affects training leaves the model unfitted.

        Parameters
        ----------
        **settings
            New values by name. If any is refused, none is changed.

        Returns
        -------
        Model
            The model itself.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Trending().set_params(days=7, threads=2)
        Trending(days=7, threads=2)
        """
        current = self.get_params()
        if unknown := settings.keys() - current.keys():
            raise ValueError(
                f"{type(self).__name__} has no setting {min(unknown)!r}: "
                f"it has {', '.join(current)}"
            )
        replace(self, **settings)  # checks them before anything changes
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        trains = name in self.__dataclass_fields__ and name not in self._serving_settings
        if trains and repr(value) != repr(vars(self).get(name, value)):
            self._forget()
        if name in self._serving_settings and name in vars(self):
            replace(self, **{name: value})  # checked now, so that no query has to
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        defaults = {field.name: repr(field.default) for field in fields(self)}
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"
