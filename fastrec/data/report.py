"""What reading chose and left out."""

from __future__ import annotations

from dataclasses import dataclass, field


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Report:
    """What reading chose and left out, as the ``report`` of `fastrec.Baskets` has it.

    Attributes
    ----------
    source : str
        What was read.
    lines : int
        The number of lines read, with those that were left out.
    columns : dict of str to str
        The column that filled each role, such as "item" or "time".
    left_out : dict of str to int
        The number of lines left out for each reason.
    notes : tuple of str
        What else the reader should know, such as a guessed encoding.
    statuses : dict of str to dict
        For each column of statuses or events, the number of lines kept with each value.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.read({"order_id": [1, 1], "sku": ["tea", None]}).report.left_out
    {'no item': 1}
    """

    source: str = ""
    lines: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    statuses: dict[str, dict[str, int]] = field(default_factory=dict)

    def __str__(self) -> str:
        rows = [f"read: {counted(self.lines, 'line')} from {self.source}"] if self.source else []
        if self.columns:
            chosen = ", ".join(f"{role}={name!r}" for role, name in self.columns.items())
            rows.append(f"columns: {chosen}")
        rows += [f"left out: {n:,} ({reason})" for reason, n in self.left_out.items()]
        for column, counts in self.statuses.items():
            kept = ", ".join(f"{n:,} {status!r}" for status, n in counts.items())
            rows.append(f"kept: {kept} in the column {column!r}")
        rows += [f"note: {note}" for note in self.notes]
        return "\n".join(rows)
