"""Applies rules to every node of a graph."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..ir import Graph, Node

Sole = Callable[[Node], bool]  # whether a node has one reader, so that fusing it repeats no work
Rule = Callable[[Node, Sole], Node | None]  # gives another node of the same value, or None


def rewrite(graph: Graph, rules: Sequence[Rule]) -> None:
    nodes = list(graph.nodes())
    readers = Counter(source for node in nodes for source in node.inputs)
    readers.update(node for _, node in graph.outputs)
    replacements: dict[Node, Node] = {}
    for node in nodes:
        node.inputs = tuple(replacements.get(source, source) for source in node.inputs)
        for rule in rules:
            if result := rule(node, lambda source: readers[source] <= 1):
                result.adopt_name(node.name)
                readers[result] += readers[node]
                replacements[node] = result
                break
    graph.outputs = [(name, replacements.get(node, node)) for name, node in graph.outputs]
