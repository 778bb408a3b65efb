"""Rows that a sample would miss, that repeat, or that look like outliers and are not."""

import numpy as np
import pytest

import sngp
from sngp.inference.conclusion import conclude
from sngp.inference.dataset import Dataset
from sngp.nodes import Constant
from sngp.search import hybrid
from sngp.search.audit import Audit
from sngp.search.proposer import SearchProposer
from sngp.search.rules import Rules


def fit(X, y, **options):
    return sngp.fit(X, y, **{"random_state": 0, "max_evals": 2_000_000} | options)


@pytest.fixture(scope="module")
def long():
    return np.random.default_rng(0).uniform(1, 5, (200_000, 2))


def test_a_few_rows_outside_the_usual_domain(long):
    x = long[:, 0].copy()
    x[:3] = -2, -1.3, -2.9
    assert str(fit(x, np.abs(x), max_evals=20_000_000).formula) == "abs(x0)"
    for seed in range(5):
        assert str(fit(x, np.log(np.abs(x)), random_state=seed).formula) == "log(abs(x0))"
        assert str(fit(x, np.abs(x) ** 0.7, random_state=seed).formula) == "abs(x0)**0.7"


def test_a_rare_indicator(long):
    X = np.column_stack([long[:, 0], np.arange(len(long)) % 70_000 == 5])
    assert str(fit(X, 2 * X[:, 0] + 1.23456789 * X[:, 1]).formula) == "2*x0 + 1.23456789*x1"


def test_exact_means_exact_on_all_rows(long):
    y = 2 * long[:, 0]
    y[1234] += 0.5
    result = fit(long, y)
    assert result.stop_reason == "budget" and result.outliers == (1234,)


def test_a_few_rows_with_nearly_all_the_weight(long):
    heavy = np.arange(len(long)) % 40_000 == 7
    result = fit(long[:, 0], np.where(heavy, 3, 2) * long[:, 0], sample_weight=np.where(heavy, 1, 1e-7), max_size=3)
    assert result.predict([1.0])[0] == pytest.approx(3, abs=0.01)


def test_a_rare_column_has_a_standard_error(rng):
    X = np.column_stack([rng.uniform(1, 5, 10_000), np.arange(10_000) < 3])
    result = fit(X, 2.13 * X[:, 0] + 31.3 * X[:, 1] + 0.1 * rng.normal(size=10_000))
    assert result.uncertainty.standard_errors[1] == pytest.approx(0.1 / np.sqrt(3), rel=0.05)


def test_copies_of_a_row_are_no_new_evidence(rng):
    x = np.arange(1.0, 9)
    y = 2.3 * x + 0.3 * rng.normal(size=8)
    once, thrice = fit(x, y), fit(np.repeat(x, 3), np.repeat(y, 3))
    assert thrice.formula.size == once.formula.size <= 5
    assert thrice.uncertainty.standard_errors == pytest.approx(once.uncertainty.standard_errors, rel=1e-3)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_minority_that_follows_a_law_is_no_outlier(loss, rng):
    x = np.linspace(0, 5, 200)
    assert fit(x, np.maximum(x - 4.3, 0), loss=loss, max_evals=10_000_000).r2 > 0.9999
    X = np.column_stack([x, rng.random(200) < 0.1])
    assert fit(X, 2 * x + 10 * X[:, 1] + 0.05 * rng.normal(size=200), loss=loss).r2 > 0.999


@pytest.mark.parametrize(("offset", "slope"), [(1.7e12, 1), (1.7e9, 1e-3)])
def test_a_large_offset_in_y(offset, slope):
    x = np.linspace(0, 20, 100)
    assert fit(x, offset + slope * x).r2 > 0.999999


def test_three_rows_on_a_line():
    x = np.array([1.0, 2.2, 3.1])
    assert str(fit(x, 2.3 * x + 1.7).formula) == "2.3*x0 + 1.7"


def test_a_guess_of_the_largest_size(rng):
    X, slopes = rng.normal(size=(500, 37)), rng.uniform(1, 2, 37)
    guess = " + ".join(f"1.57*x{j}" for j in range(37))
    assert fit(X, X @ slopes, guesses=[guess], max_size=150, max_evals=1000).r2 > 0.999999


def test_all_rows_refute_a_snap_that_the_sample_allows(long):
    noise = np.random.default_rng(1).normal(size=len(long))
    for seed in range(4):
        formula = fit(long[:, 0], 2.004 * long[:, 0] + noise, max_evals=200_000, random_state=seed).formula
        assert formula([1.0])[0] == pytest.approx(2.004, abs=0.0015)


@pytest.mark.parametrize("text", ["6.5e14/(x0 + 6.5e14/x1)", "1e-30*(x0**3 + 1e15*sqrt(x1))**2"])
def test_an_exact_fit_has_no_term_that_is_lost_in_rounding(long, text):
    data, names = Dataset(long[:100], long[:100, 1]), ("x0", "x1")
    nodes = sngp.Formula.parse(text, names).nodes
    nodes = [Constant(one.value, not 0.1 < one.value < 9) if isinstance(one, Constant) else one for one in nodes]
    search = hybrid.start(data, 0, Rules.of(), [nodes])
    assert str(sngp.Result(**conclude(SearchProposer(Audit(search), "exact"), 0)).formula) == "x1"


@pytest.mark.parametrize("template", [None, "a*x0"])
@pytest.mark.parametrize("kind", ["sigma", "small sigma", "growing sigma", "weights"])
def test_gross_outliers_among_weighted_rows(kind, template, rng):
    x = np.geomspace(1, 1e4 if kind == "growing sigma" else 5, 100)
    sigma = 0.05 * (x if kind == "growing sigma" else np.ones(100))
    y = 2.37 * x + rng.normal(0, sigma)
    y[[3, 40]] = -999, y[40] + 60 * sigma[40]
    weights = rng.lognormal(0, 1, 100) if kind == "weights" else sigma**-2 * (100 if kind == "small sigma" else 1)
    given = {"sample_weight": weights} if kind == "weights" else {"sigma": weights**-0.5}
    result = fit(x, y, template=template, max_evals=500_000, **given)
    assert result.outliers == (3, 40) and result.rows == 98 and "left out" in result.notes[0]
    x, y, weights = (np.delete(values, [3, 40]) for values in (x, y, weights))
    slope = (weights * x) @ y / ((weights * x) @ x)
    assert result.formula.constants == pytest.approx([slope], rel=1e-5)
    assert result.loss == pytest.approx(np.average((slope * x - y) ** 2, weights=weights), rel=1e-3)
    assert kind == "weights" or result.chi2 == pytest.approx(weights @ (slope * x - y) ** 2, rel=1e-3)


def test_error_bars_of_a_wrong_size_or_shape_make_no_outliers(rng):
    x = np.geomspace(1, 1e3, 100)
    for errors in (rng.normal(size=100), 0.05 * x * rng.normal(size=100)):
        assert not fit(x, 2.37 * x + errors, sigma=0.001, max_evals=500_000).outliers


def test_a_row_that_the_user_vouches_for_is_no_outlier(rng):
    x = np.linspace(1, 5, 100)
    y, sigma = 2.37 * x + rng.normal(0, 0.05, 100), np.full(100, 0.05)
    y[3] = -999
    assert not fit(x, y, template="a*x0", sigma=sigma, loss="squared").outliers
    sigma[3] = 500
    assert not fit(x, y, template="a*x0", sigma=sigma).outliers
