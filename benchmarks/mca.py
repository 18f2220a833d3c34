"""Feeds each compiled main loop to llvm-mca, for CPUs that are not at hand. Figures are modelled.

A share is the cycles that the loop's multiplies would take alone, over those that the loop takes.
Every load is taken to hit L1.
"""

import re
import shutil
import subprocess
from argparse import ArgumentParser

from acl_codegen.targets import TARGETS
from acl_codegen.toolchain import in_parallel

from .inner_loops import COMPILERS, STEPS, TRIPLES, compiled_loop

MCA = shutil.which("llvm-mca-19") or "llvm-mca"
ITERATIONS = 200
_ARM_CORES = ("cortex-a53", "neoverse-n1", "neoverse-v2")
# Each core is listed only where it has the instructions. LLVM has no model of the Cortex-A7.
CORES = {
    "neon": _ARM_CORES,
    "neon-dot": _ARM_CORES[1:],
    "neon-i8mm": _ARM_CORES[2:],
    "neon-armv7": (),
    "avx-vnni": ("alderlake",),
    "avx512": ("skylake-avx512", "icelake-server", "znver4"),
    "avx512-vnni": ("icelake-server", "znver4"),
}


def simulate(instructions, arch, core):
    """Cycles for one iteration: as simulated, and as the busiest unit alone would allow."""
    command = [MCA, f"-mtriple={TRIPLES[arch]}"]
    command += [f"-mcpu={core}", f"-iterations={ITERATIONS}", "-all-views=false", "-summary-view"]
    text = subprocess.check_output(command, input="\n".join(instructions), text=True)
    summary = dict(re.findall(r"^(.+): +([\d.]+)$", text, re.M))
    return int(summary["Total Cycles"]) / ITERATIONS, float(summary["Block RThroughput"])


def share_of_peak(loop, arch, core):
    return simulate(loop.multiplies, arch, core)[1] / simulate(loop.instructions, arch, core)[0]


def main():
    parser = ArgumentParser("python -m benchmarks.mca", description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=CORES, default=list(CORES))
    parser.add_argument("--all-tiles", action="store_true", help="the narrow ones too")
    options = parser.parse_args()

    cases = [
        (TARGETS[name], step, tile, compiler)
        for name in options.targets
        for step in STEPS[name]
        for tile in getattr(TARGETS[name], step).tiles[: None if options.all_tiles else 1]
        for compiler in COMPILERS
    ]

    def row(case):
        target, step, (rows, vectors), compiler = case
        loop = compiled_loop(target, step, compiler, vectors)
        shares = [f"{c} {share_of_peak(loop, target.arch, c):.0%}" for c in CORES[target.name]]
        tile, waste = f"{rows}x{vectors * target.lanes}", (len(loop.spills), len(loop.copies))
        return target.name, step, tile, compiler, *waste, ", ".join(shares)

    heading = "target", "step", "tile", "compiler", "spills", "copies", "modelled share of the peak"
    for cells in (heading, ["---"] * len(heading), *in_parallel(row, cases)):
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
