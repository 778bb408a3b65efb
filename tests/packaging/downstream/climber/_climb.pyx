"""A hill climber of another library's own, on sngp's graph."""

from sngp._core cimport Graph, cell_of
from sngp._random cimport below


def climb(Graph graph not None, int steps):
    """Keep each mutation that improves the best fitness, and undo the others. Returns how many were kept."""
    cdef int kept = 0
    cdef double best
    with nogil:
        for _ in range(steps):
            best = cell_of(graph, graph.best).fitness
            graph.smut(graph.terminals + below(&graph.random, graph.size - graph.terminals))
            if graph.refresh(best) and cell_of(graph, graph.best).fitness < best:
                graph.commit()
                kept += 1
            else:
                graph.revert()
    return kept
