"""Noisy data: the front is what it says, and the pick generalises."""

import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit, least_squares

import sngp


def fit(X, y, **options):
    return sngp.fit(X, y, **{"random_state": 0, "max_evals": 500_000} | options)


@pytest.fixture(scope="module")
def saturating():
    rng = np.random.default_rng(1)
    X = rng.uniform(1, 5, (50, 2))
    y = X[:, 0] / (1 + X[:, 1]) + 0.05 * rng.normal(size=50)
    return X, y, fit(X, y, max_evals=2_000_000)


def test_the_front_is_what_it_says(saturating, rng):
    X, y, result = saturating
    fresh = rng.uniform(1.5, 4.5, (30, 2))
    for formula, loss in result.front:
        code = {}
        exec(formula.python(), code)
        symbolic = sympy.lambdify(sympy.symbols("x:2"), formula.sympy())(*fresh.T)
        for values in (sngp.Formula.parse(str(formula), formula.names)(fresh), code["formula"](fresh), symbolic):
            np.testing.assert_allclose(values, formula(fresh), rtol=1e-10)
        assert loss == pytest.approx(np.mean((formula(X) - y) ** 2), rel=1e-10)
    assert len(result.front) >= 3
    assert (np.diff([entry.formula.size for entry in result.front]) > 0).all()
    assert (np.diff([entry.loss for entry in result.front]) < 0).all()
    assert str(result.formula) == "x0/(x1 + 1)"


def test_an_optimiser_gains_nothing(saturating):
    X, y, result = saturating
    for formula, loss in [entry for entry in result.front if entry.formula.constants]:
        best = least_squares(lambda c, formula=formula: formula.with_constants(c)(X) - y, formula.constants)
        assert 2 * best.cost / len(y) > loss * (1 - 1e-4)


def test_no_pole_lies_between_the_rows(saturating, rng):
    X, y, result = saturating
    a, b = X[rng.integers(50, size=(2, 20_000))]
    between = a + rng.uniform(size=(20_000, 1)) * (b - a)
    assert all(np.abs(entry.formula(between)).max() < 3 * y.max() for entry in result.front)


def test_a_pole_that_the_data_show_is_kept(rng):
    x = rng.uniform(0, 2, 100)
    assert str(fit(x, 1 / (x - 1), max_evals=5_000_000).formula) == "1/(x0 - 1)"


def test_exponents_snap(rng):
    X = rng.uniform(1, 5, (300, 3))
    y = X[:, 0] * X[:, 1] / (2 * np.pi * X[:, 2])
    formula = fit(X, y + 0.01 * np.sqrt(np.mean(y**2)) * rng.normal(size=300)).formula
    assert sympy.simplify(formula.sympy() / sympy.sympify("x0*x1/x2")).is_number


def test_irrelevant_columns_and_pure_noise():
    alone = constant = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, noise = rng.uniform(0, 3, (30, 10)), rng.normal(size=30)
        alone += fit(X, 2 * X[:, 0] + 0.3 * noise, random_state=seed).formula.variables == ("x0",)
        constant += fit(X, noise, random_state=seed).formula.variables == ()
    assert alone >= 16 and constant >= 16


@pytest.mark.parametrize(("y_scale", "x_scale"), [(1e-4, 1), (1e4, 1), (1, 1e-4), (1, 1e4)])
def test_units_do_not_matter(y_scale, x_scale, rng):
    X = rng.uniform(1, 5, (200, 2))
    y = 2.7 * X[:, 0] * np.exp(-0.43 * X[:, 1]) + 0.05 * rng.normal(size=200)
    (a, b), _ = curve_fit(lambda X, a, b: a * X[:, 0] * np.exp(b * X[:, 1]), X, y, [2.7, -0.43])
    scaled = fit(X * [1, x_scale], y * y_scale, max_evals=2_000_000).formula
    assert scaled.size == 8
    assert scaled(X * [1, x_scale]) / y_scale == pytest.approx(a * X[:, 0] * np.exp(b * X[:, 1]), rel=1e-4)


@pytest.mark.parametrize("limit", [1, 2, 7, 12])
def test_max_size_bounds_the_printed_formula(limit, saturating):
    X, y, _ = saturating
    assert max(entry.formula.size for entry in fit(X, np.pi * y + 3, max_size=limit).front) <= limit


