"""The table and chart of a run: `python benchmarks/report.py RESULTS.json [CHART.png]`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

OURS, ALONE = "fastrec", "fastrec, 1 thread"
COLUMNS = [
    "Work", "Case", "fastrec", "Fastest peer", "Ratio", "Aim", "MB, ours / peer's", "Threads' gain",
    "Of the limit", "Answers",
]  # fmt: skip


def duration(seconds):
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def races(results):
    """For each piece of work: our entry, our entry on one thread, and the peers', fastest first."""
    groups = defaultdict(dict)
    for each in results["benchmarks"]:
        if "who" in each["extra_info"]:
            groups[each["group"]][each["extra_info"]["who"]] = each["extra_info"]
    for entries in groups.values():
        ours, alone = entries.pop(OURS), entries.pop(ALONE, None)
        yield ours, alone, sorted(entries.values(), key=lambda entry: entry["seconds"])


def row(ours, alone, peers, limits):
    cells = dict.fromkeys(COLUMNS, "") | {"Work": ours["work"], "Case": ours["case"]}
    cells |= {"fastrec": duration(ours["seconds"]), "Aim": f"{ours['target']}×"}
    if peers:
        best, ratio = peers[0], peers[0]["seconds"] / ours["seconds"]
        cells["Fastest peer"] = f"{best['who']}, {duration(best['seconds'])}"
        cells["Ratio"] = f"{ratio:.1f}×" if ratio >= ours["target"] else f"**{ratio:.1f}×, missed**"
        cells["Answers"] = best["note"] or "agree"
        if ours["memory"] is not None:
            cells["MB, ours / peer's"] = f"{ours['memory'] / 1e6:.0f} / {best['memory'] / 1e6:.0f}"
    if missing := set(ours["peers"]) - {peer["who"] for peer in peers}:
        cells["Fastest peer"] += f" (missing or failed: {', '.join(sorted(missing))})"
    if alone:
        cells["Threads' gain"] = f"{alone['seconds'] / ours['seconds']:.2f}×"
    for need, limit, kind in (
        ("flops", "flops_a_second", "sgemm"),
        ("moved", "bytes_a_second", "memory"),
    ):
        if ours[need] and limit in limits:
            cells["Of the limit"] = f"{ours[need] / ours['seconds'] / limits[limit]:.0%} of {kind}"
    return cells.values()


def table(results):
    limits = {k: v for each in results["benchmarks"] for k, v in each["extra_info"].items()}
    machine = results["machine_info"]
    lines = [COLUMNS, ["---"] * len(COLUMNS), *(row(*race, limits) for race in races(results))]
    return "\n".join(
        [
            f"{machine['cpu']['brand_raw']}, {machine['threads']} cores, "
            f"{machine['instruction_set']}; sgemm {limits.get('flops_a_second', 0) / 1e9:.0f} "
            f"GFLOP/s, memory {limits.get('bytes_a_second', 0) / 1e9:.0f} GB/s.\n",
            *(f"| {' | '.join(line)} |" for line in lines),
        ]
    )


def chart(results, path):
    from matplotlib.figure import Figure

    ratios, peers_of = defaultdict(list), defaultdict(set)
    for ours, _, peers in races(results):
        if peers:
            ratios[ours["work"]].append(peers[0]["seconds"] / ours["seconds"])
            peers_of[ours["work"]].add(peers[0]["who"].split(",")[0])
    figure = Figure(figsize=(8, 1.2 + 0.36 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(ratios.values()):
        low, high = min(values), max(values)
        axes.barh(place, low - 1, 0.6, left=1, color="#2a6f97")
        axes.barh(place, high - low, 0.6, left=low, color="#a9d6e5")
        text = f"{low:.1f}×" if high - low < 0.1 else f"{low:.1f} to {high:.1f}×"
        axes.text(1.05 * max(high, 1), place, text, va="center")
    labels = [f"{work} ({', '.join(sorted(peers_of[work]))})" for work in ratios]
    axes.set_yticks(range(len(ratios)), labels)
    every = [value for values in ratios.values() for value in values]
    axes.set(xscale="log", xlabel="times the speed of the fastest peer, worst to best case")
    ticks = [tick for tick in (1, 3, 10, 30, 100, 300, 1000) if tick < 3 * max(every)]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_xlim(min(1, *every), 6 * max(every))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    source = Path(sys.argv[1])
    results = json.loads(source.read_text())
    print(table(results))
    chart(results, sys.argv[2] if len(sys.argv) > 2 else source.with_suffix(".png"))
