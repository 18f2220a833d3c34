"""Runs suites, printing each table as it is finished."""

import json
from argparse import Namespace
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
from tqdm import tqdm

from acl_codegen.runtime.cpu import this_cpu

from . import probes, report
from .race import WrongResult
from .suites import SUITES


def _machine(options):
    return {
        "cpu": this_cpu().name,
        "target": options.target,
        "versions": {name: version(name) for name in options.peers or ["numpy"]},
        "ceilings": {dtype: probes.ceiling(options.target, dtype) for dtype in ("fp32", "int8")},
    }


def _rows(table, options):
    chosen = [
        pair for pair in enumerate(table.cases) if not options.only or pair[0] in options.only
    ]
    rows = []
    for index, case in tqdm(chosen, table.title, leave=False, disable=None):
        try:
            rows.append(table.measure(case, options))
        except WrongResult as error:
            raise SystemExit(f"wrong result in case {index}, {case}: {error}") from None
        rows[-1].index = index
    return sorted(rows, key=lambda row: row.ratio or np.inf) if table.worst_first else rows


def run(options):
    # Once glibc has freed a large block it recycles such blocks, as in any long-lived process.
    # Peers that allocate their outputs then take no page faults.
    np.empty(31 << 20, np.uint8)

    results = {"machine": _machine(options), "tables": []}
    print(report.heading(results["machine"]))
    for suite in options.suites:
        for table in SUITES[suite](options):
            for threads in options.threads:
                if rows := _rows(table, Namespace(**vars(options) | {"threads": threads})):
                    names = {"suite": suite, "title": table.title, "threads": threads}
                    results["tables"].append(names | {"rows": [asdict(row) for row in rows]})
                    print(report.markdown(results["tables"][-1]), flush=True)
                if options.json:
                    options.json.write_text(json.dumps(results, indent=1) + "\n")