def test_degenerate_columns():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(30, 10))
        X[:, 3], X[:, 5] = 0, X[:, 4]
        result = fit(X, X[:, 4] * X[:, 0] + rng.normal(size=30), random_state=seed, max_evals=100_000)
        assert all(np.isfinite(entry.formula(X)).all() for entry in result.front)


def test_noise_relative_to_y(rng):
    x = np.exp(rng.uniform(0, 7, 200))
    result = fit(x, 3.7 * x**1.5 * (1 + 0.05 * rng.normal(size=200)), max_evals=2_000_000)
    assert str(result.formula).endswith("*x0**1.5") and result.formula.size == 5
    low, high = result.interval([2.0, 500.0])
    np.testing.assert_allclose((high - low) / result.predict([2.0, 500.0]), 0.2, rtol=0.35)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_robust_losses_ignore_outliers(loss, noise, rng):
    X = rng.uniform(-2, 2, (60, 2))
    y = 2 * X[:, 0] + noise * rng.normal(size=60) + 500 * (np.arange(60) < 3)
    formula = fit(X, y, loss=loss, max_evals=3_000_000).formula
    np.testing.assert_allclose(formula([[1.0, 0.3], [-2.0, 1.0]]), [2, -4], rtol=0.02)


def test_each_loss_is_the_one_listed(saturating, rng):
    X, y, _ = saturating
    weights, threshold = rng.uniform(0.5, 2, 50), 0.14826 * np.median(np.abs(y - np.median(y)))
    references = {
        "squared": np.square,
        "absolute": np.abs,
        "relative": lambda e: (e / y) ** 2,
        "huber": lambda e: np.where(abs(e) < threshold, e**2 / (2 * threshold), abs(e) - threshold / 2),
    }
    for name, reference in references.items():
        result = fit(X, y, loss=name, sample_weight=weights)
        assert result.loss == pytest.approx(np.average(reference(result.predict(X) - y), weights=weights), rel=1e-9)


def test_validation_rows_choose_the_pick(rng):
    x = rng.uniform(0, 2, 100)
    y = 2 * x + 0.3 * np.sin(6 * x) + 0.02 * rng.normal(size=100)
    fresh = rng.uniform(0, 2, 100)
    assert fit(x, y, max_evals=2_000_000).formula.size > 5
    assert fit(x, y, max_evals=2_000_000, validation=(fresh, 2 * fresh)).formula.size <= 5


def test_error_bars(rng):
    x, sigma = rng.uniform(1, 5, 60), rng.uniform(0.05, 0.3, 60)
    y = 2.37 * x + 11.3 + sigma * rng.normal(size=60)
    result = fit(x, y, sigma=sigma)
    best, covariance = curve_fit(lambda x, a, b: a * x + b, x, y, sigma=sigma, absolute_sigma=True)
    np.testing.assert_allclose(result.formula.constants, best, rtol=1e-4)
    np.testing.assert_allclose(result.uncertainty.standard_errors, np.sqrt(covariance.diagonal()), rtol=1e-3)
    assert result.chi2 == pytest.approx(np.sum(((result.predict(x) - y) / sigma) ** 2))


def test_intervals_and_the_expected_error_hold_on_new_rows():
    covered, ratios = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 5, 540)
        y = 2.37 * x + 11.3 + 0.2 * rng.normal(size=540)
        result = fit(x[:40], y[:40], max_evals=100_000)
        low, high = result.interval(x[40:], 0.9)
        covered.append(np.mean((low < y[40:]) & (y[40:] < high)))
        ratios.append(np.sqrt(np.mean((result.predict(x[40:]) - y[40:]) ** 2)) / result.uncertainty.expected_error)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_noise_with_a_floor_and_a_part_that_grows(rng):
    x = np.exp(rng.uniform(-4, 4, 600))
    known = fit(x, 3.7 * x + np.hypot(0.5, 0.05 * 3.7 * x) * rng.normal(size=600)).uncertainty
    assert (known.noise, known.relative_noise) == pytest.approx((0.5, 0.05), rel=0.35)
