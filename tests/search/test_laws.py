"""Exact data: the law comes back, written as one would write it."""

import numpy as np
import pytest
import sympy

import sngp
from sngp.nodes import Apply
from sngp.operators import OPERATORS
from sngp.search.rules import DEFAULT_OPERATORS


def fit(X, y, **options):
    return sngp.fit(X, y, **{"random_state": 0} | options)


def used(formula):
    return {node.operator.name for node in formula.nodes if isinstance(node, Apply)}


@pytest.mark.parametrize(
    "law",
    [
        "x0 + x1",
        "3.1*x0",
        "x0*x1/(2*pi*x2)",
        "3*x0**2 - 2*x0 + 1",
        "x0*sin(x1) + 2.5",
        "1.7*x0**0.35*x1**0.62",
        "x0/(x1 + 0.7)",
        "x0*exp(-0.31*x1)",
        "x0*log(x1/x2)",
    ],
)
def test_the_text_is_the_law(law, rng):
    X = rng.uniform(1, 5, (200, 3))
    result = fit(X, sngp.Formula.parse(law, ["x0", "x1", "x2"])(X))
    assert (str(result.formula), result.stop_reason) == (law, "exact")


@pytest.mark.parametrize(
    "law",
    [
        "x0/sqrt(1 - (x1/(x2 + 5))**2)",
        "2 + 0.6*sqrt(x0)*x1**(1/3)",
        "(x0 + 1.3*x1)/(x0*x1 + 2.2)",
        "x0*sqrt(x1**2 + x2**2)",
        "1/(exp(0.4*x0/x1) - 1)",
    ],
)
def test_views_nest(law, rng):
    X, fresh = rng.uniform(1, 5, (2, 200, 3))
    truth = sympy.lambdify(sympy.symbols("x:3"), sympy.sympify(law))
    formula = fit(X, truth(*X.T)).formula
    np.testing.assert_allclose(formula(fresh), truth(*fresh.T), rtol=1e-9)
    assert formula.size <= sngp.Formula.parse(law).size + 6


@pytest.mark.parametrize("name", [operator.name for operator in DEFAULT_OPERATORS])
def test_every_operator_can_be_found(name, rng):
    X, operator = rng.uniform(0.1, 0.9, (100, 2)), OPERATORS[name]
    X[:, 0] -= 0.5 * (name == "abs")
    last = sngp.nodes.Constant(5.0) if name == "powi" else sngp.nodes.Variable(1)
    y = sngp.Formula([sngp.nodes.Variable(0), last, Apply(operator, (0, 1)[: operator.arity])], ["a", "b"])(X)
    result = fit(X, y, operators=["+", "*", name])
    assert result.stop_reason == "exact"
    assert all(used(entry.formula) <= {"add", "mul", name} for entry in result.front)


@pytest.mark.parametrize("operators", ["+ *", "- * /", "+ - * / sqrt", "* pow", "+ * square exp", "+ - sin", "/"])
def test_only_the_chosen_operators_appear(operators, rng):
    X = rng.uniform(1, 3, (80, 2))
    result = fit(X, X[:, 0] ** 1.5 / X[:, 1] ** 3 - np.pi * X[:, 1], operators=operators, max_evals=300_000)
    chosen = {operator.name for operator in sngp.operators.resolve(operators)}
    assert all(used(entry.formula) <= chosen for entry in result.front)


@pytest.mark.parametrize("k", [1e-30, 1, 1e20])
def test_the_scale_of_y_does_not_matter(k, rng):
    X = rng.uniform(1, 5, (100, 2))
    formula = fit(X, k * X[:, 0] * X[:, 1]).formula
    assert str(formula).endswith("x0*x1") and formula.size <= 5
    assert formula([[1.0, 1.0]])[0] == pytest.approx(k, rel=1e-9, abs=0)


def test_nothing_is_protected_near_zero():
    x = np.linspace(1e-6, 1e-4, 100)
    assert str(fit(x, 1 / x).formula) == "1/x0"


def test_nothing_is_clipped_or_filled():
    x = np.linspace(0, 1, 50)
    assert fit(x, 2 * x).formula([10.0])[0] == 20
    with pytest.warns(RuntimeWarning):
        assert np.isnan(fit(1 + 4 * x, np.log(1 + 4 * x)).formula([-1.0])[0])


def test_a_polynomial_is_in_the_users_units():
    x = np.linspace(0, 10, 60)
    assert str(fit(x, 3 * x**2 - 2 * x + 1).formula) == "3*x0**2 - 2*x0 + 1"


def test_a_timestamp():
    t = 1.7e9 + np.arange(100)
    assert np.abs(fit(t, 2 * (t - 1.7e9), max_evals=1_000_000).formula(t) - 2 * (t - 1.7e9)).max() < 1e-4


@pytest.mark.parametrize(("rows", "value", "text"), [(40, 7.25, "7.25"), (40, 0.0, "0"), (1, 3.7, "3.7")])
def test_a_constant_comes_at_once(rows, value, text, rng):
    result = fit(rng.normal(size=(rows, 3)), np.full(rows, value))
    assert (str(result.formula), result.evaluations, result.r2) == (text, 0, 1)


def test_three_columns_of_a_thousand(rng):
    X = rng.uniform(1, 3, (400, 1000))
    assert str(fit(X, X[:, 17] * X[:, 555] / X[:, 901]).formula) == "x17*x555/x901"


def test_rows_of_no_weight_are_not_there():
    x = np.arange(1.0, 36)
    result = fit(x, np.where(x <= 30, 2 * x, 1e6), sample_weight=x <= 30)
    assert (str(result.formula), result.rows) == ("2*x0", 30)
    with pytest.raises(ValueError, match="negative"):
        fit(x, x, sample_weight=30 - x)


@pytest.mark.parametrize("name", sngp.instruction_sets())
def test_every_instruction_set(name, rng):
    X, before = rng.uniform(1, 5, (100, 2)), sngp.instruction_set()
    sngp.use_instruction_set(name)
    try:
        assert str(fit(X, X[:, 0] ** 1.3 * np.cos(X[:, 1])).formula) == "x0**1.3*cos(x1)"
    finally:
        sngp.use_instruction_set(before)
