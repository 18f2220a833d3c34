"""The whole way from a model to a program. Pure: it needs no C compiler."""

from collections.abc import Sequence

import numpy as np

from ..geometry import Shape
from ..targets import Machine
from .blame import blaming
from .importer import import_graph
from .lowering import Program, lower
from .model import Model
from .passes import optimise


def compile_model(model: Model, shapes: Sequence[Shape], machine: Machine) -> Program:
    # A model may hold NaN or infinity, which then passes through as it would at run time.
    with np.errstate(all="ignore"):
        graph = import_graph(model, shapes)
        with blaming("this model cannot be compiled"):
            optimise(graph)
        return lower(graph, machine)
