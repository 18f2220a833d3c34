"""acl-codegen targets"""

from argparse import ArgumentParser, Namespace

from ..errors import Error
from ..opencl.devices import opencl_devices
from ..runtime.host import cpu_identity, host_machine, missing_for, target_reason
from ..targets import TARGETS


def configure(parser: ArgumentParser) -> None:
    """It has no options."""


def _opencl_verdict() -> str:
    try:
        return f"yes: {'; '.join(opencl_devices())}"
    except Error as error:
        return f"no: {error}"


def run(options: Namespace) -> None:
    machine = host_machine()
    print(f"{'target':<13}{'architecture':<14}runs here")
    for target in TARGETS.values():
        missing = missing_for(target)
        verdict = f"no: needs {', '.join(missing)}" if missing else "yes"
        if target is machine.target:
            verdict += f" (default: {target_reason()})"
        print(f"{target.name:<13}{target.arch:<14}{verdict}")
    print(f"{'opencl':<13}{'any':<14}{_opencl_verdict()}")
    print(f"\nCPU: {cpu_identity()}; {machine.threads} threads by default")
