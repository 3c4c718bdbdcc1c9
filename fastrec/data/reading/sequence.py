"""The order of the baskets: by time, or else by each customer's visits, or as in the file."""

import numpy as np

from fastrec.data.grouping import places_in_runs, run_starts
from fastrec.data.reading.dates import DAY, MISSING
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.purchases import numbers
from fastrec.data.reading.runs import Runs
from fastrec.options import option


def start_times(lines: Lines, runs: Runs, basket: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Each basket's earliest moment, given each run's basket and each basket's first run."""
    utc = runs.utc
    if (undated := (utc == MISSING) & (basket >= 0)).any():
        problem = f"the date is missing: fill it in, or give {option('time', False)} to do without"
        raise lines.error(runs.starts[undated.argmax()], problem)
    earliest = np.append(utc[first], 0)
    np.minimum.at(earliest, basket, utc)
    return earliest[:-1]


def by_time(seconds: np.ndarray, customers: np.ndarray, n_customers: int) -> np.ndarray:
    """By time, then customer, then the file's order."""
    elapsed = seconds - seconds.min()
    elapsed //= max(np.gcd.reduce(elapsed), 1)  # so that years of whole days fit one key
    n = len(seconds)
    if int(elapsed.max() + 1) * (n_customers + 1) * n >= 2**63:
        return np.lexsort((customers, seconds))
    return np.sort((elapsed * (n_customers + 1) + customers + 1) * n + np.arange(n)) % n


def check_last_dates(lines: Lines, times: np.ndarray, first_lines: np.ndarray) -> None:
    """Models take the last date for today, so a few dates far beyond the rest are an error."""
    n, gaps = len(times), np.diff(times.view(np.int64))
    future = int(np.count_nonzero(times > np.datetime64("now")))
    few = max(n // 100, min(3, (n - 1) // 2), future * (2 * future <= n))
    if not few or times[(n - 1) // 2] < np.datetime64("1973"):  # plain counts are no dates
        return
    usual = gaps[n // 100 : -few].max(initial=0)
    if (far := gaps[-few:] > max(10 * usual, (90 if n >= 100 else 365) * DAY)).any():
        at = n - few + int(far.argmax())
        last, stray, end = (str(times[each].astype("M8[D]")) for each in (at - 1, at, -1))
        raise lines.error(
            first_lines[at],
            f"the date {stray} is far beyond the others, and would be taken for today. Correct it, "
            f"or give {option('until', last)} to leave it out or {option('until', end)} to keep it",
        )


def by_visits(lines: Lines, first_lines: np.ndarray, customers: np.ndarray) -> np.ndarray:
    """The file's order, unless that is plainly not time. Then everyone's last visit comes last."""
    known = np.flatnonzero(customers >= 0)
    visits = _visit_numbers(lines, first_lines[known], customers[known])
    if visits is None:
        lines.chosen.pop("visit", None)
        if not _grouped(customers[known]):
            return np.arange(len(customers))
    backwards = known[np.lexsort((known if visits is None else visits, customers[known]))][::-1]
    later = np.empty(len(customers), dtype=np.int64)
    later[backwards] = places_in_runs(customers[backwards])
    later[customers < 0] = np.resize(later[known], len(customers) - len(known))  # spread evenly
    note = (
        "there are no dates, and the file is not in order of time: baskets are ordered by each "
        "customer's visits, counted back from the last"
    )
    if note not in lines.notes:
        lines.notes.append(note)
    return np.argsort(-later, kind="stable")


def _visit_numbers(lines: Lines, starts: np.ndarray, customers: np.ndarray) -> np.ndarray | None:
    """Each basket's number among its customer's, if a column counts 1, 2, 3 for each customer."""
    column = lines.columns.get("visit") or lines.columns.get("basket")
    if column is None or not len(customers) or not {"visit", "basket"} & lines.chosen.keys():
        return None
    apart = lines.chosen.get("visit") not in (None, lines.chosen.get("basket"))
    shared = 10 * len(column.values) < 9 * len(customers)
    if not (apart or shared):
        return None
    if np.isnan(visits := np.append(numbers(column), np.nan)[column.codes[starts]]).any():
        return None
    order = np.lexsort((visits, customers))
    steps = np.diff(visits[order])[~run_starts(customers[order])[1:]]
    counting = 2 * np.count_nonzero(steps == 1) > len(steps)
    return visits if len(steps) and (counting or (shared and "visit" in lines.chosen)) else None


def _grouped(customers: np.ndarray) -> bool:
    """Whether a customer's baskets follow each other far more often than chance has it."""
    counts = np.bincount(customers)
    repeats = len(customers) - len(counts)
    if repeats < max(3, len(customers) // 10) or np.count_nonzero(counts > 1) < 2:
        return False
    chance = ((counts / len(customers)) ** 2).sum()
    return bool(np.count_nonzero(~run_starts(customers)) > repeats * (1 + chance) / 2)
