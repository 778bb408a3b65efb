"""The graph against the pure-Python reference, after any sequence of changes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Population

from sngp._core import Graph
from sngp._program import Program
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS

SIZE = 30
ACTIONS = ["mutate"] * 4 + ["set_operator", "move_left", "move_right", "keep", "undo"]


def data(rows=20):
    X = np.random.default_rng(rows).normal(size=(rows, 2))
    X[rows // 2] = 0, 1e120  # meets the protected division, and overflows
    return X, X[:, 0] ** 2 + 1


def links(graph):
    return [(graph.node(i).operator.name, *graph.successors(i)) for i in range(graph.terminals, len(graph))]


def state(graph):
    return links(graph), graph.best, [(graph.outputs(i).tobytes(), graph.fitness(i)) for i in range(len(graph))]


def check_against_reference(graph, X, y):
    reference = Population(X, y, links(graph))
    fitness = [graph.fitness(i) for i in range(SIZE)]
    np.testing.assert_array_equal([graph.outputs(i) for i in range(SIZE)], reference.outputs)
    np.testing.assert_allclose(fitness, reference.fitness, rtol=1e-12)
    assert graph.best == np.argmin(fitness)
    assert all(0 <= operand < i for i in range(SIZE) for operand in graph.successors(i))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    rows=st.sampled_from([1, 8, 21, 300]),
    seed=st.integers(0, 2**32),
    actions=st.lists(st.sampled_from(ACTIONS), min_size=4, max_size=16),
)
def test_any_sequence_of_changes(instruction_set, rows, seed, actions):
    X, y = data(rows)
    graph, random = Graph(X, y, size=SIZE, random_state=seed), np.random.default_rng(seed)
    kept = state(graph)
    for action in actions:
        best, count = graph.outputs(graph.best), sum(isinstance(node, Apply) for node in graph.tree())
        if action == "set_operator":
            graph.set_operator(random.integers(graph.terminals, SIZE), random.choice(["+", "-", "*", "pdiv"]))
        else:
            getattr(graph, action)()
        if action == "keep":
            kept = state(graph)
        elif action == "undo":
            assert state(graph) == kept
        elif action.startswith("move") and count:
            root = SIZE - 1 if action == "move_right" else graph.terminals + count - 1
            np.testing.assert_array_equal(graph.outputs(root), best)
        check_against_reference(graph, X, y)


def test_only_affected_nodes_are_evaluated():
    graph = Graph(*data(), size=SIZE, random_state=0)
    for node in range(graph.terminals, SIZE):
        affected, before = {node}, graph.evaluations
        for used in range(node, SIZE):
            affected.update(graph.predecessors(used) if used in affected else ())
        assert graph.mutate(node, 1, node - 1) == node
        assert graph.successors(node)[1] == node - 1
        assert graph.evaluations - before == len(affected)


def test_every_tree_computes_its_nodes_outputs(instruction_set):
    X, y = data()
    graph = Graph(X, y, size=200, operators=[name for name in OPERATORS if "pow" not in name], random_state=0)
    for node in range(graph.terminals, len(graph)):
        graph.set_operator(node, "sin") if node % 9 == 0 else graph.mutate(node)
    for node in range(len(graph)):
        np.testing.assert_array_equal(Program(graph.tree(node))(X), graph.outputs(node))


def test_terminals_come_first():
    graph = Graph(*data(), constants=[2, 3])
    assert [graph.node(i) for i in range(graph.terminals)] == [Variable(0), Variable(1), Constant(2), Constant(3)]
    assert graph.successors(3) == ()


def test_weights_count_as_repeated_rows():
    X, y = data()
    weights = 1 + np.arange(len(y)) % 3
    weighted = Graph(X, y, size=SIZE, sample_weight=weights, random_state=0)
    repeated = Graph(X.repeat(weights, 0), y.repeat(weights), size=SIZE, random_state=0)
    assert [weighted.fitness(i) for i in range(SIZE)] == pytest.approx([repeated.fitness(i) for i in range(SIZE)])


def test_other_rows_keep_the_graph():
    graph = Graph(*data(), size=SIZE, random_state=0)
    graph.mutate()
    before = links(graph)
    graph.set_data(*data(300))
    graph.undo()
    assert links(graph) == before
    check_against_reference(graph, *data(300))


def test_a_cache_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match=r"100000 nodes on 10,000,000 rows need 16,000\.\d GB"):
        Graph(np.zeros(10**7, np.int8), np.zeros(10**7, np.int8), size=100_000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.empty((0, 2)), "y": []}, "empty"),
        ({"X": np.full((20, 2), np.nan)}, "NaN"),
        ({"y": np.full(20, np.inf)}, "infinity"),
        ({"y": [1, 2]}, "each of the 20 rows"),
        ({"size": 3}, "size"),
        ({"size": 10.5}, "size"),
        ({"operators": "+ frob"}, "unknown operator"),
        ({"operators": []}, "empty"),
        ({"constants": [np.nan]}, "finite"),
        ({"sample_weight": np.zeros(20)}, "zero"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_settings(changes, message):
    with pytest.raises(ValueError, match=message):
        Graph(**dict(zip("Xy", data(), strict=True)) | changes)


@pytest.mark.parametrize(
    ("method", "arguments", "error"),
    [
        *[
            (method, [node], error)
            for method in ("successors", "predecessors", "node", "tree", "outputs", "fitness", "mutate")
            for node, error in ((-1, IndexError), (SIZE, IndexError), (2**70, IndexError), (5.0, TypeError))
        ],
        ("mutate", [0], IndexError),
        ("mutate", [5, 2], ValueError),
        ("mutate", [5, 0, 5], ValueError),
        ("mutate", [5, 0, -1], ValueError),
        ("set_operator", [0, "+"], IndexError),
        ("set_operator", [5, "sin"], ValueError),
        ("set_data", [np.ones((4, 3)), np.ones(4)], ValueError),
    ],
)
def test_a_bad_call_changes_nothing(method, arguments, error):
    graph = Graph(*data(), size=SIZE, random_state=0)
    before = state(graph)
    with pytest.raises(error):
        getattr(graph, method)(*arguments)
    assert state(graph) == before
