"""The table and chart of a run, written beside it: `python benchmarks/report.py RESULTS.json`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

SET_NAMES = {"baseline": "Baseline", "avx2": "AVX2", "avx512": "AVX-512"}
COLOURS = ["#2a6f97", "#e09f3e"]


def duration(seconds):
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def ratio(race):
    return race["theirs"] / race["ours"]


def times(value):
    """A loss is never rounded up to 1."""
    if value < 1:
        return f"{min(value, 0.99):.2f}×"
    return f"{value:.1f}×" if value < 10 else f"{value:.0f}×"


def rows(runs):
    """For each work and case, its race under each instruction set that ran it."""
    found = defaultdict(dict)
    for name, run in runs.items():
        for race in run["races"]:
            found[race["work"], race["case"]][name] = race
    works = list(dict.fromkeys(work for work, _ in found))
    return sorted(found.items(), key=lambda row: works.index(row[0][0]))


def markdown(header, lines):
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def table(runs):
    """Times and memory are those of the first instruction set. Each set has its own ratio."""
    lines = []
    for (work, case), races in rows(runs):
        first = races.get(next(iter(runs)))
        cells = [work, case, "", ""]
        if first:
            cells[2:] = duration(first["ours"]), f"{first['peer']}, {duration(first['theirs'])}"
        for name in runs:
            race = races.get(name)
            cells.append(("" if race["steady"] else "~") + times(ratio(race)) if race else "")
        memory = first["memory"] if first and first["memory"] else []
        cells.append(" / ".join(f"{each / 1e6:.0f}" for each in memory))
        # A shortfall under any instruction set shows.
        text, falls_short = max((race["verdict"] for race in races.values()), key=lambda v: v[1])
        lines.append([*cells, f"**{text}**" if falls_short else text])
    ratios = [f"Ratio, {SET_NAMES[name]}" for name in runs]
    header = ["Work", "Case", "fastrec", "Fastest peer", *ratios, "MB, ours / peer's", "Answers"]
    return markdown(header, lines)


def page(results):
    runs = results["runs"]
    races = [race for run in runs.values() for race in run["races"]]
    shapes = {name: cells for run in runs.values() for name, cells in run["shapes"].items()}
    notes = [
        f"{results['processor']}, {results['threads']} cores. The times are with "
        f"{SET_NAMES[next(iter(runs))]}. A ratio is the peer's time over fastrec's, so under 1 the "
        "peer is faster."
    ]
    if len(runs) > 1:
        notes.append("For AVX2, OpenBLAS and faiss are held to it too; other peers are not.")
    if not all(race["steady"] for race in races):
        notes.append("A ratio with ~ had not settled when its repeats ran out.")
    peers = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    parts = [
        " ".join(notes),
        table(runs),
        markdown(
            ["Shape", "Data", "Customers × items", "Entries"],
            [[name, *cells] for name, cells in sorted(shapes.items())],
        ),
        f"The peers were {peers}.",
    ]
    if missing := sorted({name for race in races for name in race["missing"]}):
        parts.append(f"Not installed, and so not raced: {', '.join(missing)}.")
    not_run = {name: why for run in runs.values() for name, why in run["not_run"].items()}
    parts += [f"`{name}` did not finish: {why}." for name, why in not_run.items()]
    return "\n\n".join(parts) + "\n"


def chart(runs, path):
    """Each ratio in the table as a dot, on a line for its work."""
    from matplotlib.figure import Figure

    works = defaultdict(list)
    for (work, _), races in rows(runs):
        works[work].append(races)
    figure = Figure(figsize=(9, 1.2 + 0.28 * len(works) * len(runs)), layout="constrained")
    axes, labels, every = figure.subplots(), [], [1]
    for place, (work, cases) in enumerate(works.items()):
        peers = sorted({race["peer"] for races in cases for race in races.values()})
        labels.append(f"{work} ({', '.join(peers)})")
        for order, name in enumerate(runs):
            values = sorted(ratio(races[name]) for races in cases if name in races)
            if values:
                height = place + 0.4 * (order - (len(runs) - 1) / 2)
                axes.plot(values, [height] * len(values), "o-", color=COLOURS[order])
                text = " to ".join(dict.fromkeys([times(values[0]), times(values[-1])]))
                axes.text(1.12 * values[-1], height, text, va="center")
                every += values
    for order, name in enumerate(runs):
        axes.plot([], [], "o-", color=COLOURS[order], label=SET_NAMES[name])
    figure.legend(loc="outside upper right", ncols=len(runs), frameon=False)
    axes.axvline(1, color="grey", linewidth=1, zorder=0)
    axes.set_yticks(range(len(works)), labels)
    axes.set(xscale="log", xlabel="times the speed of the fastest peer; a dot for each case")
    ticks = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set(xlim=(min(every) / 1.3, 5 * max(every)), ylim=(len(works) - 0.4, -0.6))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def write(source):
    results = json.loads(source.read_text())
    text = page(results)
    print(text)
    source.with_suffix(".md").write_text(text, encoding="utf-8")
    chart(results["runs"], source.with_suffix(".png"))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
