import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sngp._program import Program
from sngp.fitting import fit
from sngp.formula import Formula
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS, Operator
from sngp.paper import GP, named

X = np.linspace(-1, 1, 21)[:, None]
Y = X[:, 0] ** 2 + X[:, 0] + 1
HARD = np.sin(3 * X[:, 0])
SMALL = GP(population=60, generations=12)


def parsed(*texts):
    return [Formula.parse(text, ["x"]) for text in texts]


def unfolded(nodes):
    """The tree as nested tuples, without sharing."""
    trees = []
    for node in nodes:
        leaf = repr(node)
        trees.append((node.operator.name, *(trees[i] for i in node.operands)) if isinstance(node, Apply) else leaf)
    return trees[-1]


def leaf_depths(tree):
    return [1] if isinstance(tree, str) else [1 + depth for operand in tree[1:] for depth in leaf_depths(operand)]


def subtrees(tree):
    return [tree] + ([] if isinstance(tree, str) else [part for operand in tree[1:] for part in subtrees(operand)])


def grafts(tree, graft):
    """The tree with the graft at each of its points."""
    yield graft
    for i in range(1, 0 if isinstance(tree, str) else len(tree)):
        yield from ((*tree[:i], operand, *tree[i + 1 :]) for operand in grafts(tree[i], graft))


def trees(evolution):
    return [unfolded(nodes) for nodes, _ in evolution.population()]


def test_the_field_guides_first_generation():
    evolution = GP.field_guide().start(X, Y, programs=parsed("x + 1", "1 + x*x", "2 + 0", "x"))
    assert [fitness for _, fitness in evolution.population()] == pytest.approx([7.7, 11.0, 17.98, 28.7])


def test_the_field_guides_example(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "field_guide.py"))
    assert example["evolution"].outcome().stop_reason == "target"
    assert example["evolution"].best_fitness < 1e-12
    assert "Generation 0\n     7.70  x + 1\n" in capsys.readouterr().out


@pytest.mark.parametrize("cache", [0, 2000, 1 << 20])
def test_every_fitness_is_a_full_evaluations(cache):
    gp = replace(SMALL, mutation=0.1, operators="+ - * pdiv sin log", random_constants=(-2, 2), cache=cache)
    weights = np.arange(1, 22)
    evolution = gp.start(X, HARD, weights, random_state=0)
    for _ in range(15):
        evolution.advance()
        for nodes, fitness in evolution.population():
            expected = weights @ np.abs(Program(nodes)(X) - HARD)
            assert fitness == pytest.approx(expected if np.isfinite(expected) else np.inf)


def test_the_cache_saves_work_and_changes_nothing():
    cached, uncached = (GP(generations=20, cache=cache).run(X, HARD, random_state=0) for cache in (1 << 24, 0))
    assert replace(cached, evaluations=0) == replace(uncached, evaluations=0)
    assert cached.evaluations < uncached.evaluations / 2


@pytest.mark.parametrize(("method", "least", "most"), [("full", 1, 1), ("half_and_half", 0.5, 0.9), ("grow", 0, 0.4)])
def test_initialisation(method, least, most):
    population = trees(GP(initialisation=method, population=300).start(X, Y, random_state=0))
    depths = [leaf_depths(tree) for tree in population]
    assert len(set(population)) == 300
    assert {max(own) for own in depths} - {1} == {2, 3, 4, 5, 6}
    assert least <= np.mean([min(own) == max(own) for own in depths]) <= most


def test_half_the_terminals_are_random_constants():
    evolution = replace(GP.field_guide(), population=1000, initialisation="full", initial_depth=(4, 4)).start(X, Y)
    values = [node.value for nodes, _ in evolution.population() for node in nodes if isinstance(node, Constant)]
    assert len(values) / 8000 == pytest.approx(0.5, abs=0.04)
    assert -5 <= min(values) < -4.9 and 4.9 < max(values) <= 5


@pytest.mark.parametrize(("selection", "share"), [("tournament", 1 - 0.5**5), ("roulette", 29.7 / (29.7 + 8.7))])
def test_selection(selection, share):
    gp = GP(population=4000, selection=selection, crossover=0)
    evolution = gp.start(X, Y, programs=parsed("x + 1", "x") * 2000, random_state=0)
    evolution.advance()
    assert np.mean([fitness < 10 for _, fitness in evolution.population()]) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("bias", [0, 0.9, 1])
