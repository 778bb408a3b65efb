"""A library that depends on sngp."""

from typing import assert_type

import numpy as np

from sngp import Formula, Graph

from ._climb import climb


def search(x: np.ndarray, y: np.ndarray, steps: int) -> tuple[Formula, float, int]:
    """The best formula after so many mutations, its fitness, and how many mutations were kept."""
    graph = Graph(x, y, size=50, random_state=0)
    kept = climb(graph, steps)
    fitness = assert_type(graph.fitness(graph.best), float)
    return Formula(graph.tree(), ["x"]), fitness, kept
