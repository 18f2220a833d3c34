"""Races acl_codegen's public Python calls against other libraries, after checking the results.

python -m benchmarks [SUITE ...] [options]     run suites
python -m benchmarks report RUN.json ...       print saved runs as Markdown
python -m benchmarks chart RUN.json ... -o SVG draw the README's chart
"""

import json
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from . import peers

DEFAULT_SUITES = ["winograd", "conv-int8", "gemm"]


def present(arguments):
    parser = ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("command", choices=["report", "chart"])
    parser.add_argument("runs", nargs="+", type=Path, help="files that --json wrote")
    parser.add_argument("-o", "--output", default="chart.svg", help="the chart's file")
    options = parser.parse_args(arguments)
    runs = [json.loads(path.read_bytes()) for path in options.runs]
    run = runs[0] | {"tables": [table for run in runs for table in run["tables"]]}
    if options.command == "chart":
        from .chart import draw

        draw(run, options.output)
    else:
        from .report import heading, markdown

        print(heading(run["machine"]), *map(markdown, run["tables"]), sep="\n", end="")


def race(arguments):
    early = ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--target", help="ours; avx2 also holds the peers to AVX2")
    # Libraries read these settings when they load, so nothing above imports NumPy.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    if limited := early.parse_known_args(arguments)[0].target == "avx2":
        os.environ.update(peers.AVX2_ENVIRONMENT)
    from acl_codegen.runtime.host import available_targets, host_machine

    from .suites import SUITES
    from .tables import run

    parser = ArgumentParser(
        "python -m benchmarks", None, __doc__, parents=[early], allow_abbrev=False,
        formatter_class=RawDescriptionHelpFormatter,
    )  # fmt: skip
    add = parser.add_argument
    add("suites", nargs="*", default=DEFAULT_SUITES, metavar="SUITE", help=", ".join(SUITES))
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--peers", nargs="+", choices=[*peers.installed(), "none"], default=peers.installed())
    add("--only", nargs="+", type=int, metavar="INDEX", help="these cases of each table")
    add("--seconds", type=float, default=0.15, help="of timing, for each library and case")
    add("--seed", type=int, default=0, help="of the random cases in sweep and tuned")
    add("--cases", type=int, help="how many random cases")
    add("--json", type=Path, metavar="FILE", help="save the run")
    options = parser.parse_args(arguments)
    if unknown := [suite for suite in options.suites if suite not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(SUITES)}")

    options.target = host_machine(options.target).target.name
    dropped = (
        ("none", *peers.UNLIMITED) if limited and available_targets()[0] != "avx2" else ["none"]
    )
    options.peers = [name for name in options.peers if name not in dropped]
    run(options)


if __name__ == "__main__":
    (present if sys.argv[1:2] in (["report"], ["chart"]) else race)(sys.argv[1:])
