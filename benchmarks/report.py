"""A run's tables as Markdown, which also reads well on a terminal."""

from statistics import geometric_mean

from .race import Row


def rows_of(table):
    return [Row(**row) for row in table["rows"]]


def _unit(rows):
    slowest = max(seconds for row in rows for seconds in row.seconds.values())
    return ("µs", 1e6) if slowest < 1e-3 else ("ms", 1e3)


def _figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def markdown(table):
    rows = rows_of(table)
    unit, factor = _unit(rows)
    columns = {"#": [str(row.index) for row in rows], "case": [row.case for row in rows]}
    for name in dict.fromkeys(name for row in rows for name in row.seconds):
        times = (row.seconds.get(name) for row in rows)
        columns[name] = [_figure(time * factor) if time else "" for time in times]
    columns["ratio"] = [f"{row.ratio:.2f}" if row.ratio else "" for row in rows]
    columns["ceiling"] = [f"{row.ceiling:.0%}" if row.ceiling else "" for row in rows]
    columns["notes"] = [", ".join(row.notes) for row in rows]

    padded = []
    for name, cells in columns.items():
        if any(cells):
            width = max(3, *map(len, [name, *cells]))
            pad, rule = (str.ljust, ":-") if name in ("case", "notes") else (str.rjust, "-:")
            rule = rule.replace("-", "-" * (width - 1))
            padded.append([pad(cell, width) for cell in (name, rule, *cells)])
    threads = f"{table['threads']} thread{'s' * (table['threads'] > 1)}"
    lines = [f"### {table['title']}: {threads}, {unit}", ""]
    lines += [f"| {' | '.join(line)} |" for line in zip(*padded, strict=True)]
    if ratios := [row.ratio for row in rows if row.ratio]:
        lines += ["", f"Geometric mean {geometric_mean(ratios):.2f}x, minimum {min(ratios):.2f}x."]
    return "\n".join(lines) + "\n"


def heading(machine):
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    ceilings = " and ".join(
        f"{2 * rate / 1e9:.0f} GOP/s in {dtype}" for dtype, rate in machine["ceilings"].items()
    )
    return (
        f"{machine['cpu']}, target {machine['target']}; {versions}.\n"
        f"One core's ceiling is {ceilings}. A share of it counts direct convolution's operations,\n"
        "so Winograd can pass 100%. A ratio is the fastest rival's time over ours.\n"
    )
