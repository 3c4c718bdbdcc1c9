"""Figures, by the optional matplotlib. None of them touches pyplot or opens a window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastrec.data.files import atomic_write
from fastrec.evaluation.plan import HIT_RATES, several

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
MAX_ROWS = 400
_LONGEST_LABEL = 60
_PANELS_ACROSS = 4


def canvas(width: float = 6.4, height: float = 4.2) -> Figure:
    """An empty figure. Calling this early tells whether matplotlib is there."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "figures need matplotlib, fastrec's plot extra: run pip install matplotlib"
        ) from error
    return Figure((width, height), dpi=130, layout="constrained")


def save(figure: Figure, path: str | PathLike[str]) -> None:
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise ValueError(f"cannot tell a picture format from {path}: end it in .png, .svg or .pdf")
    with atomic_write(path, private=False) as temporary:
        figure.savefig(temporary, format=kind)


def comparison(
    frame: pd.DataFrame,
    path: str | PathLike[str] | None = None,
    metrics: str | Sequence[str] | None = None,
) -> Figure:
    """Draw a panel for each metric of an evaluation, with its intervals as error bars.

    It needs matplotlib, and opens no window.

    Parameters
    ----------
    frame : pandas.DataFrame
        From `fastrec.evaluate`, with up to 400 rows. A column such as ``published HLU`` is marked
        beside the measured one.
    path : str or path, optional
        A .png, .svg or .pdf file to save the figure in.
    metrics : str or list of str, optional
        The metrics to draw. By default all are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import fastrec as fr
    >>> from fastrec.evaluation import plots
    >>> train, test = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 10).split(0.2)
    >>> figure = plots.comparison(fr.evaluate(fr.Popularity(), train, test), metrics="R@10")
    >>> figure.axes[0].get_title()
    'R@10, %'
    """
    names = _metrics_of(frame, metrics)
    labels = [_label(key, frame.index.names) for key in frame.index]
    across = math.ceil(len(names) / (down := math.ceil(len(names) / _PANELS_ACROSS)))
    margin = 0.5 + 0.085 * max(map(len, labels))
    figure = canvas(margin + 2.7 * across, 0.5 + down * (0.8 + 0.24 * len(frame)))
    rows = np.arange(len(frame))
    colours = [f"C{code % 10}" for code in _blocks(frame.index)]
    legend = {}
    for place, name in enumerate(names):
        axes = figure.add_subplot(down, across, place + 1)
        if f"{name} low" in frame:
            axes.hlines(rows, frame[f"{name} low"], frame[f"{name} high"], colours)
        legend["measured"] = axes.scatter(frame[name], rows, 14, colours, zorder=3)
        if f"published {name}" in frame:
            theirs = frame[f"published {name}"]
            legend["published"] = axes.scatter(theirs, rows, 24, "C1", marker="x", zorder=2)
        first = place % across == 0
        axes.set_yticks(rows, labels if first else [""] * len(rows), parse_math=False, usetex=False)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_title(f"{name}, %", parse_math=False, usetex=False)
        axes.grid(alpha=0.25)
    if len(legend) > 1:
        figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=2)
    if confidence := frame.attrs.get("confidence"):
        note = f"Bars are {100 * confidence:g}% intervals, by a bootstrap over customers"
        figure.supxlabel(note, fontsize="small")
    if path is not None:
        save(figure, path)
    return figure


def _metrics_of(frame: pd.DataFrame, metrics: str | Sequence[str] | None) -> list[str]:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"expected a frame from fastrec.evaluate, not {type(frame).__name__}")
    if not 0 < len(frame) <= MAX_ROWS:
        raise ValueError(f"a figure shows 1 to {MAX_ROWS} rows, and this frame has {len(frame):,}")
    columns = frame.columns.astype(str)
    is_metric = columns.isin([*HIT_RATES, "HLU"]) | columns.str.fullmatch(r"\w+@\d+")
    present = list(columns[is_metric])
    names = present if metrics is None else several("metrics", metrics)
    if not present:
        raise ValueError("the frame has no metric to plot: give one from fastrec.evaluate")
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"the frame has no metric {missing[0]!r}: it has {', '.join(present)}")
    return names


def _blocks(index: pd.Index) -> np.ndarray:
    """A number for each row's cart size and segment."""
    return index.droplevel(-1).factorize()[0] if index.nlevels > 1 else np.zeros(len(index), int)


def _label(key: object, levels: Sequence[object]) -> str:
    parts = [" ".join(str(part).split()) for part in (key if isinstance(key, tuple) else [key])]
    if levels[0] == "cart_size":
        parts[0] = f"cart of {parts[0]}"
    if "repeats" in levels:
        place = list(levels).index("repeats")
        parts[place] = f"repeats: {parts[place]}"
    short = [f"{part[:_LONGEST_LABEL]}…" if len(part) > _LONGEST_LABEL else part for part in parts]
    return " · ".join(short)
