"""No argument to Graph corrupts memory. These tests tell most under tools/sanitize."""

import contextlib
from random import Random

import numpy as np
import pytest

from sngp import Formula, Graph, Operator

X = np.random.default_rng(0).uniform(1, 2, (20, 2))
Y = X[:, 0] / X[:, 1]
NUMBERS = [-(2**63), -1, 0, 1, 2, 5, 11, 12, 2**31, 2**32 + 5, 2**70, True, 5.0, np.nan, np.int8(5), np.uint64(2**63)]
TABLES = [X, Y, X[::-1], X[:1], Y[:1], X.T, X[:0], X[None], X.astype(">f4"), X.astype(object), X * 1j, [[1], [1, 2]]]
OTHERS = [None, "", "+", "sin", b"+", (), [None], {}, object(), Operator("add", 3), [Operator("frob", 1)]]
REFUSED = (ValueError, TypeError, IndexError, OverflowError)


def assert_sound(graph):
    for node in range(len(graph)):
        assert all(0 <= operand < node for operand in graph.successors(node))
        assert graph.outputs(node).shape == (graph.rows,)
    assert graph.fitness(graph.best) == min(map(graph.fitness, range(len(graph))))


def test_any_settings_give_a_sound_graph_or_an_error():
    made = 0
    for name in ("X", "y", "size", "operators", "constants", "sample_weight", "random_state"):
        for value in NUMBERS + TABLES + OTHERS:
            try:
                graph = Graph(**{"X": X, "y": Y, "size": 40, name: value})
            except REFUSED:
                continue
            assert_sound(graph)
            made += 1
    assert made > 10


def test_any_calls_leave_the_graph_sound():
    random, graph = Random(0), Graph(X, Y, size=12, random_state=0)
    methods = [getattr(graph, name) for name in dir(graph) if name[0] != "_" and callable(getattr(graph, name))]
    for _ in range(5000):
        values = random.choice([NUMBERS, TABLES, NUMBERS + TABLES + OTHERS])
        with contextlib.suppress(*REFUSED):
            random.choice(methods)(*random.choices(values, k=random.randint(0, 3)))
        assert_sound(graph)
    graph.set_data(X, Y)
    for node in range(len(graph)):
        assert graph.outputs(node) == pytest.approx(Formula(graph.tree(node), ["a", "b"])(X))


def test_a_graph_cannot_be_made_without_its_arguments():
    with pytest.raises(TypeError):
        Graph.__new__(Graph)


def test_an_index_is_read_once():
    answers = iter([0, 10**9])

    class Fickle:
        def __index__(self):
            return next(answers)

    assert Graph(X, Y).outputs(Fickle()).tolist() == X[:, 0].tolist()


def test_an_operator_cannot_replace_the_rows_under_its_own_evaluation():
    graphs = []

    def meddle(a):
        for graph in graphs:
            graph.set_data(X[:1], Y[:1])
        return a

    graphs.append(Graph(X, Y, size=12, operators=[Operator("meddle", 1, function=meddle)]))
    with pytest.raises(RuntimeError, match="being evaluated"):
        graphs[0].mutate()
    assert graphs[0].rows == len(X)
    assert_sound(graphs[0])
