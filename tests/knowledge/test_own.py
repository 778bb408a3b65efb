import ctypes
import ctypes.util
import math

import numpy as np
import pytest
from scipy import LowLevelCallable, special

import sngp
from sngp import Operator

X = np.random.default_rng(0).uniform(-2, 2, (60, 2))
A, B = X.T


def fit(y, **options):
    return sngp.fit(X, y, names=["a", "b"], **{"max_evals": 300_000, "random_state": 0} | options)


def compiled(name, arity):
    library = ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")
    return LowLevelCallable(ctypes.CFUNCTYPE(*[ctypes.c_double] * (arity + 1))((name, library)))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("operator", "y", "text"),
    [
        (special.erf, 3 * special.erf(A), "3*erf(a)"),
        (Operator.of(lambda a, b, unused=0: a * np.exp(b), "grow"), A * np.exp(B), "grow(a, b)"),
        (Operator.of(compiled("erf", 1), "erf"), 3 * special.erf(A), "3*erf(a)"),
        (Operator.of(compiled("atan2", 2), "angle"), np.arctan2(A, B), "angle(a, b)"),
    ],
)
def test_an_own_operator_is_found(operator, y, text, n_jobs):
    result = fit(y, operators=["+ - * /", operator], n_jobs=n_jobs)
    assert str(result.formula) == text and result.predict(X) == pytest.approx(y)
    assert result.formula in {result.formula}


def test_an_own_operator_serves_templates_and_exports():
    erf = Operator.of(special.erf, c="erf($a)")
    result = fit(special.erf(1.5 * A), operators=[erf], template="erf(k*a)")
    assert "erf(1.5*x0)" in result.formula.c()


def test_nan_never_wins():
    half = Operator.of(lambda a: np.where(a > 0, a, np.nan), "half")
    result = fit(np.abs(A), operators=["+ *", half], max_evals=100_000)
    assert all(np.isfinite(formula(X)).all() for formula, _ in result.front)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (lambda a: a, "must be an identifier"),
        (np.sin, "is built in"),
        (Operator.of(np.sinh, "ln"), "is built in"),
        (Operator.of(lambda a, b, c: a, "f"), "one or two operands"),
        (Operator("f", 2, function=lambda a: a), "must take two arrays"),
        (Operator("f", 1, function="erf"), "needs a function"),
        (Operator("f", 1, function=compiled("atan2", 2)), "must have the signature"),
        (math.erf, "must take one array"),
        (Operator.of(lambda a: a.sum(), "f"), r"shape \(\)"),
        (Operator.of(lambda a: a * 1j, "f"), "complex"),
        (Operator.of(lambda a: a * np.nan, "f"), "only NaN"),
        (Operator.of(lambda a: a - a.mean(), "f"), "row by row"),
        (Operator.of(lambda a: np.cumsum(a), "f"), "row by row"),
    ],
)
def test_a_faulty_operator_is_refused(operator, message):
    with pytest.raises(ValueError, match=message):
        fit(A, operators=["+", operator])


@pytest.mark.parametrize("calls", [0, 50])
@pytest.mark.parametrize("role", ["operator", "loss"])
def test_an_exception_reaches_the_caller(role, calls):
    allowed = iter(range(calls))

    def fragile(a, b):
        if next(allowed, None) is None:
            raise KeyError("worn out")
        return (a - b) ** 2

    with pytest.raises(KeyError, match="worn out"):
        fit(np.sin(A * B), **({"loss": fragile} if role == "loss" else {"operators": ["+", fragile]}))


@pytest.mark.parametrize("loss", ["absolute", "huber", lambda y, predicted: np.log1p((y - predicted) ** 2)])
def test_robust_losses_ignore_outliers(loss):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 5, 200)
    y = 2 * x + rng.normal(0, np.where(np.arange(200) < 10, 500, 0.05))
    result = sngp.fit(x, y, loss=loss, max_evals=300_000, random_state=0)
    assert np.polyfit(x, result.predict(x), 1)[0] == pytest.approx(2, rel=0.02)


