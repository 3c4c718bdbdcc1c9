"""What reading chose and left out."""

from __future__ import annotations

from dataclasses import dataclass, field


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Report:
    """`columns` maps a role ("item", "time", ...) to the column that filled it, and `left_out`
    maps a reason to a number of lines. `lines` counts the lines read, those left out included.
    `statuses` has, for each column of statuses or events, the lines kept with each value."""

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
