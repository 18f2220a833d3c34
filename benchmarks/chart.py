"""The README's chart: for each table that has peers, our speed over the fastest of them."""

from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from .report import rows_of

CHARTED_SUITES = ("winograd", "conv-int8", "conv-general", "gemm", "networks")


def _ratios(run):
    """By label, then by thread count. Each network has a bar of its own."""
    bars = {}
    for table in run["tables"]:
        rows = [row for row in rows_of(table) if row.ratio and table["suite"] in CHARTED_SUITES]
        for row in rows:
            label = row.case if table["suite"] == "networks" else table["title"]
            bars.setdefault(label, {}).setdefault(table["threads"], []).append(row.ratio)
    return bars


def draw(run, path):
    bars = _ratios(run)
    if not bars:
        raise SystemExit(f"the run has no race against peers in {', '.join(CHARTED_SUITES)}")
    counts = sorted({threads for bar in bars.values() for threads in bar})
    height = 0.8 / len(counts)
    figure = Figure((7.5, 1.3 + 0.36 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for place, threads in enumerate(counts):
        means = {
            row + (place + 0.5) * height - 0.4: geometric_mean(bar[threads])
            for row, bar in enumerate(bars.values())
            if threads in bar
        }
        label = f"{threads} thread{'s' * (threads > 1)}"
        drawn = axes.barh([*means], [*means.values()], height, label=label)
        axes.bar_label(drawn, fmt="%.2fx", padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(bars)), bars)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed over the fastest peer for each shape (geometric mean)")
    axes.set_title(f"{run['machine']['cpu']}, {run['machine']['target']}", fontsize=10)
    figure.legend(frameon=False, loc="outside lower center", ncols=len(counts))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "acl_codegen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