def test_a_checkpoint_is_refused_before_the_search(tmp_path):
    with pytest.raises(ValueError, match="holds no code"):
        fit(A, operators=["+", special.erf], checkpoint=tmp_path / "run.json")


def test_a_compiled_loss_is_minimised():
    square = ctypes.CFUNCTYPE(*[ctypes.c_double] * 3)(lambda y, predicted: (y - predicted) ** 2)
    assert str(fit(2 * A, loss=LowLevelCallable(square), max_evals=20_000).formula) == "2*a"


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y: y, "must take"),
        (lambda y, p: np.mean((y - p) ** 2), "one real number a row"),
        (lambda y, p: y * np.nan, "NaN"),
        (lambda y, p: y - p, "least where"),
        (lambda y, p: (y - p - 1) ** 2, "least where"),
        (lambda y, p: 0 * p, "least where"),
        (lambda y, p: (y - p) ** 2 / np.var(y), "row by row"),
    ],
)
def test_a_faulty_loss_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        fit(A, loss=loss)


@pytest.mark.parametrize("cost", [-5, "a", np.nan])
def test_an_operators_cost_is_checked(cost):
    with pytest.raises(ValueError, match="the cost of 'soft' must be a number from 0"):
        sngp.fit([1, 2, 3], [1, 2, 3], operators=["+", sngp.Operator.of(np.log1p, "soft", cost=cost)])


def test_costs_and_bans_take_the_function_itself():
    x, options = np.linspace(0.1, 2, 30), {"max_evals": 100_000, "random_state": 0}
    result = sngp.fit(x, np.sinh(np.sinh(x)), operators=["+ *", np.sinh], bans={np.sinh: [np.sinh]}, **options)
    assert "sinh(sinh" not in str(result.formula) and result.r2 > 0.9


def poisson_deviance(y, rate):
    return rate - y + special.xlogy(y, y / rate)


def poisson_likelihood(y, rate):
    return rate - special.xlogy(y, rate)


@pytest.mark.parametrize("loss", [poisson_deviance, poisson_likelihood])
@pytest.mark.parametrize(("order", "decay"), [(1, 1.5), (-1, 1.5), (1, 0.5)])
def test_counts_are_fitted_under_poissons_loss(loss, order, decay):
    x = np.linspace(0, 6, 60)[::order]
    rate = 20 * np.exp(-x / decay)
    y = np.random.default_rng(0).poisson(rate)
    result = sngp.fit(x, y, loss=loss, max_evals=300_000, random_state=0)
    assert result.stop_reason == "budget"
    assert result.loss == pytest.approx(loss(y, result.predict(x)).mean(), abs=1e-6)
    assert result.loss < loss(y, rate).mean() + 0.1


@pytest.mark.parametrize("offset", [-5, 1, 100])
def test_a_constant_in_the_loss_changes_only_its_listed_value(offset):
    y, seen = 2 * A * B + 0.02 * np.random.default_rng(0).normal(size=60), []
    result = fit(y, loss=lambda y, p: (y - p) ** 2 + offset, callback=seen.append, sample_weight=1 + abs(A))
    assert str(result.formula) == "2*a*b"
    assert result.loss - offset == pytest.approx(np.average((y - 2 * A * B) ** 2, weights=1 + abs(A)))
    assert result.history[-1][1] == pytest.approx(result.loss, abs=1e-3) and seen[0].loss > offset


def test_a_loss_may_be_flat_near_y():
    y = 2 * A * B + 0.1 * np.random.default_rng(0).normal(size=60)
    result = fit(y, loss=lambda y, p: np.maximum(abs(y - p) - 0.1, 0))
    assert np.std(result.predict(X) - 2 * A * B) < 0.05


@pytest.mark.parametrize("operator", [special.erf, Operator.of(special.erf)])
def test_one_operator_needs_no_list(operator):
    assert fit(special.erf(A), operators=operator).loss < 1e-20
