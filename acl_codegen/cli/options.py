"""Options that several commands take."""

from argparse import ArgumentParser


def extents(text: str) -> tuple[int, ...]:
    """Reads 1x3x224x224."""
    return tuple(map(int, text.split("x")))


def add_machine(parser: ArgumentParser) -> None:
    """For commands that run kernels here."""
    parser.add_argument("--target", help="default: the best that this CPU runs")
    parser.add_argument("--threads", type=int, help="default: all that this process may use")
