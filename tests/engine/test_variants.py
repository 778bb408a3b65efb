"""The paper's variants: whole runs against the reference, then the extensions and the controls."""

import pickle
from dataclasses import FrozenInstanceError, replace
from itertools import count, product

import numpy as np
import pytest
import reference

from sngp._program import Program
from sngp.checks import seed_words
from sngp.operators import Operator
from sngp.paper import SNGP, named
from sngp.paper._climber import PaperClimber

X = np.linspace(-1, 1, 50)[:, None]
Y = X[:, 0] ** 6 - 2.6 * X[:, 0] ** 4 + 1.7 * X[:, 0] ** 2
TWELVE = list(product((1, 5), ("random", "depthwise"), ("noMove", "moveLeft", "moveRight")))
SMALL = SNGP(population=60, iterations=1500)


class SplitMix:
    """The engine's random stream."""

    def __init__(self, seed):
        (self.state,) = seed_words(seed, 1)

    def randrange(self, n):
        z = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 32) * n >> 32


def links(graph):
    return [(graph.node(i).operator.name, *graph.successors(i)) for i in range(graph.terminals, len(graph))]


def error(run, X=X, y=Y):
    return np.abs(Program(run.nodes)(X) - y).sum()


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        *[({"up_to_n": n, "selection": selection, "move": move}, 40) for n, selection, move in TWELVE],
        ({"move": "moveLeft", "move_when": "kept"}, 40),
        ({"move": "moveRight", "move_when": "kept"}, 40),
        ({"acceptance": "sum"}, 40),
        ({"acceptance": "sum", "move": "moveLeft"}, 40),
        ({}, 5),
        ({}, 700),
        ({"population": 150}, 100),
    ],
)
def test_a_run_is_the_references_step_for_step(instruction_set, settings, rows):
    """The reference evaluates every affected node on every row, so this shows that early rejection changes nothing.
    The numbers are whole, so that the order of a sum does not matter."""
    X = np.random.default_rng(0).integers(-2, 3, (rows, 2)).astype(float)
    y = X[:, 0] ** 3 - 2 * X[:, 0] * X[:, 1] + 3
    functions, random = ("add", "sub", "mul"), SplitMix(1)
    settings = {"population": 24} | settings
    climb = SNGP(operators=functions, **settings).start(X, y, random_state=1)
    size = settings.pop("population")
    population = reference.Population(X, y, reference.random_links(random, 3, size, functions), numpy=True)
    climber, lowest = reference.Climber(population, random, **settings), min(population.fitness)
    for _ in range(10):
        climb.advance(30)
        for _ in range(30):
            climber.iterate()
            lowest = min(lowest, *population.fitness)
        assert links(climb.graph) == population.links[3:]
        assert climb.best_fitness == lowest


@pytest.mark.parametrize(("n", "selection", "move"), TWELVE)
def test_names(n, selection, move):
    variant = SNGP(n, selection, move)
    assert variant.name == f"SNGP_{n}_{selection}_{move}"
    assert named(variant.name) == named(variant.name.upper()) == pickle.loads(pickle.dumps(variant)) == variant
    with pytest.raises(FrozenInstanceError):
        variant.up_to_n = 2


@pytest.mark.parametrize(
    "settings",
    [{}, {"move": "moveRight"}, {"acceptance": "sum"}, {"function_mutation": 0.3}, {"restart_after": 40}],
)
def test_a_run_reports_its_best(settings):
    variant = replace(SMALL, **settings)
    run = variant.run(X, Y, random_state=0)
    iterations, fitness = np.transpose(run.history)
    assert run.fitness == fitness[-1] == pytest.approx(error(run))
    assert iterations[0] == 0 and all(np.diff(iterations) > 0) and all(np.diff(fitness) < 0)
    assert (run.size, run.stop_reason) == (len(run.nodes), "budget")
    assert variant.run(X, Y, random_state=0) == run != variant.run(X, Y, random_state=1)


@pytest.mark.parametrize("restart_after", [None, 40])
def test_steps_add_up_to_the_whole_run(restart_after):
    variant = replace(SMALL, restart_after=restart_after)
    climb = variant.start(X, Y, random_state=0)
    for _ in range(100):
        climb.advance(15)
        outcome = climb.outcome()
    assert outcome == variant.run(X, Y, random_state=0)


@pytest.mark.parametrize(
    ("settings", "worsens"), [({}, False), ({"acceptance": "sum"}, True), ({"restart_after": 30}, True)]
)
def test_whether_the_populations_best_may_worsen(settings, worsens):
    climb, trace = replace(SMALL, **settings).start(X, Y, random_state=0), []
    for _ in range(500):
        climb.advance(1)
        trace.append(climb.graph.fitness(climb.graph.best))
    assert any(np.diff(trace) > 0) == worsens
    assert climb.best_fitness <= min(trace)


@pytest.mark.parametrize("share", [0, 0.5])
def test_only_function_mutation_changes_functions(share):
    climb = replace(SMALL, function_mutation=share, operators="+ * sin").start(X, Y, random_state=0)
    before = [link[0] for link in links(climb.graph)]
    climb.advance(200)
    assert ([link[0] for link in links(climb.graph)] != before) == (share > 0)
    assert climb.best_fitness == pytest.approx(error(climb.outcome()))


def test_a_climb_follows_a_moving_target():
    climb = SMALL.start(X, X[:, 0] ** 2, random_state=0)
    climb.advance(500)
    assert climb.best_fitness < 1e-12
    wider = np.linspace(-2, 2, 300)[:, None]
    climb.set_data(wider, wider[:, 0] ** 3 + 7.5)
    after_change = climb.best_fitness
    assert climb.history[-1] == (500, after_change)
    climb.advance(500)
    assert 0 < climb.best_fitness < after_change
    assert climb.best_fitness == pytest.approx(error(climb.outcome(), wider, wider[:, 0] ** 3 + 7.5))


def test_max_time():
    assert SNGP(iterations=10**12).run(X, Y, max_time=0.02).stop_reason == "max_time"


@pytest.mark.parametrize("raised", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_in_mid_run(raised):
    calls = count()

    def double(a):
        if next(calls) == 500:
            raise raised
        return 2 * a

    variant = replace(SMALL, operators=["add", "mul", Operator("double", 1, function=double)])
    if raised is KeyboardInterrupt:
        run = variant.run(X, Y, random_state=0)
        assert run.stop_reason == "interrupted" and run.fitness == pytest.approx(error(run))
    else:
        with pytest.raises(raised):
            variant.run(X, Y, random_state=0)


@pytest.mark.parametrize(
    "settings",
    [
        {"up_to_n": 0},
        {"selection": "best"},
        {"move": "up"},
        {"move_when": "never"},
        {"acceptance": "mean"},
        {"population": 1},
        {"iterations": -1},
        {"function_mutation": 2},
        {"restart_after": 0},
        {"perturbation": 0},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SNGP(**settings)


def test_bad_arguments():
    with pytest.raises(ValueError, match="unknown algorithm 'SNGP_5'"):
        named("SNGP_5")
    with pytest.raises(ValueError, match="max_time"):
        SMALL.run(X, Y, max_time=0)
    with pytest.raises(TypeError):
        PaperClimber(None, SMALL)