def test_crossover_draws_each_pair_of_points_with_its_chance(bias):
    (program,) = parsed("sin(x + 2) * (3 - x)")
    parent, gp = unfolded(program.nodes), GP(5000, crossover=1, internal_bias=bias, operators="+ - * sin")
    points = subtrees(parent)
    leaves = np.array([isinstance(point, str) for point in points])
    chances = np.where(leaves, (1 - bias) / leaves.sum(), bias / (~leaves).sum())
    expected = Counter()
    for graft, graft_chance in zip(points, chances, strict=True):
        for child, chance in zip(grafts(parent, graft), chances, strict=True):
            expected[child] += graft_chance * chance
    evolution = gp.start(X, Y, programs=[program] * 5000, random_state=0)
    evolution.advance()
    found = Counter(trees(evolution))
    assert set(found) <= set(+expected)
    assert max(abs(found[child] / 5000 - chance) for child, chance in expected.items()) < 0.02


def test_mutation_brings_new_material():
    evolution = replace(SMALL, crossover=0, mutation=1).start(X, Y, programs=parsed("x") * 60, random_state=0)
    evolution.advance()
    assert len(set(trees(evolution))) > 20


@pytest.mark.parametrize("limit", [6, None])
def test_depth_limit(limit):
    evolution = GP(population=200, max_depth=limit, tournament=1).start(X, HARD, random_state=0)
    for _ in range(10):
        evolution.advance()
    deepest = max(max(leaf_depths(tree)) for tree in trees(evolution))
    assert (deepest == limit) if limit else (deepest > 6)


def test_a_run_reports_its_best():
    run = SMALL.run(X, HARD, random_state=0)
    counts, fitness = np.transpose(run.history)
    assert run.fitness == fitness[-1] == pytest.approx(np.abs(Program(run.nodes)(X) - HARD).sum())
    assert all(np.diff(counts) > 0) and all(np.diff(fitness) < 0) and counts[-1] <= 60 * 12
    assert (run.size, run.stop_reason) == (len(subtrees(unfolded(run.nodes))), "budget")
    assert SMALL.run(X, HARD, random_state=0) == run != SMALL.run(X, HARD, random_state=1)


@pytest.mark.parametrize("selection", ["tournament", "roulette"])
def test_a_population_without_a_finite_fitness(selection):
    gp = GP(5, 3, "full", selection=selection, crossover=0, operators="log", constants=())
    assert gp.run(-2 - X, Y).fitness == np.inf


def test_stopping():
    assert GP(generations=10**9).run(X, HARD, max_time=0.02).stop_reason == "max_time"
    assert GP(stop_below=0.1).run(X, Y, random_state=0).stop_reason == "target"


def test_a_users_operator_may_raise():
    with pytest.raises(ZeroDivisionError):
        GP(operators=["add", Operator("broken", 1, function=lambda a: 1 / 0)]).run(X, Y, random_state=0)


def test_by_name():
    assert (named("gp"), named("GP_field_guide")) == (GP(), GP.field_guide())
    result = fit(X, Y, algorithm="GP", random_state=0)
    assert result.algorithm == "GP"
    np.testing.assert_allclose(result.formula(X), Y)


@pytest.mark.parametrize(
    "settings",
    [
        {"population": 0},
        {"generations": 0},
        {"initialisation": "ramped"},
        {"initial_depth": 3},
        {"initial_depth": (4, 2)},
        {"initial_depth": (2, 40)},
        {"max_depth": 5},
        {"selection": "rank"},
        {"tournament": 0},
        {"mutation": 0.2},
        {"internal_bias": 2},
        {"random_constants": (1, 0)},
        {"constants": (np.nan,)},
        {"stop_below": -1},
        {"cache": -1},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        GP(**settings)


@pytest.mark.parametrize(
    "programs",
    [
        parsed("x") * 61,
        parsed("sin(x)"),
        [[]],
        [[Variable(1)]],
        [[Variable(0), Apply(OPERATORS["add"], (0, 1))]],
        [[Variable(0), *(Apply(OPERATORS["add"], (i, i)) for i in range(40))]],
    ],
)
def test_bad_programs(programs):
    with pytest.raises(ValueError, match="program"):
        SMALL.start(X, Y, programs=programs)
